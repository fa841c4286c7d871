import Sqlite from "better-sqlite3";
import { execa } from "execa";
import { expect, onTestFinished, test, vi } from "vitest";
import { seed, TOOL_POLICY } from "../../../extensions/api/index.ts";
import { goalEventOf } from "../../../extensions/goal/index.ts";
import { ROOT } from "../../support/environment.ts";
import { COMPLETION_REPLIES, createGoalHost, createWorkCall } from "../../support/goal.ts";
import { createDeferred, waitForever } from "../../support/host.ts";

const DATABASE_PATH = "~/.local/state/hookcell/extensions/goal/goal.sqlite";

/** Makes every write to `thread_goals` fail. Returns a function that restores writes. */
function breakStore(host) {
  const database = new Sqlite(host.path(DATABASE_PATH));
  onTestFinished(() => database.close());
  database.exec("create trigger broken before insert on thread_goals begin select raise(fail, 'disk is full'); end");
  return () => database.exec("drop trigger broken");
}

test("the goal is one row of thread_goals, in a separate database file", async () => {
  const host = createGoalHost(COMPLETION_REPLIES);
  const { threadId, goalId } = await host.runGoal({ tokenBudget: 900 });
  const database = new Sqlite(host.path(DATABASE_PATH));
  expect(database.prepare("select * from thread_goals").all()).toMatchObject([
    {
      thread_id: threadId,
      goal_id: goalId,
      status: "complete",
      token_budget: 900,
      tokens_used: 220,
      time_used_seconds: 0,
    },
  ]);
  database.close();
});

test("while the store fails, user turns run but goal turns and saves do not, and no usage is lost on recovery", async () => {
  let restoreStore;
  const breakStoreAndComplete = () => {
    restoreStore = breakStore(host);
    return COMPLETION_REPLIES[0];
  };
  const host = createGoalHost([createWorkCall(1), breakStoreAndComplete, "Still here.", ...COMPLETION_REPLIES]);
  const thread = await host.startGoal();
  expect(await host.runUntilSettled(thread)).toMatchObject({ status: "active", tokensUsed: 110 });
  expect(host.getToolCalls()[1]).toMatchObject({ outcome: "failed", output: expect.stringContaining("disk is full") });
  await expect(thread.command("/goal pause")).rejects.toThrow("Nothing was saved.");
  expect(await thread.run("Hello.")).toMatchObject({ status: "completed", reply: "Still here." });
  await host.runUntilSettled(thread);
  expect(host.getTurnSources()).toEqual(["goal", "user"]);
  expect(host.getWarnings()).toEqual([expect.stringContaining("disk is full")]);
  expect(host.getEvents("status").at(-1).text).toBe("Goal on hold");
  expect(host.events.flatMap((event) => goalEventOf(event) ?? []).at(-1).goal).toEqual(host.api.get(thread.id));

  restoreStore();
  await thread.command("/goal resume");
  expect(await host.runUntilSettled(thread)).toMatchObject({ status: "complete", tokensUsed: 550, turns: 3 });
});

test("an interrupt that could not be saved pauses the goal once the store recovers", async () => {
  const requestStarted = createDeferred();
  const host = createGoalHost([() => requestStarted.resolve() ?? waitForever(), "Hello."]);
  const thread = await host.startGoal();
  await requestStarted;
  const restoreStore = breakStore(host);
  await thread.interrupt();
  restoreStore();
  await thread.run("Hello.");
  expect(await host.runUntilSettled(thread)).toMatchObject({ status: "paused", turns: 1 });
});

test("a corrupt database is reported by path, and threads remain usable", async () => {
  const host = createGoalHost(["Hello."]);
  host.write({ [DATABASE_PATH]: "This is not a database. ".repeat(50) });
  const { thread, status } = await host.run();
  expect([status, host.getWarnings()]).toEqual(["completed", [expect.stringContaining("goal.sqlite")]]);
  await expect(thread.command("/goal Ship it.")).rejects.toThrow("corrupt");
});

const WORKER_SOURCE = `
  import { createSession } from "hookcell";
  import { goal } from "hookcell/goal";
  import { scriptedModel } from "hookcell/testing";
  const model = scriptedModel([{ text: "Before the crash.", tool: "get_goal" }, () => process.kill(process.pid, "SIGKILL")]);
  const session = createSession({ cwd: process.argv[1], model, extensions: [goal] });
  session.api(goal).start((await session.startThread()).id, { objective: "Ship it." });`;

test("after a kill in mid-turn, resume finds usage and history, and starts exactly one turn", async () => {
  const host = createGoalHost(COMPLETION_REPLIES);
  const options = { cwd: ROOT, env: host.env, extendEnv: false, reject: false };
  const worker = await execa(process.execPath, ["--input-type=module", "-e", WORKER_SOURCE, host.project], options);
  expect(worker).toMatchObject({ signal: "SIGKILL", stderr: "" });
  const [{ id }] = host.session.listThreads();
  expect(host.api.get(id)).toMatchObject({ status: "active", tokensUsed: 110, turns: 1 });
  expect(await host.runUntilSettled(await host.session.resumeThread(id))).toMatchObject({
    status: "complete",
    tokensUsed: 330,
  });
  expect([host.getTurnSources(), host.model.requests[0].text]).toEqual([
    ["goal"],
    expect.stringContaining("Before the crash."),
  ]);
});

test("after a restart a paused goal stays paused, and an active goal continues under the current tool policy", async () => {
  const requestStarted = createDeferred();
  const before = createGoalHost([createWorkCall(1), () => requestStarted.resolve() ?? waitForever()]);
  const paused = await before.startGoal({ status: "paused" });
  const active = await before.startGoal();
  await requestStarted;
  await before.session.close({ graceMs: 0 });

  const host = createGoalHost([createWorkCall(2), ...COMPLETION_REPLIES], { fixture: before.fixture });
  expect(await host.runUntilSettled(await host.session.resumeThread(paused.id))).toMatchObject({
    status: "paused",
    turns: 0,
  });
  const thread = await host.session.resumeThread(active.id, { seeds: [seed(TOOL_POLICY, { deny: ["work"] })] });
  expect(await host.runUntilSettled(thread)).toMatchObject({ status: "complete", turns: 2, tokensUsed: 440 });
  expect(host.getToolCalls()[0].outcome).toBe("denied");
});

test("an open thread picks up another session's goal changes, both during a turn and while idle", async () => {
  const editFromOtherSession = (changes, reply) => () => other.api.set(thread.id, changes) && reply;
  const host = createGoalHost([
    editFromOtherSession({ objective: "New." }, "Done?"),
    editFromOtherSession({ status: "paused" }, createWorkCall(1)),
    "Paused.",
    ...COMPLETION_REPLIES,
  ]);
  const other = createGoalHost([], { fixture: host.fixture });
  const thread = await host.startGoal();
  expect(await host.runUntilSettled(thread)).toMatchObject({ status: "paused", turns: 1, tokensUsed: 220 });
  expect(host.model.requests[1].text).toContain("changed the goal");
  other.api.set(thread.id, { status: "active" });
  await vi.waitUntil(() => host.api.get(thread.id).status === "complete", 30_000);
});
