import { expect, test } from "vitest";
import { COMPLETION_REPLIES, countOccurrences, createGoalHost, createWorkCall } from "../../support/goal.ts";

const createWaitCall = (input = { seconds: 600, reason: "The build." }) => ({ tool: "wait", input });

test("a goal sleeps with no model calls, across a restart, and wakes once at its time", async () => {
  const before = createGoalHost([createWaitCall(), "Waiting."]);
  const first = await before.startGoal({ check: "test -f built" });
  const wakeAt = before.clock.now() + 600_000;
  expect(await before.waitUntilIdle(first)).toMatchObject({ status: "active", reason: "The build.", wakeAt });
  expect(before.getNotices()).toEqual([expect.stringContaining("waiting until 2030-01-01T00:10:00Z. The build.")]);
  await before.session.close();

  const host = createGoalHost(COMPLETION_REPLIES, { fixture: before.fixture });
  const thread = await host.session.resumeThread(first.id);
  await host.waitUntilIdle(thread);
  host.clock.advance(599_999);
  await host.waitUntilIdle(thread);
  expect(host.model.requests).toHaveLength(0);
  host.write({ built: "" });
  host.clock.advance(1);
  expect(await host.waitUntilIdle(thread)).toMatchObject({ verified: true, turns: 2, timeUsedSeconds: 0 });
});

test("a message ends the wait, and its timer", async () => {
  const host = createGoalHost([
    createWaitCall({ until: "2030-01-02T01:00:00+01:00" }),
    "Waiting.",
    "Hello.",
    ...COMPLETION_REPLIES,
  ]);
  const thread = await host.startGoal();
  expect(await host.waitUntilIdle(thread)).toMatchObject({ wakeAt: Date.UTC(2030, 0, 2) });
  await thread.run("It is ready.");
  expect(await host.waitUntilIdle(thread)).toMatchObject({ status: "complete" });
  expect([host.getTurnSources(), host.clock.timers]).toEqual([["goal", "user", "goal"], []]);
});

test.each([
  ["before the wait", 0, 1],
  ["just before the turn ends", 1, 2],
  ["after the turn", 2, 2],
])("a task that ends %s reaches the model exactly once, with no sleep", async (_, wakeIndex, turns) => {
  const wakeGoal = () => host.api.wake(thread.id, "The task ended.");
  const host = createGoalHost(({ index, text }) => {
    if (index === wakeIndex && wakeIndex < 2) wakeGoal();
    if (text.includes("The task ended.")) return text.includes('"complete"}') ? "Done." : COMPLETION_REPLIES[0];
    return index === 0 ? createWaitCall() : "Waiting.";
  });
  const thread = await host.startGoal();
  if ((await host.waitUntilIdle(thread)).wakeAt) wakeGoal();
  expect(await host.waitUntilIdle(thread)).toMatchObject({ status: "complete", turns });
  expect([countOccurrences(host.model.requests.at(-1).text, "The task ended."), host.clock.timers]).toEqual([1, []]);
});

test("repeated waits do not count as a stall, and a turn that continues after wait is capped", async () => {
  const host = createGoalHost(({ index }) => (index % 2 === 0 ? createWaitCall() : createWorkCall(0)), {
    settings: { max_turns: 5 },
  });
  expect(await host.runGoal()).toMatchObject({ status: "paused", turns: 5 });
  expect(host.model.requests).toHaveLength(10);
});

test("a wait without exactly one valid time within 7 days is refused, and the error includes the current time", async () => {
  const inputs = [
    {},
    { until: "2030-01-02T00:00" },
    { until: "2029-01-01T00:00Z" },
    { seconds: 1e9 },
    { seconds: 1, until: "soon" },
  ];
  const host = createGoalHost([{ calls: inputs.map((input) => createWaitCall(input)) }, ...COMPLETION_REPLIES]);
  await host.runGoal();
  for (const { output } of host.getToolCalls().slice(0, 5))
    expect(output).toContain("The current time is 2030-01-01T00:00:00.000Z");
});
