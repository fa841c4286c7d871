import { expect, test } from "vitest";
import { createGoalAddon } from "../../../cli/serve/goals.ts";
import { goal } from "../../../extensions/goal/index.ts";
import { startTestServer } from "../../support/serve.ts";

const startGoalServer = (script, options) =>
  startTestServer(script, { extensions: [goal], addons: [createGoalAddon], ...options });

test("a goal that a client sets starts turns automatically until its budget is exhausted", async () => {
  const app = await startGoalServer(({ index }) => `Step ${index}.`);
  const threadId = await app.startThread();
  const set = await app.call("thread/goal/set", { threadId, objective: "Count.", tokenBudget: 200 });
  expect(set.goal).toMatchObject({ threadId, objective: "Count.", status: "active", tokensUsed: 0 });
  const { goal: limitedGoal } = await app.waitForParams(
    "thread/goal/updated",
    ({ goal }) => goal.status === "budgetLimited",
  );
  expect(limitedGoal.tokensUsed).toBeGreaterThanOrEqual(200);
  expect(app.getAllParams("turn/started").length).toBeGreaterThan(1);
});

test("a goal is updated, sent to a client that resumes, and cleared", async () => {
  const first = await startGoalServer([]);
  const threadId = await first.startThread();
  await first.call("thread/goal/set", { threadId, objective: "One.", status: "paused", tokenBudget: 500 });
  const updated = await first.call("thread/goal/set", { threadId, objective: "Two.", status: null });
  expect(updated.goal).toMatchObject({ objective: "Two.", status: "paused", tokenBudget: 500 });
  const unlimited = await first.call("thread/goal/set", { threadId, tokenBudget: null });
  expect(unlimited.goal.tokenBudget).toBe(null);
  await first.disconnect();

  const app = await startGoalServer([], { fixture: first.fixture });
  expect(await app.call("thread/goal/get", { threadId })).toEqual(unlimited);
  await app.call("thread/resume", { threadId });
  expect((await app.waitForParams("thread/goal/updated")).goal).toEqual(unlimited.goal);
  expect(await app.call("thread/goal/clear", { threadId })).toEqual({ cleared: true });
  expect(await app.waitForParams("thread/goal/cleared")).toEqual({ threadId });
  expect(await app.call("thread/goal/get", { threadId })).toEqual({ goal: null });
});

test("a goal needs a thread, an objective and a budget above zero", async () => {
  const app = await startGoalServer([]);
  const threadId = await app.startThread();
  await expect(app.call("thread/goal/get", { threadId: "none" })).rejects.toThrow("no thread");
  for (const params of [{ status: "active" }, { objective: " " }, { objective: "Go.", tokenBudget: 0 }]) {
    await expect(app.call("thread/goal/set", { threadId, ...params })).rejects.toHaveProperty("data.code");
  }
  expect(app.getAllParams("thread/goal/updated")).toEqual([]);
});
