import { chmodSync, cpSync, existsSync, lstatSync, readdirSync, renameSync, statSync, symlinkSync } from "node:fs";
import { execa } from "execa";
import { parse } from "jsonc-parser";
import { parse as parseToml } from "smol-toml";
import { describe, expect, test } from "vitest";
import { samplePayload } from "../../agents/sample.ts";
import { readInstallStatus } from "../../engine/gateway/install-status.ts";
import { trackDaemons } from "../engine/gateway/installed-gateway.ts";
import { CLI, createHooksConfig, createTestEnvironment } from "../support/environment.ts";

const SETTINGS = "~/.claude/settings.json";
const BACKUPS = "~/.local/state/hookcell/backups";
const HOOKS_FILE = "~/.config/hookcell/hooks.json";
const GUARD = "grep -q forbidden && { echo No >&2; exit 2; }; exit 0";

const HANDWRITTEN = `\ufeff{
\t// My model.
\t"model":   "opus",
\t"hooks": {
\t\t"PreToolUse": [
\t\t\t// The guard.
\t\t\t{ "matcher": "Bash", "hooks": [{ "type": "command", "command": ${JSON.stringify(GUARD)} }] },
\t\t\t{ "hooks": [{ "type": "prompt", "prompt": "Is it safe?" }] },
\t\t],
\t},
}
`.replaceAll("\n", "\r\n");

function createInstallFixture(files) {
  const fixture = createTestEnvironment();
  fixture.write(files);
  trackDaemons(fixture);
  const readJson = (name) => parse(fixture.read(name).replace(/^\ufeff/, ""));
  async function expectSuccess(...args) {
    const { exitCode, stdout, stderr } = await fixture.cli([...args, "--yes"]);
    expect(exitCode, stderr).toBe(0);
    return stdout;
  }
  /** Runs the gateway's entry as Claude Code would. */
  async function getDecision(command, settings = SETTINGS) {
    const entry = readJson(settings).hooks.PreToolUse.at(-1).hooks[0].command;
    const input = JSON.stringify(samplePayload("PreToolUse", fixture.project, "claude", { tool_input: { command } }));
    const { stdout } = await execa("sh", ["-c", entry], {
      input,
      cwd: fixture.project,
      env: fixture.env,
      extendEnv: false,
    });
    return JSON.parse(stdout).hookSpecificOutput?.permissionDecision;
  }
  return {
    ...fixture,
    readJson,
    expectSuccess,
    getDecision,
    getInstallStatus: (agent) => readInstallStatus(agent, { env: fixture.env, cwd: fixture.project }),
  };
}

describe("with two profiles of one agent", () => {
  const WORK_SETTINGS = "~/.claude-work/settings.json";
  const createGuardConfig = (word) => createHooksConfig("PreToolUse", GUARD.replace("forbidden", word));

  async function createProfilesFixture(files = {}) {
    const fixture = createInstallFixture({ [SETTINGS]: createGuardConfig("personal"), ...files });
    await fixture.expectSuccess("install", "claude");
    async function runInWorkProfile(command) {
      const env = { CLAUDE_CONFIG_DIR: fixture.path("~/.claude-work") };
      const { exitCode, stderr } = await fixture.cli([command, "claude", "--yes"], { env });
      expect(exitCode, stderr).toBe(0);
    }
    return { ...fixture, runInWorkProfile };
  }

  test("each runs its own moved hooks and not the other's", async () => {
    const fixture = await createProfilesFixture({ [WORK_SETTINGS]: createGuardConfig("office") });
    await fixture.runInWorkProfile("install");
    expect([await fixture.getDecision("personal"), await fixture.getDecision("office")]).toEqual(["deny", undefined]);
    expect([
      await fixture.getDecision("personal", WORK_SETTINGS),
      await fixture.getDecision("office", WORK_SETTINGS),
    ]).toEqual([undefined, "deny"]);
  });

  test.for([
    ["a copy of the other", cpSync],
    ["a link to the other", symlinkSync],
  ])("one whose settings are %s keeps its guard through install and uninstall", async ([, createSettings]) => {
    const fixture = await createProfilesFixture({ "~/.claude-work/notes": "" });
    createSettings(fixture.path(SETTINGS), fixture.path(WORK_SETTINGS));
    await fixture.runInWorkProfile("install");
    expect([await fixture.getDecision("personal"), await fixture.getDecision("personal", WORK_SETTINGS)]).toEqual([
      "deny",
      "deny",
    ]);
    await fixture.runInWorkProfile("uninstall");
    expect(fixture.readJson(WORK_SETTINGS)).toEqual(createGuardConfig("personal"));
  });

  test("one that was renamed keeps its guard", async () => {
    const fixture = await createProfilesFixture();
    renameSync(fixture.path("~/.claude"), fixture.path("~/.claude-work"));
    await fixture.runInWorkProfile("install");
    expect(await fixture.getDecision("personal", WORK_SETTINGS)).toBe("deny");
  });
});

describe("for one user", () => {
  test("backups stay at two for each file, and those of version 0.1.0 move away from the settings", async () => {
    const releasedBackup = `${SETTINGS}.hookcell-20260102T030405678Z.bak`;
    const fixture = createInstallFixture({
      [SETTINGS]: { model: "0" },
      [releasedBackup]: "released",
      [`${SETTINGS}.bak`]: "",
    });
    await fixture.expectSuccess("install", "claude");
    for (const [model, command] of [
      ["1", "uninstall"],
      ["2", "install"],
    ]) {
      fixture.write({ [SETTINGS]: { ...fixture.readJson(SETTINGS), model } });
      await fixture.expectSuccess(command, "claude");
    }
    expect(readdirSync(fixture.path("~/.claude")).sort()).toEqual(["settings.json", "settings.json.bak"]);
    const backups = readdirSync(fixture.path(BACKUPS))
      .sort()
      .map((name) => fixture.read(`${BACKUPS}/${name}`));
    expect(backups).toEqual(["released", expect.stringContaining('"0"'), expect.stringContaining('"2"')]);
  });

  test("install shows the change, keeps the file as it was written, is idempotent, and uninstall undoes it", async () => {
    const fixture = createInstallFixture({ "~/dotfiles/claude.json": HANDWRITTEN, "~/.claude/.keep": "" });
    symlinkSync(fixture.path("~/dotfiles/claude.json"), fixture.path(SETTINGS));
    chmodSync(fixture.path(SETTINGS), 0o640);

    const unconfirmedResult = await fixture.cli(["install", "claude"]);
    expect(unconfirmedResult).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("--yes") });
    expect(unconfirmedResult.stdout).toMatch(/^-.*forbidden[\s\S]*^\+.*hook --host claude/m);
    expect([fixture.read(SETTINGS), existsSync(fixture.path(HOOKS_FILE))]).toEqual([HANDWRITTEN, false]);

    expect(await fixture.expectSuccess("install", "claude")).toContain('runs no "prompt" handlers');
    const installed = fixture.read(SETTINGS);
    expect(installed).toMatch(/^\ufeff\{\r\n\t\/\/ My model.\r\n\t"model": {3}"opus",[\s\S]*\/\/ The guard./);
    expect(installed).not.toMatch(/forbidden|[^\r]\n/);
    expect([lstatSync(fixture.path(SETTINGS)).isSymbolicLink(), statSync(fixture.path(SETTINGS)).mode & 0o777]).toEqual(
      [true, 0o640],
    );
    expect(readdirSync(fixture.path("~/.claude")).sort()).toEqual([".keep", "settings.json"]);
    expect(readdirSync(fixture.path(BACKUPS)).map((name) => fixture.read(`${BACKUPS}/${name}`))).toEqual([HANDWRITTEN]);
    expect([await fixture.getDecision("forbidden"), await fixture.getDecision("fine")]).toEqual(["deny", undefined]);
    expect(fixture.getInstallStatus("claude")).toMatchObject({
      level: "user",
      directHooks: [{ definition: { handler: { declaredType: "prompt" } } }],
    });
    expect(fixture.getInstallStatus("codex").level).toBe("none");

    expect(await fixture.expectSuccess("install", "claude")).toContain("already");
    expect(fixture.read(SETTINGS)).toBe(installed);
    await fixture.expectSuccess("uninstall", "claude");
    expect([fixture.read(SETTINGS), existsSync(fixture.path(HOOKS_FILE))]).toEqual([HANDWRITTEN, false]);
  });

  test("uninstall keeps later edits, and does not move to the agent a hook that was never approved", async () => {
    const fixture = createInstallFixture({ [SETTINGS]: createHooksConfig("PreToolUse", GUARD, { matcher: "Bash" }) });
    await fixture.expectSuccess("install", "claude");
    const hooksConfig = fixture.readJson(HOOKS_FILE);
    hooksConfig.hooks.PreToolUse[0].hooks.push({ type: "command", command: "echo unreviewed" });
    fixture.write({ [SETTINGS]: { ...fixture.readJson(SETTINGS), model: "opus" }, [HOOKS_FILE]: hooksConfig });

    await fixture.expectSuccess("uninstall", "claude");
    expect(fixture.readJson(SETTINGS)).toEqual({
      ...createHooksConfig("PreToolUse", GUARD, { matcher: "Bash" }),
      model: "opus",
    });
    expect(fixture.readJson(HOOKS_FILE).hooks.PreToolUse[0].hooks).toEqual([
      { type: "command", command: "echo unreviewed" },
    ]);
  });

  test("a hook that fails in the sandbox stays with the agent, unless it gets --on-failure continue", async () => {
    const hooks = createHooksConfig("PreToolUse", ["cat ~/rules/list >/dev/null", "touch tried; exit 1"]);
    const fixture = createInstallFixture({ [SETTINGS]: hooks, "~/rules/list": "" });
    expect(await fixture.expectSuccess("install", "claude")).toContain("--on-failure continue");
    expect(fixture.getInstallStatus("claude").directHooks).toHaveLength(1);
    expect(existsSync(fixture.path("tried"))).toBe(false);

    await fixture.expectSuccess("install", "claude", "--on-failure", "continue");
    expect(fixture.getInstallStatus("claude").directHooks).toEqual([]);
    expect(
      fixture
        .readJson(HOOKS_FILE)
        .hooks.PreToolUse.flatMap(({ hooks }) => hooks)
        .map(({ onFailure }) => onFailure),
    ).toEqual([undefined, "continue"]);
    expect(await fixture.getDecision("fine")).toBeUndefined();
  });

  test("a guard that would pass its trial without its rules is granted them", async () => {
    const guard = "grep -qsFf ~/.guard-rules && exit 2; exit 0";
    const fixture = createInstallFixture({
      [SETTINGS]: createHooksConfig("PreToolUse", guard),
      "~/.guard-rules": "forbidden\n",
    });
    expect(await fixture.expectSuccess("install", "claude")).toContain("with read:~/.guard-rules: it passed");
    expect(fixture.getInstallStatus("claude").directHooks).toEqual([]);
    expect([await fixture.getDecision("forbidden"), await fixture.getDecision("fine")]).toEqual(["deny", undefined]);
  });

  test("a hook that would refuse every call because a file is inaccessible is granted that file, or stays with the agent", async () => {
    const hooks = ["cat >> ~/logs/calls.jsonl", "cat >> /usr/no-such-folder/calls || exit"];
    const fixture = createInstallFixture({ [SETTINGS]: createHooksConfig("PreToolUse", hooks), "~/logs/other": "" });
    expect(await fixture.expectSuccess("install", "claude")).toMatch(/no-such-folder.*\n +The hook was not moved/);
    expect(await fixture.getDecision("logged")).toBeUndefined();
    expect(fixture.read("~/logs/calls.jsonl")).toContain("logged");
  });

  test("a hook whose log would go to a private copy is granted the real one", async () => {
    const fixture = createInstallFixture({
      [SETTINGS]: createHooksConfig("PostToolUse", "cat >> ~/audit.log"),
      "~/audit.log": "",
    });
    await fixture.expectSuccess("install", "claude");
    expect(fixture.read("~/audit.log")).toBe("");
    await fixture.cli(["fire", "PostToolUse"]);
    expect(fixture.read("~/audit.log")).toContain("PostToolUse");
  });

  test("on a machine that has the settings but not the approvals, install names the inactive guards", async () => {
    const fixture = createInstallFixture({ [SETTINGS]: createHooksConfig("PreToolUse", GUARD) });
    expect(await fixture.expectSuccess("install", "claude")).not.toContain("until you approve");
    renameSync(fixture.path("~/.local/state"), fixture.path("~/other-machine"));
    expect(await fixture.expectSuccess("install", "claude")).toMatch(/until you approve them.*\n.*grep -q forbidden/);
  });

  test("on a terminal it asks once, and offers a choice for each hook that fails", async () => {
    const fixture = createInstallFixture({
      [SETTINGS]: createHooksConfig("PreToolUse", ["grep -qf ~/.rules; test $? != 2", "exit 1", "exit 3"]),
      "~/.rules": "",
    });
    const command = `${process.execPath} ${CLI} install claude`;
    const terminal = execa("script", ["-qec", command, "/dev/null"], {
      cwd: fixture.project,
      env: fixture.env,
      extendEnv: false,
    });
    let terminalOutput = "";
    terminal.stdout.on("data", (data) => {
      terminalOutput += data;
    });
    for (const [question, answer] of [
      ["Approve these hooks", "y"],
      [/exit 1\).*leave it with the agent/s, ""],
      [/exit 3\).*leave it with the agent/s, "u"],
    ]) {
      await expect.poll(() => terminalOutput, { timeout: 20_000 }).toMatch(question);
      terminal.stdin.write(`${answer}\r`);
    }
    await terminal;
    expect(JSON.parse((await fixture.cli(["list", "--json"])).stdout).hooks).toMatchObject([
      { trust: "trusted", grants: expect.arrayContaining(["read:~/.rules"]), runBareBy: null },
      { command: "exit 3", grants: expect.arrayContaining(["unsandboxed"]), runBareBy: null },
      { command: "exit 1", runBareBy: "claude" },
    ]);
  });

  test("list names what the agent runs by itself, and trust has the agent send a new hook's event", async () => {
    const prompt = { hooks: { Stop: [{ hooks: [{ type: "prompt", prompt: "Done?" }] }] } };
    const fixture = createInstallFixture({ ".claude/settings.json": prompt });
    await fixture.expectSuccess("install", "claude");
    // An earlier release registered only the events that had hooks.
    const { PostToolUse, ...hooks } = fixture.readJson(SETTINGS).hooks;
    fixture.write({
      [SETTINGS]: { ...fixture.readJson(SETTINGS), hooks },
      ".hookcell/hooks.json": createHooksConfig("PostToolUse", "echo behind"),
    });
    const { stdout } = await fixture.cli(["list"]);
    expect(stdout).toMatch(/echo behind.*does not send PostToolUse[\s\S]*prompt handler.*outside the sandbox/);

    await fixture.expectSuccess("trust", "--all");
    expect(JSON.parse((await fixture.cli(["list", "--json"])).stdout)).toMatchObject({
      hooks: [
        { runner: "hookcell", runBareBy: null },
        { runner: "agent", runBareBy: "claude" },
      ],
      gateways: [{ agent: "claude", level: "user", events: expect.arrayContaining(["PostToolUse"]), warnings: [] }],
    });
  });

  test("a Gemini CLI hook keeps its dialect, and one that it has disabled is not turned on", async () => {
    const hooks = createHooksConfig("BeforeTool", [
      { command: "true", timeout: 5000 },
      { name: "off", command: "false" },
    ]);
    const fixture = createInstallFixture({
      "~/.gemini/settings.json": { ...hooks, hooksConfig: { disabled: ["off"] } },
    });
    await fixture.expectSuccess("install", "gemini");
    expect(fixture.getInstallStatus("gemini").gatewayHooks).toMatchObject([
      { definition: { dialect: "gemini", timeoutMs: 5000 } },
    ]);
    expect(fixture.getInstallStatus("claude").gatewayHooks).toEqual([]);
  });

  test.each([
    ["a file that does not parse", "claude", { [SETTINGS]: '{"hooks": ' }, "settings.json:1"],
    ["hooks that are turned off", "claude", { [SETTINGS]: { disableAllHooks: true } }, "disableAllHooks"],
    ["a Codex that fails", "codex", { "~/bin/codex": "#!/bin/sh\necho Broken >&2; exit 1" }, "Broken"],
  ])("install changes nothing given %s", async (_name, agent, files, message) => {
    const fixture = createInstallFixture({ "~/.codex/hooks.json": createHooksConfig("PreToolUse", GUARD), ...files });
    const readFiles = () => ["~/.codex/hooks.json", ...Object.keys(files)].map(fixture.read);
    const before = readFiles();
    const env = { PATH: `${fixture.path("~/bin")}:${fixture.env.PATH}` };
    const { exitCode, stderr } = await fixture.cli(["install", agent, "--yes"], { env });
    expect([exitCode, stderr]).toEqual([1, expect.stringContaining(message)]);
    expect([readFiles(), existsSync(fixture.path(HOOKS_FILE))]).toEqual([before, false]);
  });

  test("install refuses without a working sandbox", async () => {
    const fixture = createInstallFixture({ [SETTINGS]: createHooksConfig("PreToolUse", GUARD) });
    const prefix = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", "/bin/false", "/usr/bin/bwrap"];
    const { exitCode, stderr } = await fixture.cli(["install", "claude", "--yes"], { prefix });
    expect([exitCode, stderr]).toEqual([1, expect.stringMatching(/sandbox/)]);
    expect(fixture.getInstallStatus("claude").level).toBe("none");
  });
});

describe("staged for every user", () => {
  const MANAGED = "~/stage/etc/claude-code/managed-settings.json";
  const REQUIREMENTS = "~/stage/etc/codex/requirements.toml";

  test("the switches are pinned, hooks that would stop are named, and uninstall restores the old values", async () => {
    const original = { disableAllHooks: true, env: { A: "b" } };
    const fixture = createInstallFixture({ [MANAGED]: original, [SETTINGS]: HANDWRITTEN });
    const flags = ["--managed", "--root", fixture.path("~/stage")];
    expect(await fixture.expectSuccess("install", "claude", ...flags)).toMatch(/stop running[\s\S]*prompt/);
    expect(fixture.readJson(MANAGED)).toMatchObject({
      allowManagedHooksOnly: true,
      disableAllHooks: false,
      env: { A: "b" },
    });
    expect(fixture.readJson(MANAGED).hooks.PostToolUse[0].hooks[0].command).toMatch(
      /^\/etc\/hookcell\/hookcell-gateway hook/,
    );
    expect(fixture.readJson(MANAGED).hooks).not.toHaveProperty("WorktreeCreate");
    expect(fixture.read("~/stage/etc/hookcell/hookcell-gateway")).not.toContain(fixture.home);
    expect(fixture.read(SETTINGS)).toBe(HANDWRITTEN);

    fixture.write({ [MANAGED]: { ...fixture.readJson(MANAGED), model: "opus" } });
    await fixture.expectSuccess("uninstall", "claude", ...flags);
    expect(fixture.readJson(MANAGED)).toEqual({ ...original, model: "opus" });
  });

  test.each([
    ["user", [], /\/goal has no effect.*Stop hook/],
    ["managed", ["--root", "stage"], /stop working too: the status line.*\/goal/],
  ])("a %s install names the features that would stop before it asks", async (_level, flags, expected) => {
    const fixture = createInstallFixture({ [SETTINGS]: {} });
    const { stdout, stderr } = await fixture.cli(["install", "claude", ...flags]);
    expect(stdout).toMatch(expected);
    expect(stderr).toContain("Nothing was changed");
  });

  test("Codex's requirements keep their comments, and are restored byte for byte", async () => {
    const original = '# Ours.\r\nallowed_approval_policies = ["never"]\r\n\r\n[features]\r\nhooks = false # Off.\r\n';
    const fixture = createInstallFixture({ [REQUIREMENTS]: original });
    const flags = ["--managed", "--root", fixture.path("~/stage")];
    await fixture.expectSuccess("install", "codex", ...flags);
    expect(parseToml(fixture.read(REQUIREMENTS))).toMatchObject({
      allow_managed_hooks_only: true,
      features: { hooks: true },
    });
    expect(await fixture.expectSuccess("install", "codex", ...flags)).toContain("already");

    fixture.write({ [REQUIREMENTS]: `${fixture.read(REQUIREMENTS)}# Since.\r\n` });
    await fixture.expectSuccess("uninstall", "codex", ...flags);
    expect(fixture.read(REQUIREMENTS)).toBe(`${original}# Since.\r\n`);
  });
});
