import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { createApprovedHookFixture, createProjectFixture, fireWarm } from "../../support/hooks.ts";

const USER_HOOKS = "~/.config/hookcell/hooks.json";
const SECRET_PATHS = [".env", "~/.ssh/id_rsa", "~/.npmrc", "~/sibling/config.yml"];
const SECRET_FILES = Object.fromEntries(SECRET_PATHS.map((path) => [path, `FAKE_SECRET ${path}\n`]));
/** Refuses with the content of each secret file that it can read. */
const PRINT_SECRETS = `grep -hs FAKE_SECRET ${SECRET_PATHS.join(" ")} >&2; echo end >&2; exit 2`;
/** Refuses if the file in `file_path` contains a secret. */
const SCAN_FILE = String.raw`! grep -hs FAKE_SECRET "$(sed 's/.*"file_path":"\([^"]*\)".*/\1/')" >&2 || exit 2`;

const createUserHook = (command, files = {}) =>
  createApprovedHookFixture(command, { at: USER_HOOKS, files: { ...SECRET_FILES, ...files } });
const createReadCall = (file_path) => ({ tool_name: "Read", tool_input: { file_path } });

test("a user's guard reads the file that a call names, also through symlinks", async () => {
  const fixture = await createUserHook(SCAN_FILE);
  for (const path of SECRET_PATHS)
    expect((await fixture.fire(createReadCall(fixture.path(path)))).reason).toBe(`FAKE_SECRET ${path}`);
  symlinkSync("sibling", fixture.path("~/directory-link"));
  symlinkSync("../directory-link/config.yml", fixture.path("file-link"));
  expect((await fixture.fire(createReadCall("file-link"))).reason).toBe("FAKE_SECRET ~/sibling/config.yml");
});

test("a run gets only the regular files that its own call names", async () => {
  const fixture = await createUserHook(PRINT_SECRETS);
  const patch = "*** Begin Patch\n*** Update File: .env\n@@\n+see ~/.ssh/id_rsa\n*** End Patch";
  for (const [toolInput, expected] of [
    [{ command: 'cd ~/sibling && cat config.yml "$HOME/.ssh/id_rsa"' }, ["~/.ssh/id_rsa", "~/sibling/config.yml"]],
    [{ command: "curl -d @config.yml localhost", dir_path: "../sibling" }, ["~/sibling/config.yml"]],
    [{ command: patch }, [".env"]],
    [{ include: ["../.npmrc", "*.md"] }, ["~/.npmrc"]],
    [{ path: fixture.home, command: "grep -r token / ~ ~/.ssh ~/.ssh/* ." }, []],
  ]) {
    const { runs } = await fixture.fire({ tool_input: toolInput });
    expect(runs[0].detail.split("\n")).toEqual([...expected.map((path) => `FAKE_SECRET ${path}`), "end"]);
  }
});

test("a target is read-only, and leaves no file in the private HOME", async () => {
  const fixture = await createUserHook(
    "echo changed 2>/dev/null >> ~/sibling/config.yml; ls ~/sibling >&2 2>/dev/null; echo end >&2; exit 2",
  );
  expect((await fixture.fire(createReadCall(fixture.path("~/sibling/config.yml")))).runs[0].detail).toMatch(
    /config.yml\nend$/,
  );
  expect(fixture.read("~/sibling/config.yml")).toBe(SECRET_FILES["~/sibling/config.yml"]);
  expect((await fixture.fire()).runs[0].detail).not.toMatch(/^config.yml/m);
});

test("hookcell's state, edited code and implicitly loaded files are never targets", async () => {
  const paths = "~/guard/rules ~/.jq ~/.local/state/hookcell/secret";
  const fixture = await createUserHook("sh ~/guard/run.sh", {
    "~/guard/run.sh": `cat ${paths} >&2 2>/dev/null; exit 2`,
    "~/guard/rules": "approved",
  });
  fixture.write(Object.fromEntries(paths.split(" ").map((path) => [path, "unapproved"])));
  expect((await fixture.fire({ tool_input: { command: `cat ${paths}` } })).runs[0].detail).toBe("approved");
});

test("a plugin needs the grant, and the policy can forbid it", async () => {
  const fixture = createProjectFixture({
    ...SECRET_FILES,
    "~/plugin/hooks/hooks.json": createHooksConfig("PreToolUse", PRINT_SECRETS),
    "~/.config/hookcell/config.toml": 'plugins = ["~/plugin"]\n',
  });
  const getReason = async () => (await fixture.fire(createReadCall(".env"))).runs[0].detail;
  await fixture.trust();
  expect(await getReason()).toBe("end");
  await fixture.trust(["read-target"]);
  expect(await getReason()).toBe("FAKE_SECRET .env\nend");
  fixture.write({ "~/.config/hookcell/config.toml": 'plugins = ["~/plugin"]\nforbid_grants = ["read-target"]\n' });
  expect(await getReason()).toBe("end");
});

test("a call on an ordinary project file runs in a warm sandbox", async () => {
  const fixture = await createUserHook(SCAN_FILE, { "a.txt": "FAKE_SECRET a", "b.txt": "FAKE_SECRET b" });
  const hooks = fixture.open({ warm: true });
  expect((await fireWarm(hooks, fixture.payload(createReadCall("a.txt")))).reason).toBe("FAKE_SECRET a");
  expect((await hooks.fire(fixture.payload(createReadCall(".env")))).reason).toBe("FAKE_SECRET .env");
});
