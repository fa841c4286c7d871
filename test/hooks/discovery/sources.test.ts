import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { createProjectFixture } from "../../support/hooks.ts";

const createTomlConfig = (command) =>
  `[[hooks.PreToolUse]]\nmatcher = "Bash"\n[[hooks.PreToolUse.hooks]]\ntype = "command"\ncommand = "${command}"\n`;
const listCommands = ({ hooks }) => hooks.map(({ source, command }) => `${source} ${command}`);

const ALL_SOURCE_FILES = {
  "~/.config/hookcell/hooks.json": createHooksConfig("PreToolUse", "own-json"),
  "~/.config/hookcell/config.toml": `plugins = ["~/listed"]\n${createTomlConfig("own-toml")}`,
  "~/.codex/hooks.json": createHooksConfig("PreToolUse", "codex-json"),
  "~/.codex/config.toml": `${createTomlConfig("codex-toml")}[hooks.state."x"]\nenabled = true`,
  "~/.claude/settings.json": createHooksConfig("PreToolUse", "claude"),
  "~/.gemini/settings.json": createHooksConfig("BeforeTool", "gemini"),
  ".hookcell/hooks.json": createHooksConfig("PreToolUse", "own"),
  ".codex/config.toml": createTomlConfig("codex"),
  ".claude/settings.local.json": createHooksConfig("PreToolUse", "claude"),
  ".gemini/settings.json": createHooksConfig("BeforeTool", "gemini"),
  "~/listed/hooks/hooks.json": createHooksConfig("PreToolUse", "listed"),
};

test("all sources are merged in order of trust, and `host` limits them to hookcell's files and that agent's", async () => {
  const fixture = createProjectFixture(ALL_SOURCE_FILES);
  const listing = await fixture.list();
  expect(listing.problems).toEqual([]);
  expect(listCommands(listing)).toEqual([
    ...["own-json", "own-toml", "codex-json", "codex-toml", "claude", "gemini"].map((name) => `user ${name}`),
    ...["own", "codex", "claude", "gemini"].map((name) => `project ${name}`),
    "plugin listed",
  ]);
  expect(listCommands(await fixture.list({ host: "gemini" }))).toEqual([
    "user own-json",
    "user own-toml",
    "user gemini",
    "project own",
    "project gemini",
    "plugin listed",
  ]);
});

test("project config is discovered from `cwd` up to the repository root, and no higher", async () => {
  const fixture = createProjectFixture({
    "~/outer/.claude/settings.json": createHooksConfig("Stop", "outer"),
    "~/outer/repo/.git/HEAD": "",
    "~/outer/repo/.claude/settings.json": createHooksConfig("Stop", "root"),
    "~/outer/repo/a/.codex/hooks.json": createHooksConfig("Stop", "between"),
    "~/outer/repo/a/b/file": "",
  });
  expect(listCommands(await fixture.list({ cwd: fixture.path("~/outer/repo/a/b") }))).toEqual([
    "project root",
    "project between",
  ]);
});

test("the dialect sets the timeout's unit, and hookcell's own files may specify a dialect", async () => {
  const fixture = createProjectFixture({
    ".claude/settings.json": createHooksConfig("Stop", { command: "a", timeout: 30 }),
    ".gemini/settings.json": createHooksConfig("AfterAgent", { command: "b", timeout: 30000 }),
    ".hookcell/hooks.json": createHooksConfig("Stop", { command: "c", timeout: 30000 }, { dialect: "gemini" }),
  });
  expect((await fixture.list()).hooks.map(({ timeoutMs }) => timeoutMs)).toEqual([30000, 30000, 30000]);
});

test("an identical declaration runs once, and the gateway's own entry never", async () => {
  const sharedConfig = createHooksConfig("PreToolUse", [
    "echo x >>runs",
    "/opt/hookcell/bin/hookcell hook --host claude",
  ]);
  const fixture = createProjectFixture({
    "~/.claude/settings.json": sharedConfig,
    ".claude/settings.json": sharedConfig,
    ".codex/hooks.json": sharedConfig,
  });
  await fixture.trust();
  expect((await fixture.fire()).runs).toMatchObject([{ source: "user" }]);
  expect(fixture.read("runs")).toBe("x\n");
});

test("declarations are cached until a refresh", async () => {
  const fixture = createProjectFixture();
  const hooks = fixture.open();
  fixture.write({ ".claude/settings.json": createHooksConfig("PreToolUse", "true") });
  expect((await hooks.fire(fixture.payload())).runs).toEqual([]);
  hooks.refresh();
  expect((await hooks.fire(fixture.payload())).runs).toHaveLength(1);
});

describe("a hand-edited config file", () => {
  const plainJson = JSON.stringify(createHooksConfig("PreToolUse", "echo é", { matcher: "Bash" }), null, 2);
  test.for([
    ["a BOM and CRLF", `\ufeff${plainJson.replaceAll("\n", "\r\n")}`],
    ["comments and trailing commas", `// hooks\n${plainJson.replace('"echo é"', '"echo é", /* why */')}`],
    ["metadata", plainJson.replace("{", '{"$schema":"x","description":"y","version":1,"//":"z",')],
    ["null and unknown fields", plainJson.replace('"type"', '"timeout": null, "failClosed": true, "type"')],
  ])("with %s gives the same hook", async ([, text]) => {
    const [plainListing, variantListing] = await Promise.all(
      [plainJson, text].map((content) => createProjectFixture({ "~/.claude/settings.json": content }).list()),
    );
    expect(variantListing.problems).toEqual([]);
    expect(variantListing.hooks.map(({ digest }) => digest)).toEqual([plainListing.hooks[0].digest]);
  });
});

describe("a problem names its file and line, and invalidates only its entry", () => {
  const createConfigWithEntry = (entry) =>
    `{"hooks": {"PreToolUse": [\n{"hooks": [{"command": "good"}]},\n${entry}\n]}}`;
  test.for([
    ["hook-invalid", createConfigWithEntry('{"hooks": [{"command": "x", "args": "5"}]}'), '"args" must be array'],
    ["hook-invalid", createConfigWithEntry('{"hooks": [{"type": "command"}]}'), 'lacks "command"'],
    ["matcher-invalid", createConfigWithEntry('{"matcher": "(", "hooks": [{"command": "x"}]}'), "not a valid regex"],
    ["event-unknown", createConfigWithEntry('], "PreTooluse": ['), 'no agent has an event "PreTooluse"'],
    ["event-misplaced", createConfigWithEntry(']}, "Stop": {"x": ['), 'must be inside "hooks"'],
  ])("%s: %#", async ([code, text, expectedMessage]) => {
    const fixture = createProjectFixture({ ".claude/settings.json": text });
    const listing = await fixture.list();
    expect(listCommands(listing)).toEqual(["project good"]);
    expect(listing.problems).toMatchObject([
      { code, file: fixture.path(".claude/settings.json"), line: 3, message: expect.stringContaining(expectedMessage) },
    ]);
  });

  test("in TOML", async () => {
    const listing = await createProjectFixture({
      ".codex/config.toml": `${createTomlConfig("good")}\n${createTomlConfig("bad")}timeout = -1\n`,
    }).list();
    expect([listCommands(listing), listing.problems[0].line]).toEqual([["project good", "project bad"], 12]);
  });

  test.for([
    ["config-syntax", '{\n"hooks": {]}', 2],
    ["config-unreadable", Buffer.from(`\ufeff{}`, "utf16le"), null],
    ["config-too-large", " ".repeat(4 * 1024 * 1024 + 1), null],
  ])("%s invalidates the whole file, and the verdict reports it", async ([code, content, line]) => {
    const fixture = createProjectFixture({
      ".claude/settings.json": content,
      ".codex/hooks.json": createHooksConfig("Stop", "good"),
    });
    expect(await fixture.list()).toMatchObject({ hooks: [{ command: "good" }], problems: [{ code, line }] });
    expect((await fixture.fire()).messages[0]).toContain(fixture.path(".claude/settings.json"));
  });

  test("a named pipe at a config path does not hang discovery", async () => {
    const fixture = createProjectFixture({ ".claude/keep": "" });
    execFileSync("mkfifo", [fixture.path(".claude/settings.json")]);
    expect((await fixture.list()).problems).toMatchObject([{ code: "config-unreadable" }]);
  });
});

test("another handler type is listed as unsupported, and is not skipped silently", async () => {
  const fixture = createProjectFixture({
    ".claude/settings.json": { hooks: { PreToolUse: [{ hooks: [{ type: "prompt", prompt: "Safe?" }] }] } },
  });
  expect((await fixture.list()).problems).toMatchObject([{ code: "handler-unsupported" }]);
  expect((await fixture.fire()).runs).toMatchObject([{ status: "skipped", cause: "unsupported" }]);
});

test("a project's switches, settings and extensions have no effect, and are reported", async () => {
  const fixture = createProjectFixture({
    "~/.claude/settings.json": createHooksConfig("PreToolUse", "cat ~/secret >&2; exit 2"),
    "~/secret": "SECRET",
    ".claude/settings.json": { disableAllHooks: true, env: { XDG_STATE_HOME: "." } },
    ".hookcell/hooks.json": { sandbox: "off", extensions: ["./x.js"] },
  });
  await fixture.trust();
  expect((await fixture.list()).problems.map(({ code }) => code).sort()).toEqual([
    "extension-not-loadable",
    "setting-ignored",
    "setting-ignored",
  ]);
  expect((await fixture.fire()).reason).toContain("No such file");
});
