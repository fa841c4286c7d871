import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { createHooksConfig, createTestEnvironment } from "../support/environment.ts";
import { withPrivateEtc } from "../support/etc.ts";

const SETTINGS = "~/.claude/settings.json";

test("install without an agent sets up each one that it finds, upgrades an earlier install, and uninstall undoes it", async () => {
  const fixture = createTestEnvironment();
  const originals = { [SETTINGS]: '{ "env": { "A": "b" } }\n', "~/.gemini/settings.json": "{}\n" };
  fixture.write({ ...originals, ".claude/settings.json": createHooksConfig("Stop", "true") });
  const runCli = async (...args) => (await fixture.cli(args, { env: { PATH: "/usr/bin:/bin" } })).stdout;
  const readListing = async () => JSON.parse(await runCli("list", "--json"));
  await runCli("install", "--yes");
  expect(await readListing()).toMatchObject({
    hooks: [{ runner: "hookcell" }],
    gateways: [{ agent: "claude" }, { agent: "gemini" }],
  });

  // Release 0.1.0 wrote only the entries.
  const { hooks } = JSON.parse(fixture.read(SETTINGS));
  fixture.write({ [SETTINGS]: { env: { A: "b" }, hooks } });
  expect(await runCli("disable", "--all")).toMatch(/for hookcell only\. Claude Code runs it outside the sandbox/);
  expect((await fixture.cli(["log"])).stderr).toContain("Claude Code runs itself, unlogged: 1");
  await runCli("install", "--yes");
  expect((await readListing()).hooks).toMatchObject([{ runner: "none", runnerReason: "it is disabled in hookcell" }]);

  const modDirectory = JSON.parse(fixture.read(SETTINGS)).env.CLAUDE_CODE_PLUGIN_DIRS;
  expect(existsSync(modDirectory)).toBe(true);
  expect(await runCli("uninstall")).toMatch(/^-.*hookcell-gateway hook/m);
  expect((await runCli("uninstall", "--yes")).split("\n").length).toBeLessThan(25);
  for (const [name, text] of Object.entries(originals))
    expect(JSON.parse(fixture.read(name))).toEqual(JSON.parse(text));
  expect(existsSync(modDirectory)).toBe(false);
});

test("before it changes anything, install names the hooks that would stop", async () => {
  const fixture = createTestEnvironment();
  const createAgentHandler = (prompt) => ({ type: "agent", prompt });
  fixture.write({
    [SETTINGS]: createHooksConfig("PreToolUse", ["true", createAgentHandler("Beside a hook that moves")]),
    ".claude/settings.json": {
      hooks: {
        ...createHooksConfig("Stop", ["true", createAgentHandler("Beside a project's hook")]).hooks,
        ...createHooksConfig("WorktreeCreate", "true").hooks,
      },
    },
  });
  const { stdout, exitCode } = await fixture.cli(["install", "claude"]);
  expect(exitCode).not.toBe(0);
  const stoppedLines = stdout.split("would not run in Claude Code:")[1];
  expect(stoppedLines.match(/(?<=^ {2}\w{12} {2})\w+/gm)).toEqual(["Stop", "WorktreeCreate"]);
});

test("list and doctor report server-managed settings that replace a managed gateway", async () => {
  const fixture = createTestEnvironment();
  const entry = createHooksConfig("Stop", "hookcell hook --host claude");
  const prefix = withPrivateEtc(fixture, {
    "claude-code/managed-settings.json": { ...entry, allowManagedHooksOnly: true },
  });
  fixture.write({
    ".claude/settings.json": createHooksConfig("Stop", "true"),
    "~/.claude/remote-settings.json": { cleanupPeriodDays: 30 },
  });
  expect(JSON.parse((await fixture.cli(["list", "--json"], { prefix })).stdout).hooks).toMatchObject([
    { runner: "agent" },
  ]);
  expect((await fixture.cli(["doctor"], { prefix })).stdout).toMatch(/fail +claude.*\n.*Server-managed settings/);
});
