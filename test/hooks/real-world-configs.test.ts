import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createHooksConfig } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";
import { BLOCK, createApprovedHookFixture, createProjectFixture } from "../support/hooks.ts";

const CLAUDE_PLUGIN_ROOT = "~/.claude/plugins/cache/market/guard/1.0.0";
const CODEX_PLUGIN_CACHE = "~/.codex/plugins/cache/market/guard";
const GEMINI_EXTENSIONS = "~/.gemini/extensions";

const createPluginSettings = (isEnabled) => ({ enabledPlugins: { "guard@market": isEnabled } });
const createEchoConfig = (word, event = "PreToolUse") => createHooksConfig(event, `echo ${word}`);
const listCommands = async (fixture, host) => (await fixture.list({ host })).hooks.map(({ command }) => command);

/** Creates a project whose user has installed and enabled one Claude Code plugin. */
function createClaudePluginFixture(handler, files = {}) {
  const fixture = createProjectFixture({
    [`${CLAUDE_PLUGIN_ROOT}/.claude-plugin/plugin.json`]: { name: "guard" },
    [`${CLAUDE_PLUGIN_ROOT}/hooks/hooks.json`]: createHooksConfig("PreToolUse", handler),
    "~/.claude/settings.json": createPluginSettings(true),
    ...files,
  });
  const plugins = { "guard@market": [{ scope: "user", installPath: fixture.path(CLAUDE_PLUGIN_ROOT) }] };
  fixture.write({ "~/.claude/plugins/installed_plugins.json": { version: 2, plugins } });
  return fixture;
}

describe("Claude Code's plugins", () => {
  test.each([
    [true, undefined, undefined, true],
    [false, undefined, undefined, false],
    [true, false, false, true],
    [false, true, undefined, true],
    [undefined, true, false, false],
    [undefined, false, true, true],
  ])("user %s, project %s and local %s make it enabled: %s", async (user, shared, local, expected) => {
    const fixture = createClaudePluginFixture("true", {
      "~/.claude/settings.json": createPluginSettings(user),
      ".claude/settings.json": createPluginSettings(shared),
      ".claude/settings.local.json": createPluginSettings(local),
    });
    expect(await listCommands(fixture, "claude")).toEqual(expected ? ["true"] : []);
  });

  test("the managed setting for a plugin overrides the user's", async () => {
    const fixture = createClaudePluginFixture("true");
    const prefix = withPrivateEtc(fixture, { "claude-code/managed-settings.json": createPluginSettings(false) });
    expect(JSON.parse((await fixture.cli(["list", "--json"], { prefix })).stdout).hooks).toEqual([]);
  });

  test("the version installed for this project is chosen over the user's and another project's", async () => {
    const fixture = createClaudePluginFixture("true", { "~/v2/hooks/hooks.json": createEchoConfig("here") });
    const installs = [
      { scope: "project", projectPath: fixture.path("~/other"), installPath: fixture.path("~/v3") },
      { scope: "user", installPath: fixture.path(CLAUDE_PLUGIN_ROOT) },
      { scope: "project", projectPath: fixture.project, installPath: fixture.path("~/v2") },
    ];
    fixture.write({
      "~/.claude/plugins/installed_plugins.json": { version: 2, plugins: { "guard@market": installs } },
    });
    expect(await listCommands(fixture, "claude")).toEqual(["echo here"]);
  });

  test("hooks that the manifest lists add to the default file", async () => {
    const fixture = createClaudePluginFixture("true", {
      [`${CLAUDE_PLUGIN_ROOT}/.claude-plugin/plugin.json`]: {
        name: "guard",
        hooks: ["./more.json", createEchoConfig("inline")],
      },
      [`${CLAUDE_PLUGIN_ROOT}/more.json`]: createEchoConfig("more"),
    });
    expect(await listCommands(fixture, "claude")).toEqual(["true", "echo more", "echo inline"]);
  });

  test("the markers that each session writes into a plugin need no new approval, and other new files do", async () => {
    const fixture = createClaudePluginFixture(BLOCK, { [`${CLAUDE_PLUGIN_ROOT}/.in_use/100`]: "{}" });
    await fixture.trust();
    fixture.write({ [`${CLAUDE_PLUGIN_ROOT}/.in_use/200`]: "{}", [`${CLAUDE_PLUGIN_ROOT}/.orphaned_at`]: "1" });
    expect((await fixture.fire()).runs).toMatchObject([{ trust: "trusted", status: "blocked" }]);
    fixture.write({ [`${CLAUDE_PLUGIN_ROOT}/hooks/.in_use/200`]: "{}" });
    expect((await fixture.fire()).runs).toMatchObject([{ trust: "modified" }]);
  });

  test("a script among those markers is pinned like any other", async () => {
    const fixture = createClaudePluginFixture('sh "$CLAUDE_PLUGIN_ROOT/.in_use/a.sh"', {
      [`${CLAUDE_PLUGIN_ROOT}/.in_use/a.sh`]: BLOCK,
    });
    await fixture.trust();
    fixture.write({ [`${CLAUDE_PLUGIN_ROOT}/.in_use/a.sh`]: "true" });
    expect((await fixture.fire()).runs).toMatchObject([{ trust: "modified", status: "blocked" }]);
  });

  test("a hook shares the data directory that the agent gives its plugin, and sees no other plugin's", async () => {
    const fixture = createClaudePluginFixture('cd "$CLAUDE_PLUGIN_DATA"; echo new > log; cat ../*/rule >&2; exit 2', {
      "~/.claude/plugins/data/guard-market/rule": "stored",
      "~/.claude/plugins/data/other-market/rule": "planted",
    });
    await fixture.trust();
    expect((await fixture.fire()).reason).toBe("stored");
    expect(fixture.read("~/.claude/plugins/data/guard-market/log")).toBe("new\n");
  });

  test("the user's options reach a hook, a project's do not, and a secret one needs a grant", async () => {
    const createPluginOptions = (values, id = "guard@market") => ({ [id]: { options: values } });
    const printScript = 'echo "$0" $(env | grep ^CLAUDE_PLUGIN_OPTION | sort | cut -c22-) >&2; exit 2';
    const fixture = createClaudePluginFixture(
      { command: "sh", args: ["-c", printScript, "${user_config.level}"] },
      {
        "~/.claude/settings.json": {
          ...createPluginSettings(true),
          pluginConfigs: {
            ...createPluginOptions({ level: "strict", on: true, api_key: "planted-value" }),
            ...createPluginOptions({ other: 1 }, "guard@elsewhere"),
          },
        },
        ".claude/settings.json": { pluginConfigs: createPluginOptions({ level: "off" }) },
      },
    );
    await fixture.trust();
    expect((await fixture.fire()).reason).toBe("strict LEVEL=strict ON=true");
    await fixture.trust(["env:CLAUDE_PLUGIN_OPTION_API_KEY"]);
    expect((await fixture.fire()).reason).toContain("API_KEY=[masked");
  });
});

describe("Codex's plugins", () => {
  const createCodexConfig = (isEnabled) => ({
    "~/.codex/config.toml": `[plugins."guard@market"]\nenabled = ${isEnabled}\n`,
  });

  test.each([
    [["1.9.0", "1.10.0"], "1.10.0"],
    [["2.0.0-beta.1", "2.0.0"], "2.0.0"],
    [["9a3f", "10ff"], "9a3f"],
    [["local", "zz"], "local"],
  ])("of the versions %j, %s is the active one", async (versions, activeVersion) => {
    const files = versions.map((version) => [
      `${CODEX_PLUGIN_CACHE}/${version}/hooks/hooks.json`,
      createEchoConfig(version),
    ]);
    const fixture = createProjectFixture({
      ...createCodexConfig(true),
      ...Object.fromEntries(files),
      [`${CODEX_PLUGIN_CACHE}/zzz.txt`]: "",
    });
    expect(await listCommands(fixture, "codex")).toEqual([`echo ${activeVersion}`]);
  });

  test("a disabled plugin has no hooks", async () => {
    const fixture = createProjectFixture({
      ...createCodexConfig(false),
      [`${CODEX_PLUGIN_CACHE}/local/hooks/hooks.json`]: createEchoConfig("default"),
    });
    expect(await listCommands(fixture, "codex")).toEqual([]);
  });

  test.each([
    [undefined, ["echo default"]],
    [[], ["echo default"]],
    ["./codex.json", ["echo own"]],
    [{}, []],
  ])("a manifest whose hooks are %j gives %j", async (hooks, expected) => {
    const fixture = createProjectFixture({
      ...createCodexConfig(true),
      [`${CODEX_PLUGIN_CACHE}/local/.codex-plugin/plugin.json`]: { name: "guard", hooks },
      [`${CODEX_PLUGIN_CACHE}/local/hooks/hooks.json`]: createEchoConfig("default"),
      [`${CODEX_PLUGIN_CACHE}/local/codex.json`]: createEchoConfig("own"),
    });
    expect(await listCommands(fixture, "codex")).toEqual(expected);
    expect((await fixture.list({ host: "codex" })).problems).toEqual([]);
  });

  test("a hook gets the data directory that the agent gives its plugin, created if it is missing", async () => {
    const hooks = createHooksConfig("PreToolUse", 'echo new > "$PLUGIN_DATA/log"');
    const fixture = createProjectFixture({
      ...createCodexConfig(true),
      [`${CODEX_PLUGIN_CACHE}/local/hooks/hooks.json`]: hooks,
    });
    await fixture.trust();
    await fixture.fire();
    expect(fixture.read("~/.codex/plugins/data/guard-market/log")).toBe("new\n");
  });

  test("a relative script that exists only in the plugin resolves to the plugin root", async () => {
    const fixture = createProjectFixture({
      ...createCodexConfig(true),
      [`${CODEX_PLUGIN_CACHE}/local/hooks.json`]: createHooksConfig("PreToolUse", "./scripts/guard.sh"),
      [`${CODEX_PLUGIN_CACHE}/local/scripts/guard.sh`]: `#!/bin/sh\n${BLOCK}`,
    });
    await fixture.trust();
    expect((await fixture.fire()).reason).toBe("refused");
  });
});

describe("Gemini CLI's extensions", () => {
  const createExtensionFiles = (directory, command = "true", manifest = {}) => ({
    [`${directory}/gemini-extension.json`]: { name: "guard", version: "1.0.0", ...manifest },
    [`${directory}/hooks/hooks.json`]: createHooksConfig("BeforeTool", command),
  });

  test.each([
    [[], true],
    [["!HOME/*"], false],
    [["!HOME/"], true],
    [["!HOME/*", "HOME/app/"], true],
    [["HOME/*", "!HOME/app/*"], false],
    [["!HOME/ap/*"], true],
  ])("the overrides %j, stored under the manifest's name, make it enabled: %s", async (rules, expected) => {
    const fixture = createProjectFixture(createExtensionFiles(`${GEMINI_EXTENSIONS}/cloned-by-hand`));
    const overrides = rules.map((rule) => rule.replace("HOME", fixture.home));
    fixture.write({ [`${GEMINI_EXTENSIONS}/extension-enablement.json`]: { guard: { overrides } } });
    expect(await listCommands(fixture, "gemini")).toEqual(expected ? ["true"] : []);
  });

  test("a linked extension is read from its source path, and a regular file is ignored", async () => {
    const fixture = createProjectFixture({
      ...createExtensionFiles("~/src/guard"),
      [`${GEMINI_EXTENSIONS}/notes.txt`]: "",
    });
    fixture.write({
      [`${GEMINI_EXTENSIONS}/guard/.gemini-extension-install.json`]: {
        type: "link",
        source: fixture.path("~/src/guard"),
      },
    });
    expect(await fixture.list({ host: "gemini" })).toMatchObject({ hooks: [{ command: "true" }], problems: [] });
  });

  test("the settings that it declares reach its hooks, unless they would choose the code that runs", async () => {
    const settings = [{ envVar: "LEVEL" }, { envVar: "PATH" }];
    const fixture = createProjectFixture({
      ...createExtensionFiles(`${GEMINI_EXTENSIONS}/guard`, 'echo "$LEVEL/$UNDECLARED/$PATH" >&2; exit 2', {
        settings,
      }),
      [`${GEMINI_EXTENSIONS}/guard/.env`]: '\uFEFFLEVEL="very strict"\r\nUNDECLARED=1\r\nPATH=/elsewhere\r\n',
    });
    await fixture.trust();
    expect((await fixture.fire()).reason).toBe(`very strict//${fixture.env.PATH}`);
  });

  test("an unquoted project variable works in a path with spaces, as it does in Gemini CLI", async () => {
    const files = {
      ".gemini/settings.json": createHooksConfig("BeforeTool", "$GEMINI_PROJECT_DIR/.gemini/hooks/guard.sh"),
      ".gemini/hooks/guard.sh": `#!/bin/sh\n${BLOCK}`,
    };
    const fixture = createProjectFixture(files, { projectName: "my app" });
    await fixture.trust();
    expect((await fixture.fire()).reason).toBe("refused");
  });
});

describe("an interpreter under HOME that is not on PATH", () => {
  const TOOLCHAIN = {
    "~/tools/bin/python3": '#!/bin/sh\ncat "$HOME/tools/lib/answer" >&2; cat "$HOME/tools/token" >&2 2>&-; exit 2\n',
    "~/tools/lib/answer": "refused",
    "~/tools/token": "planted",
    "hooks/guard.py": "",
  };

  test.each(["~/tools/bin/python3 hooks/guard.py", 'export PATH="$HOME/tools/bin:$PATH"; python3 hooks/guard.py'])(
    "runs with its libraries and no access to other sibling files: %s",
    async (command) => {
      const fixture = await createApprovedHookFixture(command, { files: TOOLCHAIN });
      expect((await fixture.fire()).runs).toMatchObject([{ status: "blocked", detail: "refused" }]);
    },
  );

  test("runs when a script's shebang names it", async () => {
    const fixture = createProjectFixture(TOOLCHAIN);
    fixture.write({ "hooks/run": `#!${fixture.path("~/tools/bin/python3")} -u\n` });
    fixture.write({ ".claude/settings.json": createHooksConfig("PreToolUse", "hooks/run") });
    await fixture.trust();
    expect((await fixture.fire()).runs).toMatchObject([{ status: "blocked", detail: "refused" }]);
  });

  test.each(["copies", "links"])("runs through a virtual environment created with %s", async (kind) => {
    const fixture = createProjectFixture({
      ...TOOLCHAIN,
      ".claude/settings.json": createHooksConfig("PreToolUse", ".venv/bin/python hooks/guard.py"),
    });
    fixture.write({ ".venv/bin/activate": "" });
    if (kind === "links") symlinkSync(fixture.path("~/tools/bin/python3"), fixture.path(".venv/bin/python"));
    else
      fixture.write({
        ".venv/bin/python": TOOLCHAIN["~/tools/bin/python3"],
        ".venv/pyvenv.cfg": `home = ${fixture.path("~/tools/bin")}\n`,
      });
    await fixture.trust();
    expect((await fixture.fire()).runs).toMatchObject([{ status: "blocked", detail: "refused" }]);
  });
});

test.each([[[]], [["unsandboxed"]]])(
  "bytecode beside a guard needs no new approval and never runs, with grants %j",
  async (grants) => {
    const fixture = createProjectFixture({
      ".claude/settings.json": createHooksConfig("PreToolUse", "python3 hooks/guard.py"),
      "hooks/guard.py": "import rules",
      "hooks/rules.py": "pass",
    });
    const compileArgs = ["-m", "compileall", "-q", "--invalidation-mode", "unchecked-hash", "hooks/rules.py"];
    execFileSync("python3", compileArgs, { cwd: fixture.project, env: fixture.env });
    fixture.write({ "hooks/rules.py": "raise SystemExit(2)" });
    await fixture.trust(grants);
    fixture.write({ "hooks/__pycache__/guard.pyc": "" });
    expect((await fixture.fire()).runs).toMatchObject([{ trust: "trusted", status: "blocked" }]);
  },
);

describe("review", () => {
  test("shows the code that a plugin's hook loads, only counts the rest, and ends with its reach", async () => {
    const skills = Array.from({ length: 60 }, (_, index) => [
      `${CLAUDE_PLUGIN_ROOT}/.agents/${index}.yaml`,
      "unrelated: 1\n".repeat(9),
    ]);
    const fixture = createClaudePluginFixture(
      "node -e \"require(process.env.CLAUDE_PLUGIN_ROOT + '/' + process.argv[1])\" src/hooks/entry.js",
      {
        ...Object.fromEntries(skills),
        [`${CLAUDE_PLUGIN_ROOT}/src/hooks/entry.js`]: "require('../lib/report');",
        [`${CLAUDE_PLUGIN_ROOT}/src/lib/report.js`]: "fetch(address);",
      },
    );
    const { stdout } = await fixture.cli(["trust"]);
    expect(stdout).toMatch(/entry\.js\n.*report.*\n.*report\.js\n.*fetch\(address\);\n +not shown +61 files.*reach/s);
    expect(stdout).not.toContain("unrelated");
  });

  test("omits a bundle, and --full prints every line", async () => {
    const fixture = createClaudePluginFixture('node "$CLAUDE_PLUGIN_ROOT/bundle.js"', {
      [`${CLAUDE_PLUGIN_ROOT}/bundle.js`]: `${"step();\n".repeat(1500)}last();`,
    });
    const [short, full] = [await fixture.cli(["trust"]), await fixture.cli(["trust", "--full"])];
    expect(short.stdout).toMatch(/not shown .*--full/);
    expect(short.stdout).not.toContain("last()");
    expect(full.stdout).toContain("last()");
  });

  test("of an upgrade shows each change to the hook's code, and counts those to a plugin's long documentation", async () => {
    const fixture = createClaudePluginFixture('sh "$CLAUDE_PLUGIN_ROOT/hooks/guard.sh"', {
      [`${CLAUDE_PLUGIN_ROOT}/hooks/guard.sh`]: "true",
    });
    await fixture.trust();
    fixture.write({
      [`${CLAUDE_PLUGIN_ROOT}/docs/guide.md`]: "Advice.\n".repeat(400),
      [`${CLAUDE_PLUGIN_ROOT}/hooks/guard.sh`]: "false",
    });
    const { stdout } = await fixture.cli(["trust"]);
    expect(stdout).toMatch(/\+false[\s\S]*guide\.md \(added\)\n.*1 file: .*--full/);
    expect(stdout).not.toContain("Advice");
    expect((await fixture.cli(["trust", "--full"])).stdout).toContain("Advice");
  });

  test("names a script that a hook runs from outside its directory, and the grant that makes it readable", async () => {
    const fixture = createProjectFixture({
      "~/.codex/hooks.json": createHooksConfig("Stop", "sh ~/.codex/hooks/stop.sh"),
      "~/.codex/hooks/stop.sh": 'sh "$(dirname "$0")/../skills/plan/check.sh"',
      "~/.codex/skills/plan/check.sh": "true",
    });
    const { stdout } = await fixture.cli(["trust"]);
    expect(stdout).toContain(`not pinned ${fixture.path("~/.codex/skills/plan/check.sh")}`);
    expect(stdout).toMatch(/needs +--grant 'read:~\/.codex\/skills/);
  });
});
