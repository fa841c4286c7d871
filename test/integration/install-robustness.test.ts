import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { samplePayload } from "../../agents/sample.ts";
import { listHandlerEntries } from "../../engine/gateway/handler-entries.ts";
import { trackDaemons } from "../engine/gateway/installed-gateway.ts";
import { CLI, createHooksConfig, createTestEnvironment, ROOT } from "../support/environment.ts";

const SETTINGS = "~/.claude/settings.json";
const HOOKS_FILE = "~/.config/hookcell/hooks.json";
const LAUNCHER = "~/.local/state/hookcell/gateway/hookcell-gateway";
const GUARD = 'grep -q "${WORD:-forbidden}" && { echo Refused >&2; exit 2; }; exit 0';

function createInstallFixture(files) {
  const fixture = createTestEnvironment();
  fixture.write(files);
  trackDaemons(fixture);
  const readEntries = (name) => listHandlerEntries(JSON.parse(fixture.read(name)));
  async function expectSuccess(...args) {
    const result = await fixture.cli([...args, "--yes"]);
    expect(result.exitCode, result.stderr).toBe(0);
    return result;
  }
  async function getDecision(command) {
    const { handler } = readEntries(SETTINGS).find(({ event, isGateway }) => isGateway && event === "PreToolUse");
    const input = JSON.stringify(samplePayload("PreToolUse", fixture.project, "claude", { tool_input: { command } }));
    const options = { input, cwd: fixture.project, env: fixture.env, extendEnv: false };
    return JSON.parse((await execa("sh", ["-c", handler.command], options)).stdout).hookSpecificOutput
      ?.permissionDecision;
  }
  return { ...fixture, readEntries, expectSuccess, getDecision };
}

test("a guard moves although its code names Object.prototype's members and it has options that the agent ignores", async () => {
  const handler = { command: "node ~/hooks/guard.cjs", name: 1, grants: ["net"] };
  const fixture = createInstallFixture({
    [SETTINGS]: createHooksConfig("PreToolUse", handler),
    "~/hooks/guard.cjs": `function $constructor() {}
process.env.hasOwnProperty("CI");
if (require("fs").readFileSync(0, "utf8").includes("forbidden")) { console.error("Refused"); process.exit(2); }`,
  });
  await fixture.expectSuccess("install", "claude");
  expect(fixture.read(SETTINGS)).not.toContain("guard.cjs");
  expect([await fixture.getDecision("forbidden"), await fixture.getDecision("fine")]).toEqual(["deny", undefined]);
});

test("an error in one hook's trial leaves that hook with the agent, and the install completes", async () => {
  const fixture = createInstallFixture({ [SETTINGS]: createHooksConfig("PreToolUse", GUARD), "~/file": "" });
  const { stdout, exitCode } = await fixture.cli(["install", "claude", "--yes"], {
    env: { TMPDIR: fixture.path("~/file") },
  });
  expect([exitCode, stdout]).toEqual([0, expect.stringContaining("hookcell could not check it")]);
  expect(fixture.readEntries(SETTINGS).filter(({ isGateway }) => !isGateway)).toHaveLength(1);
});

test('--on-failure continue does not replace a guard\'s own onFailure: "block"', async () => {
  const fixture = createInstallFixture({
    [SETTINGS]: createHooksConfig("PreToolUse", { command: "exit 1", onFailure: "block" }),
  });
  await fixture.expectSuccess("install", "claude", "--on-failure", "continue");
  expect(fixture.readEntries(SETTINGS)[0].handler).toMatchObject({ command: "exit 1", onFailure: "block" });
});

test("a Stop hook that would lose its rules in the sandbox is granted them", async () => {
  const command = "grep -qsf ~/.stop-rules && { echo Refused >&2; exit 2; }; exit 0";
  const fixture = createInstallFixture({ [SETTINGS]: createHooksConfig("Stop", command), "~/.stop-rules": "TODO" });
  await fixture.expectSuccess("install", "claude");
  const input = { hook_event_name: "Stop", cwd: fixture.project, last_assistant_message: "TODO" };
  expect((await fixture.cli(["fire"], { input })).stdout).toMatch(/^block: Refused/);
});

test("moving a guard keeps an earlier one that differs only in env", async () => {
  const createGuardConfig = (WORD) => createHooksConfig("BeforeTool", { command: GUARD, env: { WORD } });
  const fixture = createInstallFixture({});
  for (const word of ["first", "second"]) {
    fixture.write({ "~/.gemini/settings.json": createGuardConfig(word) });
    await fixture.expectSuccess("install", "gemini");
  }
  expect(fixture.readEntries(HOOKS_FILE).map(({ handler }) => handler.env.WORD)).toEqual(["first", "second"]);
});

test("install names a config error, and uninstall removes an entry that has an option of another type", async () => {
  const fixture = createInstallFixture({ ".hookcell/hooks.json": "{" });
  expect((await fixture.expectSuccess("install", "claude")).stderr).toContain(fixture.path(".hookcell/hooks.json"));
  fixture.write({ [SETTINGS]: fixture.read(SETTINGS).replaceAll('"type": "command"', '"type": "command", "name": 1') });
  await fixture.expectSuccess("uninstall", "claude");
  expect(fixture.readEntries(SETTINGS)).toEqual([]);
});

test("the launcher of 0.1.0 works with this daemon, and install upgrades it and the entries", async () => {
  const fixture = createInstallFixture({ [SETTINGS]: createHooksConfig("PreToolUse", GUARD) });
  await fixture.expectSuccess("install", "claude");
  const current = [fixture.read(LAUNCHER), fixture.readEntries(SETTINGS).length];
  const launcher = readFileSync(join(ROOT, "test/fixtures/launcher-0.1.0.pl"), "utf8")
    .replace("{{resident}}", `'${process.execPath}', '${CLI}', 'resident'`)
    .replace("{{environment}}", `HOME => '${fixture.home}', PATH => '${fixture.env.PATH}'`)
    .replace("{{version}}", "'old'");
  const settings = JSON.parse(fixture.read(SETTINGS), (key, value) =>
    key === "bindResolvedPaths" ? undefined : value,
  );
  fixture.write({ [LAUNCHER]: launcher, [SETTINGS]: settings });
  expect([await fixture.getDecision("forbidden"), await fixture.getDecision("fine")]).toEqual(["deny", undefined]);

  await fixture.expectSuccess("install", "claude");
  expect([fixture.read(LAUNCHER), fixture.readEntries(SETTINGS).length]).toEqual(current);
  expect(fixture.read(SETTINGS)).toContain("bindResolvedPaths");
  await fixture.expectSuccess("uninstall", "claude");
  expect(JSON.parse(fixture.read(SETTINGS))).toEqual(createHooksConfig("PreToolUse", GUARD));
});

test("approving an asyncRewake hook after install adds the rewake entry", async () => {
  const fixture = createInstallFixture({});
  await fixture.expectSuccess("install", "claude");
  expect(fixture.read(SETTINGS)).not.toContain("--rewake");
  fixture.write({
    [HOOKS_FILE]: createHooksConfig("Stop", { command: "true", asyncRewake: true }, { dialect: "claude" }),
  });
  await fixture.expectSuccess("trust", "--all");
  expect(fixture.read(SETTINGS)).toContain("--rewake");
  expect((await fixture.expectSuccess("install", "claude")).stdout).toContain("already calls the gateway");
});
