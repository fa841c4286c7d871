import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { COMPLETION_REPLIES, createGoalHost, createUpdateCall } from "../../support/goal.ts";
import { createBashCall } from "../../support/host.ts";

const createNewGoalCall = (objective, overrides = {}) => ({ tool: "create_goal", input: { objective, ...overrides } });
const getErrorCodes = (host) => host.getToolCalls().map(({ errorCode }) => errorCode);

test("create_goal replaces only a complete goal, and get_goal reports the remaining tokens", async () => {
  const host = createGoalHost([
    { tool: "get_goal" },
    createNewGoalCall("First.", { token_budget: 1000 }),
    createNewGoalCall("Narrower."),
    { tool: "get_goal" },
    createUpdateCall("complete"),
    createNewGoalCall("Second."),
    ...COMPLETION_REPLIES,
  ]);
  const { thread } = await host.run("Make goals.");
  expect(await host.runUntilSettled(thread)).toMatchObject({
    objective: "Second.",
    tokenBudget: null,
    tokensUsed: 220,
  });
  const [emptyRead, , refused, activeRead] = host.getToolCalls();
  expect([JSON.parse(emptyRead.output), refused.errorCode]).toEqual([{ goal: null }, "goal-refused"]);
  expect(JSON.parse(activeRead.output)).toMatchObject({
    goal: { objective: "First.", status: "active" },
    remainingTokens: 780,
  });
});

test("the model cannot bypass its budget by claiming completion and setting a new goal", async () => {
  const host = createGoalHost([createUpdateCall("complete"), createNewGoalCall("More."), "Done."]);
  const thread = await host.startGoal({ tokenBudget: 50 });
  await thread.run("Go.");
  expect(await host.runUntilSettled(thread)).toMatchObject({ objective: "Ship it.", tokenBudget: 50 });
  expect([getErrorCodes(host), host.getTurnSources()]).toEqual([[undefined, "goal-refused"], ["user"]]);
});

test("the model cannot give itself a new goal in an automatic turn", async () => {
  const host = createGoalHost([createUpdateCall("complete"), createNewGoalCall("More."), "Done."]);
  expect(await host.runGoal()).toMatchObject({ objective: "Ship it.", status: "complete" });
  expect(getErrorCodes(host)).toEqual([undefined, "goal-refused"]);
});

test("the user is notified of a budget that the model set, and raising it resumes the same goal", async () => {
  const host = createGoalHost([
    createNewGoalCall("Ship it.", { token_budget: 5 }),
    "Started.",
    "Out of tokens.",
    ...COMPLETION_REPLIES,
  ]);
  const { thread } = await host.run("Make this a goal.");
  const { goalId, status } = await host.runUntilSettled(thread);
  expect([status, host.getNotices()[0]]).toEqual(["budget_limited", expect.stringContaining("/goal --budget N")]);
  host.api.set(thread.id, { tokenBudget: 5000 });
  expect(await host.runUntilSettled(thread)).toMatchObject({ goalId, status: "complete", tokensUsed: 440 });
});

test.each(["blocked", "paused"])("update_goal can set %s, with its reason", async (status) => {
  const host = createGoalHost([createUpdateCall(status, { reason: "No key." }), "Stopped."]);
  expect(await host.runGoal()).toMatchObject({ status, reason: expect.stringContaining("No key."), turns: 1 });
});

test("the model cannot resume, set a budget state, change the objective or complete a paused goal", async () => {
  const calls = [
    createUpdateCall("active"),
    createUpdateCall("budget_limited"),
    createUpdateCall("complete", { objective: "Less." }),
  ];
  const host = createGoalHost([{ calls }, "Oh."]);
  const thread = await host.startGoal({ status: "paused" });
  await thread.run("Hello.");
  expect(host.api.get(thread.id)).toMatchObject({ objective: "Ship it.", status: "paused", claimed: false });
  expect(getErrorCodes(host)).toEqual(["bad-input", "bad-input", "goal-not-active"]);
});

test("on an ephemeral thread the tools are visible and fail, and nothing is stored", async () => {
  const host = createGoalHost([
    { calls: [{ tool: "get_goal" }, createNewGoalCall("Ship it."), createUpdateCall("complete")] },
    "Oh.",
  ]);
  const { thread } = await host.run("Go.", { ephemeral: true });
  expect(host.model.requests[0].tools).toContain("create_goal");
  expect(getErrorCodes(host)).toEqual(Array(3).fill("goal-ephemeral"));
  await expect(thread.command("/goal Ship it.")).rejects.toThrow("ephemeral");
  expect(existsSync(host.path("~/.local/state/hookcell/extensions/goal"))).toBe(false);
});

test("a premature completion claim returns the check's failure to the model, and a later claim is verified", async () => {
  const assertClaimedAndContinue = () => {
    expect(host.api.get(thread.id)).toMatchObject({ status: "active", claimed: true, verified: false });
    return createBashCall("touch B");
  };
  const host = createGoalHost([
    createBashCall("touch A"),
    createUpdateCall("complete"),
    assertClaimedAndContinue,
    ...COMPLETION_REPLIES,
  ]);
  const thread = await host.startGoal({ check: "ls A B" });
  expect(await host.runUntilSettled(thread)).toMatchObject({ status: "complete", claimed: true, verified: true });
  expect(host.model.requests[2].text).toMatch(/check failed with exit code 2.*cannot access 'B'/s);
});

test("the check runs in the sandbox", async () => {
  const host = createGoalHost(COMPLETION_REPLIES);
  host.write({ "~/secret": "fake-secret" });
  const check = `touch ${host.path("~/outside")}; test ! -e ${host.path("~/secret")}`;
  expect(await host.runGoal({ check })).toMatchObject({ verified: true });
  expect(existsSync(host.path("~/outside"))).toBe(false);
});

test("a check that cannot start pauses the goal, and the user can replace the check", async () => {
  const host = createGoalHost([...COMPLETION_REPLIES, ...COMPLETION_REPLIES]);
  const thread = await host.startGoal({ check: "no-such-program" });
  const reason = expect.stringContaining("no-such-program: command not found");
  expect(await host.runUntilSettled(thread)).toMatchObject({
    status: "paused",
    claimed: true,
    verified: false,
    reason,
  });
  await thread.command('/goal resume --check "true"');
  expect(await host.runUntilSettled(thread)).toMatchObject({ status: "complete", verified: true });
});

test("a model that claims completion against a failing check, turn after turn, is stopped", async () => {
  const host = createGoalHost([...COMPLETION_REPLIES, ...COMPLETION_REPLIES, ...COMPLETION_REPLIES]);
  expect(await host.runGoal({ check: "date +%N; false" })).toMatchObject({
    status: "blocked",
    verified: false,
    turns: 3,
  });
});

test("an objective that is edited while its check runs is not verified by that run", async () => {
  const host = createGoalHost([createUpdateCall("complete"), createUpdateCall("paused"), "Paused."]);
  const thread = await host.startGoal({ check: "true" });
  const unsubscribe = host.session.subscribe(({ data }) => {
    if (!data?.goal?.claimed) return;
    unsubscribe();
    host.api.set(thread.id, { objective: "More." });
  });
  expect(await host.runUntilSettled(thread)).toMatchObject({ objective: "More.", claimed: false, verified: false });
  expect(getErrorCodes(host)[0]).toBe("goal-changed");
});
