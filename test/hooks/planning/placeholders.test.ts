import { mkdirSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { leasePlaceholders, reclaimPlaceholders } from "../../../hooks/planning/placeholder-leases.ts";
import { ROOT } from "../../support/environment.ts";
import { createApprovedHookFixture, fireWarm } from "../../support/hooks.ts";

const HIDDEN_FILES = { "~/.ssh/id_rsa": "fake-key", "~/other/config.json": "{}", "~/other/sibling": "x" };
const createReadCall = (path) => ({ tool_name: "Read", tool_input: { file_path: path } });

/** Each of the `hookCount` hooks refuses with the output of `script`. */
async function createProject(script, { files = {}, event = "PreToolUse", hookCount = 1 } = {}) {
  const commands = Array.from({ length: hookCount }, (_, index) => `{ ${script}; } >&2; exit 2 # ${index}`);
  const fixture = await createApprovedHookFixture(commands, { files: { ...HIDDEN_FILES, ...files }, event });
  symlinkSync(fixture.path("~/.ssh/id_rsa"), fixture.path("link-to-key"));
  symlinkSync("../.ssh", fixture.path("~/other/hop"));
  symlinkSync(fixture.path("~/other/hop"), fixture.path("link to keys"));
  return fixture;
}

test.for([
  ["link-to-key", { tool_input: { command: "cat link-to-key | wc" } }],
  ["link-to-key", { tool_input: { command: "bash -c 'cd .claude && cat ../link-to-key'" } }],
  ["link-to-key", createReadCall("link-to-key")],
  ["link to keys/id_rsa", { tool_input: { command: 'cat "link to keys"/id_rsa' } }],
])("a guard resolves %s in %j, and cannot read the file", async ([path, call]) => {
  const fixture = await createProject(`realpath -e "${path}" && test -f "${path}" && cat "${path}"`);
  const { runs } = await fixture.fire(call);
  expect(runs[0].detail.split("\n")).toEqual([
    fixture.path("~/.ssh/id_rsa"),
    expect.stringContaining("Permission denied"),
  ]);
});

test("the cwd and the named file exist for that call only, and their siblings never", async () => {
  const fixture = await createProject("find ~/other ~/.ssh 2>/dev/null; echo end", { hookCount: 2 });
  const listPaths = async (call) => [...new Set((await fixture.fire(call)).runs[0].detail.match(/\/.*/g))];
  expect(await listPaths({ cwd: fixture.path("~/.ssh") })).toEqual([fixture.path("~/.ssh")]);
  for (const directory of ["~/other/config.json", "~/.ssh/id_rsa"].map((path) => fixture.path(path)))
    expect(await listPaths(createReadCall(directory))).toEqual([join(directory, ".."), directory]);
  expect(await listPaths({})).toEqual([]);
});

test("paths outside HOME and /tmp get placeholders too", async () => {
  const directory = mkdtempSync("/var/tmp/hookcell-test-");
  onTestFinished(() => rmSync(directory, { recursive: true }));
  writeFileSync(join(directory, "file"), "fake-secret");
  symlinkSync("file", join(directory, "link"));
  const fixture = await createProject(`realpath -e ${directory}/link && cat ${directory}/link`);
  const { runs } = await fixture.fire(createReadCall(join(directory, "link")));
  expect(runs[0].detail.split("\n")).toEqual([join(directory, "file"), expect.stringContaining("Permission denied")]);
});

test("a hook keeps its own files, and those that it writes beside a placeholder", async () => {
  const fixture = await createProject("mkdir -p ~/other; printf x >> ~/other/sibling; cat ~/other/sibling; ls ~/other");
  expect((await fixture.fire(createReadCall(fixture.path("~/other/config.json")))).runs[0].detail).toBe(
    "xconfig.json\nsibling",
  );
  expect((await fixture.fire(createReadCall(fixture.path("~/other/sibling")))).runs[0].detail).toBe("xxsibling");
});

test.for(["~/other/config.json", "~/.local/state/hookcell/homes"])("%s gets no placeholder if masked", async (path) => {
  const files = { "~/.config/hookcell/config.toml": 'mask = ["~/other"]' };
  const fixture = await createProject(`test -e ${path} || echo absent`, { files });
  expect((await fixture.fire(createReadCall(fixture.path(path)))).runs[0].detail).toBe("absent");
});

test("an event that cannot block a tool call gets no placeholder", async () => {
  const fixture = await createProject("test -e ~/other || echo absent", { event: "PostToolUse" });
  const call = {
    hook_event_name: "PostToolUse",
    tool_response: {},
    ...createReadCall(fixture.path("~/other/sibling")),
  };
  expect((await fixture.fire(call)).runs[0].detail).toBe("absent");
});

test("a command gets at most 64 placeholders", async () => {
  const names = Array.from({ length: 100 }, (_, index) => `file${index}`);
  const files = Object.fromEntries(names.map((name) => [`~/many/${name}`, ""]));
  const fixture = await createProject("find ~/many | wc -l", { files });
  symlinkSync(fixture.path("~/many"), fixture.path("link"));
  const command = `cat ${names.map((name) => `link/${name}`).join(" ")}`;
  expect((await fixture.fire({ tool_input: { command } })).runs[0].detail).toBe("64");
});

test("a warm sandbox sees the placeholders of its own call", async () => {
  const fixture = await createProject("test -e link-to-key && echo present || echo absent");
  const hooks = fixture.open({ warm: true });
  expect((await fireWarm(hooks, fixture.payload(createReadCall("link-to-key")))).runs[0].detail).toBe("present");
  expect((await fireWarm(hooks, fixture.payload())).runs[0].detail).toBe("absent");
});

test("a placeholder exists until its last lease is released, or its process exits", async () => {
  const root = (await createProject("true")).path("root");
  mkdirSync(root);
  const entries = [{ type: "file", path: "file" }] as const;
  const [first, second] = [leasePlaceholders(root, entries), leasePlaceholders(root, entries)];
  first[Symbol.dispose]();
  expect(readdirSync(root)).toEqual(["file"]);
  second[Symbol.dispose]();
  expect(readdirSync(root)).toEqual([]);

  const script = `require("${ROOT}/hooks/planning/placeholder-leases.ts").leasePlaceholders("${root}", ${JSON.stringify(entries)})`;
  execaSync(process.execPath, ["-e", script]);
  expect(readdirSync(root)).toEqual(["file"]);
  reclaimPlaceholders([{ kind: "private", path: "/tmp", source: root }]);
  expect(readdirSync(root)).toEqual([]);
});
