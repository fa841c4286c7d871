import { expect, test } from "vitest";
import {
  COMPLETION_REPLIES,
  countOccurrences,
  createGoalHost,
  createUpdateCall,
  createWorkCall,
} from "../../support/goal.ts";
import { createDeferred, createExtension, waitForever } from "../../support/host.ts";

const createAgentCall = (overrides = {}) => ({ tool: "Agent", input: { prompt: "Help.", ...overrides } });
const withInputTokens = (reply, input) => ({
  ...(typeof reply === "string" ? { text: reply } : reply),
  usage: { input, output: 0 },
});

test("a request costs input minus cached input, plus output, and cached tokens are reported separately", async () => {
  const usage = { input: 1000, cachedInput: 900, output: 7, reasoning: 3 };
  const host = createGoalHost([
    { ...createUpdateCall("complete"), usage },
    { text: "Done.", usage },
  ]);
  expect(await host.runGoal()).toMatchObject({ tokensUsed: 214, cachedTokens: 1800 });
  expect(host.getNotices()[0]).toContain("214 tokens (and 1.8K cached)");
});

test("charging starts at the moment the goal is set", async () => {
  const createCall = { tool: "create_goal", input: { objective: "Ship it." } };
  const host = createGoalHost([
    withInputTokens(createWorkCall(1), 1),
    withInputTokens(createCall, 10),
    withInputTokens(createUpdateCall("complete"), 100),
    withInputTokens("Done.", 1000),
  ]);
  const { thread } = await host.run("Make this a goal.");
  expect(await host.runUntilSettled(thread)).toMatchObject({ tokensUsed: 1100, turns: 1 });
});

test("an in-flight request is charged to the goal that it was made for, never to a replacement goal", async () => {
  const host = createGoalHost([
    () => host.api.start(thread.id, { objective: "New." }) && withInputTokens(createWorkCall(1), 1),
    () => host.api.set(thread.id, { status: "paused" }) && withInputTokens(createWorkCall(2), 10),
    withInputTokens("Paused.", 100),
    withInputTokens("Something else.", 1000),
  ]);
  const thread = await host.startGoal();
  await host.runUntilSettled(thread);
  await thread.run("Another matter.");
  expect(host.api.get(thread.id)).toMatchObject({ objective: "New.", tokensUsed: 10, turns: 1 });
});

test("time accrues only during the goal's turns, and is saved on an external change and on an abort", async () => {
  const requestStarted = createDeferred();
  const host = createGoalHost([() => requestStarted.resolve() ?? waitForever()]);
  const thread = await host.startGoal();
  await requestStarted;
  host.clock.advance(4000);
  expect(host.api.set(thread.id, { tokenBudget: 999 }).timeUsedSeconds).toBe(4);
  host.clock.advance(3000);
  await thread.interrupt();
  host.clock.advance(60_000);
  expect(await host.runUntilSettled(thread)).toMatchObject({ timeUsedSeconds: 7 });
});

test("subagents, reviewers and extensions' questions are charged to the root goal; only reviewers see no goal tool", async () => {
  const asker = createExtension("asker", ({ threads }) => ({
    turnContext: ({ thread }) =>
      thread.kind === "main" ? threads.askModel(thread.id, { instructions: "", prompt: "?" }) : undefined,
  }));
  const script = [
    "Asked.",
    createAgentCall(),
    { tool: "get_goal" },
    "Helped.",
    createAgentCall({ subagent_type: "review" }),
    "Reviewed.",
    ...COMPLETION_REPLIES,
  ];
  const host = createGoalHost(script, { extensions: [asker] });
  expect(await host.runGoal()).toMatchObject({ tokensUsed: 880, turns: 1 });
  const getGoalTools = (index) => host.model.requests[index].tools.filter((name) => /goal|wait/.test(name));
  expect([getGoalTools(1), getGoalTools(2), getGoalTools(5)]).toEqual([
    ["get_goal", "create_goal", "update_goal", "wait"],
    ["get_goal"],
    [],
  ]);
  expect(host.getToolCalls()[0].output).toContain("Ship it.");
});

test("plan-mode turns are not charged, and the goal continues when plan mode ends", async () => {
  const host = createGoalHost([createAgentCall(), "Looked.", "A plan.", ...COMPLETION_REPLIES]);
  const thread = await host.startGoal({}, { mode: "plan" });
  await thread.run("Plan it.");
  expect(await host.runUntilSettled(thread)).toMatchObject({ status: "active", tokensUsed: 0, turns: 0 });
  thread.setMode("default");
  expect(await host.runUntilSettled(thread)).toMatchObject({ status: "complete", tokensUsed: 220 });
});

test("reaching the budget puts one wrap-up prompt into the running turn, and raising it resumes the same goal", async () => {
  const host = createGoalHost([createWorkCall(1), "Half way.", "Wrapped up.", ...COMPLETION_REPLIES]);
  const thread = await host.startGoal({ tokenBudget: 220 });
  const limited = await host.runUntilSettled(thread);
  expect(limited).toMatchObject({ status: "budget_limited", tokensUsed: 330, turns: 1 });
  expect(host.model.requests.map(({ text }) => countOccurrences(text, "Wrap up now"))).toEqual([0, 0, 1]);
  await expect(thread.command("/goal resume")).rejects.toThrow("Raise that with --budget");
  expect(host.api.set(thread.id, { tokenBudget: 330 }).status).toBe("budget_limited");

  await thread.command("/goal --budget 5000");
  expect(await host.runUntilSettled(thread)).toMatchObject({
    goalId: limited.goalId,
    status: "complete",
    tokensUsed: 550,
  });
  expect(host.model.requests[3].text).toContain("Half way.");
});

test("a model that ignores the budget stops after three more requests", async () => {
  const host = createGoalHost(({ index }) => createWorkCall(index));
  expect(await host.runGoal({ tokenBudget: 100 })).toMatchObject({ status: "budget_limited", tokensUsed: 440 });
  expect(host.getEvents("turn.ended")).toMatchObject([{ status: "capped" }]);
});

test("a subagent that ignores the budget stops too, and no other starts", async () => {
  const host = createGoalHost(({ index, tools }) =>
    tools.includes("update_goal") ? createAgentCall({ description: `${index}` }) : createWorkCall(index),
  );
  expect(await host.runGoal({ tokenBudget: 200 })).toMatchObject({ status: "budget_limited" });
  expect(host.model.requests).toHaveLength(2 + 3 + 3);
});

test("during the wind-down the model can complete the goal, but cannot replace budget_limited with another status", async () => {
  const host = createGoalHost([createUpdateCall("blocked"), ...COMPLETION_REPLIES]);
  expect(await host.runGoal({ tokenBudget: 1 })).toMatchObject({ status: "complete" });
  expect(host.getToolCalls()[0]).toMatchObject({
    outcome: "failed",
    output: expect.stringContaining("budget_limited"),
  });
});

test("max_goal_token_budget is the default and the cap, also for a goal that is older than it", async () => {
  const host = createGoalHost([createWorkCall(1), "Wrapped up."], { settings: { max_goal_token_budget: 500 } });
  const thread = await host.startGoal({ status: "paused" });
  expect(host.api.set(thread.id, { tokenBudget: null }).tokenBudget).toBe(500);
  expect(() => host.api.set(thread.id, { tokenBudget: 501 })).toThrow("above max_goal_token_budget");
  host.session.configure("goal", { max_goal_token_budget: 100 });
  host.api.set(thread.id, { status: "active" });
  expect(await host.runUntilSettled(thread)).toMatchObject({ status: "budget_limited", tokenBudget: 100 });
});

test.each([0, -1, 1.5, Number.NaN, Number.POSITIVE_INFINITY, "5000"])(
  "a budget of %s is an error",
  async (tokenBudget) => {
    await expect(createGoalHost([]).startGoal({ tokenBudget })).rejects.toThrow('"tokenBudget" must');
  },
);

test.each([{ max_goal_token_budget: "50k" }, { max_turns: 0 }, { max_goal_token_budgt: 5 }, { goals: "no" }, 7])(
  "with the settings %j no goal starts or continues, but a goal can still be paused",
  async (settings) => {
    const host = createGoalHost([]);
    const thread = await host.startGoal();
    host.session.configure("goal", settings);
    expect(await host.runUntilSettled(thread)).toMatchObject({ turns: 0 });
    expect(host.getWarnings()).toEqual([expect.stringContaining("settings are not valid")]);
    expect(() => host.api.start(thread.id, { objective: "New." })).toThrow("settings are not valid");
    expect(host.api.set(thread.id, { status: "paused" }).status).toBe("paused");
  },
);
