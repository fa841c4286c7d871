import { expect, test } from "vitest";
import { mcp } from "../../extensions/mcp/index.ts";
import { createMcpHost } from "../extensions/mcp/support.ts";
import { createHooksConfig, createTestEnvironment } from "../support/environment.ts";
import { createGoalHost, createUpdateCall } from "../support/goal.ts";
import { createApprovedHookFixture, createUniqueSleepDuration, findProcesses, fireWarm } from "../support/hooks.ts";
import { createBashCall, createTestHost } from "../support/host.ts";

// Each command forks a fixed number of times in its sandbox's PID namespace, or writes 2 MB.

const CONFIG = "~/.config/hookcell/config.toml";
const LIMITS = { [CONFIG]: "[limits]\nprocesses = 20\nshared_memory_bytes = 1000000\nhome_bytes = 1000000" };
const FILL_SHARED_MEMORY = "head -c 2000000 /dev/zero > /dev/shm/large; true";

function createLimitedFixture() {
  const fixture = createTestEnvironment();
  fixture.write(LIMITS);
  return fixture;
}

test("the Bash tool fails with the name of the setting", async () => {
  const host = createTestHost([createBashCall(FILL_SHARED_MEMORY), "Done."], { fixture: createLimitedFixture() });
  await host.run();
  expect(host.getToolCalls()).toMatchObject([
    { errorCode: "resource-limit", output: expect.stringContaining("limits.shared_memory_bytes") },
  ]);
});

test("a goal's check that exits 0 over a limit does not complete the goal", async () => {
  const script = [createUpdateCall("complete"), createUpdateCall("blocked"), "Done."];
  const host = createGoalHost(script, { fixture: createLimitedFixture(), settings: { max_turns: 1 } });
  expect((await host.runGoal({ check: FILL_SHARED_MEMORY })).status).not.toBe("complete");
  expect(host.getToolCalls()[0]).toMatchObject({
    errorCode: "check-failed",
    output: expect.stringContaining("limits.shared_memory_bytes"),
  });
});

test("an MCP server is killed, and the user is told the setting", async () => {
  const fixture = createLimitedFixture();
  const args = ["-c", "for i in $(seq 30); do sleep 60 & done; wait"];
  fixture.write({ ".mcp.json": { mcpServers: { s: { command: "sh", args } } } });
  await fixture.cli(["trust", "--all", "--yes"]);
  const host = createMcpHost(["Done."], { fixture });
  const { thread } = await host.run();
  expect(JSON.stringify(await host.session.api(mcp).servers(thread.id))).toContain("limits.processes");
});

test("a warm run fails, and the log has the cause", async () => {
  const command = `if [ -e fill ]; then ${FILL_SHARED_MEMORY}; fi`;
  const fixture = await createApprovedHookFixture(command, { files: LIMITS });
  const hooks = fixture.open({ warm: true });
  await hooks.fire(fixture.payload());
  fixture.write({ fill: "" });
  expect(await fireWarm(hooks, fixture.payload())).toMatchObject({
    outcome: "ask",
    runs: [{ cause: "resource-limit" }],
  });
  await hooks.close();
  expect((await fixture.cli(["log", "--json"])).stdout).toContain("resource-limit");
});

test("background processes are killed when they exceed a limit after the run", async () => {
  const duration = createUniqueSleepDuration();
  const fork = `until [ -e start ]; do sleep 0.1; done; for i in $(seq 30); do sleep ${duration} & done; wait`;
  const fixture = await createApprovedHookFixture(`(${fork}) >/dev/null 2>&1 &`, {
    files: LIMITS,
    grants: ["background"],
  });
  expect((await fixture.open().fire(fixture.payload())).runs).toMatchObject([{ cause: null }]);
  expect(findProcesses(duration)).not.toEqual([]);
  fixture.write({ start: "" });
  await expect.poll(() => findProcesses(duration), { timeout: 20_000 }).toEqual([]);
});

test("a plugin's data counts towards home_bytes", async () => {
  const fixture = await createApprovedHookFixture([], {
    files: {
      ...LIMITS,
      "~/plugin/.claude-plugin/plugin.json": { name: "filler" },
      "~/plugin/hooks/hooks.json": createHooksConfig(
        "PreToolUse",
        'head -c 1500000 /dev/zero > "$CLAUDE_PLUGIN_DATA/a"',
      ),
    },
  });
  const options = { plugins: [fixture.path("~/plugin")] };
  await fixture.trust([], options);
  expect((await fixture.fire({}, options)).runs).toMatchObject([
    { detail: expect.stringContaining("limits.home_bytes") },
  ]);
});

test("policy shows a limit, and report --against counts a raised one as a gain", async () => {
  const fixture = createLimitedFixture();
  expect((await fixture.cli(["policy"])).stdout).toMatch(/limits\.processes\D+20\b/);
  fixture.write({ "baseline.json": (await fixture.cli(["report", "--json", "--no-boundaries"])).stdout });
  fixture.write({ [CONFIG]: LIMITS[CONFIG].replace("20", "50000") });
  expect(await fixture.cli(["report", "--against", "baseline.json", "--no-boundaries"])).toMatchObject({
    exitCode: 2,
    stdout: expect.stringMatching(/limits\.processes\s+was raised from 20 to 50000/),
  });
});
