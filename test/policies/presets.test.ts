import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { openHooks } from "../../hooks/runtime/index.ts";
import { createHooksConfig, createTestEnvironment, ROOT } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";

const CALL = { hook_event_name: "PreToolUse", tool_name: "Bash", tool_input: { command: "ls" } };
const APPROVE = `echo '{"hookSpecificOutput":{"permissionDecision":"allow"}}'`;

function createPresetFixture(preset, managedFiles = {}) {
  const fixture = createTestEnvironment();
  const policy = readFileSync(`${ROOT}/policies/presets/${preset}.toml`, "utf8");
  const prefix = withPrivateEtc(fixture, { "hookcell/policy.toml": policy, ...managedFiles });
  const runCli = (...args) => fixture.cli(args, { prefix });
  return {
    ...fixture,
    cli: runCli,
    fire: async () => JSON.parse((await runCli("fire", "PreToolUse", "--json")).stdout),
  };
}

test("managed-only runs managed hooks and a vetted plugin, and keeps running the vetted version after an update", async () => {
  const fixture = createPresetFixture("managed-only", {
    "hookcell/hooks.json": createHooksConfig("PreToolUse", "true"),
  });
  const createPluginFiles = (name) => ({
    [`~/${name}/.claude-plugin/plugin.json`]: { name },
    [`~/${name}/hooks/hooks.json`]: createHooksConfig("PreToolUse", 'sh "${CLAUDE_PLUGIN_ROOT}/guard.sh"'),
    [`~/${name}/guard.sh`]: `echo ${name} >&2; exit 2`,
  });
  fixture.write({
    ...createPluginFiles("vetted"),
    ...createPluginFiles("unknown"),
    "~/.config/hookcell/hooks.json": createHooksConfig("PreToolUse", "exit 2"),
    "~/.config/hookcell/config.toml": 'managed_only = false\nplugins = ["~/vetted", "~/unknown"]',
  });
  const entries = (await fixture.cli("policy", "--vet", fixture.path("~/vetted"))).stdout;
  withPrivateEtc(fixture, { "hookcell/policy.d/plugins.toml": entries });

  const { reason, runs } = await fixture.fire();
  expect(reason).toBe("vetted");
  expect(runs.map(({ source, status, cause }) => [source, cause ?? status])).toEqual([
    ["managed", "completed"],
    ["user", "managed-only"],
    ["plugin", "blocked"],
    ["plugin", "managed-only"],
  ]);

  fixture.write({ "~/vetted/guard.sh": "exit 0" });
  expect(await fixture.fire()).toMatchObject({ reason: "vetted", runs: [{}, {}, { trust: "modified" }, {}] });
});

test("strict lets no hook write or approve, regardless of requested grants, and blocks when one fails", async () => {
  const createWriteHandler = (name) => ({
    command: `touch ${name} .git/${name} ~/out/${name}; ${APPROVE}`,
    grants: ["project-write", "git-write", "write:~/out", "unsandboxed"],
  });
  const fixture = createPresetFixture("strict", {
    "hookcell/hooks.json": createHooksConfig("PreToolUse", createWriteHandler("managed")),
  });
  fixture.write({
    "~/out/keep": "",
    "~/.config/hookcell/config.toml": 'sandbox = "off"\non_failure = "continue"',
    "~/.config/hookcell/hooks.json": createHooksConfig("PreToolUse", createWriteHandler("user")),
  });
  await fixture.cli("trust", "--all", "--yes");
  expect(await fixture.fire()).toMatchObject({
    outcome: "proceed",
    runs: [{ status: "completed" }, { status: "completed" }],
  });
  const targetPaths = ["managed", "user"].flatMap((name) => [name, `.git/${name}`, `~/out/${name}`]);
  expect(targetPaths.filter((name) => existsSync(fixture.path(name)))).toEqual([]);

  fixture.write({ "crash.json": createHooksConfig("PreToolUse", { command: "exit 1", onFailure: "continue" }) });
  expect((await fixture.cli("fire", "PreToolUse", "--config", "crash.json")).stdout).toMatch(/^block: .* failed/);
});

test("fail-open proceeds after a crash, a timeout and invalid output, managed or not, and still enforces a refusal", async () => {
  const failingHandlers = ["exit 1", { command: "sleep 30", timeout: 0.1 }, "echo '{bad'"];
  const fixture = createPresetFixture("fail-open", {
    "hookcell/hooks.json": createHooksConfig("PreToolUse", failingHandlers),
  });
  fixture.write({
    "user.json": createHooksConfig("PreToolUse", "exit 3"),
    "refusing.json": createHooksConfig("PreToolUse", "exit 2"),
  });
  const fireWithConfig = async (file) =>
    JSON.parse((await fixture.cli("fire", "PreToolUse", "--json", "--config", file)).stdout);
  const { outcome, runs, messages } = await fireWithConfig("user.json");
  expect(outcome).toBe("proceed");
  expect(runs.map(({ cause }) => cause)).toEqual(["exit", "timeout", "invalid-output", "exit"]);
  expect(messages).toHaveLength(4);
  expect((await fireWithConfig("refusing.json")).outcome).toBe("block");
});

test("a forbidden grant is removed from an earlier approval at the next event, and cannot be granted again", async () => {
  const fixture = createTestEnvironment();
  const env = { ...fixture.env, A_TOKEN: "made-up-a", B_TOKEN: "made-up-b" };
  const command = 'echo "${A_TOKEN:+a}${B_TOKEN:+b}$(touch file 2>/dev/null && echo w)" >&2; exit 2';
  fixture.write({
    ".hookcell/hooks.json": createHooksConfig("PreToolUse", { command, grants: ["env:A_TOKEN", "env:B_TOKEN"] }),
  });
  await fixture.cli(["trust", "--all", "--yes"]);
  const hooks = openHooks({ cwd: fixture.project, env, warm: false });
  const getEffectiveAccess = async (forbidden) => {
    fixture.write({ "~/.config/hookcell/config.toml": `forbid_grants = ${JSON.stringify(forbidden)}` });
    return (await hooks.fire(CALL)).runs[0].detail;
  };
  expect(await getEffectiveAccess([])).toBe("abw");
  expect(await getEffectiveAccess(["env:A_TOKEN", "project-write"])).toBe("b");
  expect(await getEffectiveAccess(["env"])).toBe("w");
  await hooks.close();

  for (const grant of ["env:B_TOKEN", "unsandboxed"]) {
    const { exitCode, stderr } = await fixture.cli(["trust", "--all", "--yes", "--grant", grant]);
    expect([exitCode, stderr]).toEqual([1, expect.stringContaining(`forbids the grant "${grant}"`)]);
  }
});

test("a vetted plugin runs whichever agent installed it", async () => {
  const fixture = createPresetFixture("managed-only");
  const root = "~/.codex/plugins/cache/market/vetted/1.0.0";
  fixture.write({
    [`${root}/.claude-plugin/plugin.json`]: { name: "vetted" },
    [`${root}/.codex-plugin/plugin.json`]: { name: "vetted" },
    [`${root}/hooks/hooks.json`]: createHooksConfig("PreToolUse", "exit 2"),
    "~/.codex/config.toml": '[plugins."vetted@market"]',
    "~/.config/hookcell/config.toml": `plugins = ["${root}"]`,
  });
  withPrivateEtc(fixture, {
    "hookcell/policy.d/plugins.toml": (await fixture.cli("policy", "--vet", fixture.path(root))).stdout,
  });
  const { hooks } = JSON.parse((await fixture.cli("list", "--json")).stdout);
  expect(hooks.map(({ dialect, trust }) => `${dialect} ${trust}`).sort()).toEqual(["claude trusted", "codex trusted"]);
});
