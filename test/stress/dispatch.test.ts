import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { readLog } from "../../hooks/log/reader.ts";
import { createGatewayFixture, matchDenial } from "../engine/gateway/installed-gateway.ts";
import { createHooksConfig } from "../support/environment.ts";
import { sampleIntegers } from "../support/fuzz.ts";
import { createUniqueSleepDuration, findProcesses } from "../support/hooks.ts";
import { createGuardScript, createStressFixture, HOOKS_FILE, killProcesses, STATE_DIRECTORY } from "./fixtures.ts";
import { runWithKillInjection } from "./kill-injection.ts";

const pollUntil = (read) => expect.poll(read, { timeout: 60_000 });
const areDatabasesIntact = async (fixture) => {
  const { checks } = JSON.parse((await fixture.cli(["doctor", "--json"])).stdout);
  return checks.filter(({ summary }) => /\.db .* is intact/.test(summary)).length === 2;
};

test("wherever the daemon is killed, no call is allowed, no process leaks, and the next daemon works", async () => {
  const marker = createUniqueSleepDuration();
  const fixture = await createGatewayFixture({
    [HOOKS_FILE]: createHooksConfig("PreToolUse", `sleep ${marker} & ${createGuardScript("forbidden")}`),
  });
  const responses = [];
  let isFinished = false;
  const clients = Array.from({ length: 4 }, async () => {
    while (!isFinished) responses.push(await fixture.sendBashCall("forbidden"));
  });
  for (const delayMs of await sampleIntegers(400, 25)) {
    await expect.poll(fixture.listDaemonPids, { timeout: 60_000, interval: 5 }).not.toEqual([]);
    await sleep(delayMs);
    killProcesses(fixture.listDaemonPids());
  }
  isFinished = true;
  await Promise.all(clients);

  const reasons = responses.map((response) => response.hookSpecificOutput?.permissionDecisionReason);
  expect(responses).toMatchObject(responses.map(() => matchDenial("")));
  expect(reasons).toContainEqual(expect.stringContaining("No forbidden"));
  expect([await fixture.sendBashCall("fine"), await fixture.sendBashCall("forbidden")]).toMatchObject([
    {},
    matchDenial("No forbidden"),
  ]);
  expect(await areDatabasesIntact(fixture)).toBe(true);

  killProcesses(fixture.listDaemonPids());
  await pollUntil(() => findProcesses(marker)).toEqual([]);
});

test("wherever fire is killed as it writes, the next event is refused and logged", async () => {
  const fixture = createStressFixture({
    [HOOKS_FILE]: createHooksConfig("PreToolUse", "sh ~/hooks/guard.sh"),
    "~/hooks/guard.sh": createGuardScript("forbidden"),
  });
  await fixture.trust();
  for await (const { killPoint } of runWithKillInjection(fixture, ["fire", "PreToolUse"], 15)) {
    expect(await fixture.fire({ tool_input: { command: "forbidden" } }), killPoint).toMatchObject({
      reason: "No forbidden",
    });
    expect(
      readLog({ state: fixture.path(STATE_DIRECTORY) }, (log) => log.listRuns().at(-1)),
      killPoint,
    ).toMatchObject({ status: "blocked" });
  }
});

test("a burst of 200 events with no daemon starts only one, and times no hook out", async () => {
  // With 48 at a time, the last hooks end after at least 25 s, so they would time out if queueing time counted.
  const guard = { command: `sleep 5; ${createGuardScript("forbidden")}`, timeout: 24 };
  const fixture = await createGatewayFixture({ [HOOKS_FILE]: createHooksConfig("PreToolUse", guard) });
  const daemonPids = new Set();
  const pollTimer = setInterval(() => fixture.listDaemonPids().map((pid) => daemonPids.add(pid)), 200);
  const commands = Array.from({ length: 200 }, (_, index) => (index % 2 ? "forbidden" : "fine"));
  const responses = await Promise.all(commands.map((command) => fixture.sendBashCall(command))).finally(() =>
    clearInterval(pollTimer),
  );

  const reasons = responses.map((response) => response.hookSpecificOutput?.permissionDecisionReason ?? response);
  expect(reasons).toEqual(commands.map((command) => (command === "fine" ? {} : "No forbidden")));
  expect(daemonPids.size).toBe(1);
});
