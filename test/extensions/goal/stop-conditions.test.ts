import { expect, test } from "vitest";
import {
  COMPLETION_REPLIES,
  createGoalHost,
  createUpdateCall,
  createWorkCall,
  scriptOneCallPerTurn,
} from "../../support/goal.ts";
import { createBashCall, createPrintCommand } from "../../support/host.ts";
import { createAgentCalls } from "../../support/subagents.ts";

const createErrorReply = (kind, overrides = {}) => ({ error: { kind, message: `It is ${kind}.`, ...overrides } });
const ONE_ATTEMPT = { limits: { attempts: 1 } };

test.each([
  ["says nothing", () => "", "reply was empty"],
  ["repeats one line", () => "Still working.", "no tool was used"],
  ["varies its wording", ({ index }) => `Working, take ${index}.`, "no tool was used"],
  ["only reads its goal", scriptOneCallPerTurn(() => ({ tool: "get_goal" })), "no tool was used"],
  ["repeats one useless call", scriptOneCallPerTurn(() => createWorkCall(0)), "same as before"],
  [
    "makes only calls that fail",
    scriptOneCallPerTurn((n) => ({ tool: "fail", input: { n } })),
    "failed and none succeeded",
  ],
  ["repeats one call and never ends its turn", () => createWorkCall(0), "same call was made 10 times"],
])("a model that %s is stopped after three turns", async (_, script, expectedText) => {
  const host = createGoalHost(script);
  expect(await host.runGoal()).toMatchObject({
    status: "blocked",
    turns: 3,
    reason: expect.stringContaining(expectedText),
  });
  expect(host.getNotices().at(-1)).toContain(expectedText);
});

test("the goal backs off before the third turn without progress", async () => {
  const host = createGoalHost(() => "Still working.");
  expect(await host.waitUntilIdle(await host.startGoal())).toMatchObject({ turns: 2, wakeAt: host.clock.now() + 1000 });
});

test("progress, a user message or a resume resets the stall count", async () => {
  const textReplies = ["Talk.", "Talk."];
  const sendMessage = async () => (await thread.send("Hello.")) && "Talk.";
  const host = createGoalHost([
    ...textReplies,
    createWorkCall(1),
    "Worked.",
    "Talk.",
    sendMessage,
    "Hi.",
    ...textReplies,
    "Talk.",
    ...textReplies,
    ...COMPLETION_REPLIES,
  ]);
  const thread = await host.startGoal();
  expect(await host.runUntilSettled(thread)).toMatchObject({ status: "blocked", turns: 9 });
  host.api.set(thread.id, { status: "active" });
  expect(await host.runUntilSettled(thread)).toMatchObject({ status: "complete" });
});

test.each([
  ["refuses", "exit 2", scriptOneCallPerTurn(() => createUpdateCall("blocked")), 6],
  [
    "fails on",
    { command: "exit 1", onFailure: "block" },
    ({ index }) => (index % 2 ? createUpdateCall("blocked") : createWorkCall(index)),
    30,
  ],
])("a hook that %s every call, update_goal included, cannot keep the goal going", async (_, hook, script, requests) => {
  const host = createGoalHost(script, { hooks: { PreToolUse: hook } });
  const reason = expect.stringContaining("refused by hooks");
  expect(await host.runGoal()).toMatchObject({ status: "blocked", turns: 3, reason });
  expect(host.model.requests).toHaveLength(requests);
});

test("a Stop hook's continue: false pauses the goal", async () => {
  const host = createGoalHost(["Working."], {
    hooks: { Stop: createPrintCommand({ continue: false, stopReason: "Enough." }) },
  });
  expect(await host.runGoal()).toMatchObject({ status: "paused", reason: "A hook stopped it: Enough.", turns: 1 });
});

test("continue: false on a user message pauses the goal, whereas a block refuses only that message", async () => {
  const UserPromptSubmit = `case $(cat) in *"Ship it."*) exit 0;; *HALT*) ;; *) exit 2;; esac; ${createPrintCommand({ continue: false, stopReason: "Enough." })}`;
  const host = createGoalHost([{ tool: "wait", input: { seconds: 60 } }, "Waiting."], { hooks: { UserPromptSubmit } });
  const thread = await host.startGoal();
  await host.waitUntilIdle(thread);
  expect((await thread.run("Hello.")).status).toBe("blocked");
  expect((await host.waitUntilIdle(thread)).status).toBe("active");
  expect((await thread.run("HALT")).status).toBe("stopped");
  expect(await host.runUntilSettled(thread)).toMatchObject({ status: "paused", reason: "A hook stopped it: Enough." });
  expect(JSON.stringify(thread.history())).not.toContain("HALT");
});

/**
 * Returns a model script in which each turn delegates one call to a subagent. `getText` supplies prompts and replies.
 */
const scriptDelegation = (createCall, getText) => (request) =>
  [{ tool: "Agent", input: { prompt: getText(request.index) } }, createCall(request.index)][request.index % 4] ??
  getText(request.index);

test("a goal whose subagents make no progress is blocked, even if their prompts and replies vary", async () => {
  const hooks = { PreToolUse: `! grep -q '"tool_name":"work"' || exit 2` };
  const host = createGoalHost(
    scriptDelegation(createWorkCall, (n) => `Take ${n}.`),
    { hooks },
  );
  const reason = expect.stringContaining("refused by hooks");
  expect(await host.runGoal()).toMatchObject({ status: "blocked", turns: 3, reason });
});

test("a goal whose subagents make progress continues, even if their prompts and replies never vary", async () => {
  const host = createGoalHost(
    scriptDelegation(createWorkCall, () => "Next."),
    { settings: { max_turns: 5 } },
  );
  expect(await host.runGoal()).toMatchObject({ status: "paused", turns: 5 });
});

/** Returns a model script in which each turn starts the subagents `getNames(turnIndex)`, which reply with `respond`. */
function scriptConcurrentDelegation(getNames, respond) {
  let turnIndex = 0;
  return ({ tools, messages, index }) => {
    if (!tools.includes("update_goal")) return respond(messages, index);
    return messages.at(-1).role === "tool" ? "So far, so good." : createAgentCalls(...getNames(turnIndex++));
  };
}

test("a goal whose concurrent subagents repeat their calls is blocked, even if their order and replies vary", async () => {
  const script = scriptConcurrentDelegation(
    (turnIndex) => (turnIndex % 2 ? ["a", "b"] : ["b", "a"]),
    (messages, index) => (messages.length === 1 ? createWorkCall(messages[0].text) : `Take ${index}.`),
  );
  const reason = expect.stringContaining("the same as before");
  expect(await createGoalHost(script).runGoal()).toMatchObject({ status: "blocked", turns: 3, reason });
});

test("each concurrent subagent is capped after its own ten identical calls", async () => {
  const script = scriptConcurrentDelegation(
    () => ["a", "b"],
    (messages) => createWorkCall(messages[0].text),
  );
  const host = createGoalHost(script, { settings: { max_turns: 1 } });
  await host.runGoal();
  const outcomes = host.getToolCalls().map(({ name, errorCode }) => errorCode ?? name);
  expect(outcomes.sort()).toEqual([...Array(2).fill("subagent-capped"), ...Array(20).fill("work")]);
});

test("a turn is capped after ten unapproved calls", async () => {
  const host = createGoalHost(({ index }) => createBashCall(`echo ${index}`, { dangerouslyDisableSandbox: true }));
  expect(await host.runGoal()).toMatchObject({ status: "blocked", turns: 3 });
  expect(host.model.requests).toHaveLength(30);
});

test.each([
  ["short", "Ship it."],
  ["long", "Ship it. ".repeat(500)],
])("pursuing the same %s objective again keeps the goal's check, budget and spending", async (_, objective) => {
  const host = createGoalHost(() => "Still working.");
  const thread = await host.startGoal({ objective, check: "false", tokenBudget: 9000 });
  const { goalId, tokensUsed } = await host.runUntilSettled(thread);
  const expected = { goalId, tokensUsed, check: "false", tokenBudget: 9000, status: "active" };
  expect(host.api.pursue(thread.id, { objective })).toMatchObject(expected);
  expect(host.api.pursue(thread.id, { objective: "Another." })).toMatchObject({ check: null, tokensUsed: 0 });
});

test("max_turns applies by default, and a resume restarts the count", async () => {
  const host = createGoalHost(scriptOneCallPerTurn(createWorkCall));
  const thread = await host.startGoal();
  expect(await host.runUntilSettled(thread)).toMatchObject({
    status: "paused",
    turns: 100,
    reason: expect.stringContaining("max_turns"),
  });
  host.session.configure("goal", { max_turns: 2 });
  host.api.set(thread.id, { status: "active" });
  expect(await host.runUntilSettled(thread)).toMatchObject({ status: "paused", turns: 102 });
});

test("max_seconds applies by default, including during a turn", async () => {
  const host = createGoalHost(({ index }) => host.clock.advance(3 * 3600_000) ?? createWorkCall(index));
  expect(await host.runGoal()).toMatchObject({ status: "paused", reason: expect.stringContaining("max_seconds") });
  expect(host.model.requests).toHaveLength(4);
});

test("max_steps_per_turn also applies to a subagent", async () => {
  const script = [
    { tool: "Agent", input: { prompt: "Help." } },
    createWorkCall(1),
    createWorkCall(2),
    createWorkCall(3),
    ...COMPLETION_REPLIES,
  ];
  const host = createGoalHost(script, { settings: { max_steps_per_turn: 3 } });
  expect(await host.runGoal()).toMatchObject({ status: "complete" });
  expect(host.getToolCalls().find(({ name }) => name === "Agent").errorCode).toBe("subagent-capped");
});

test("a turn is capped at max_steps_per_turn, and three capped turns block the goal", async () => {
  const host = createGoalHost(({ index }) => createWorkCall(index));
  expect(await host.runGoal()).toMatchObject({
    status: "blocked",
    reason: expect.stringContaining("max_steps_per_turn"),
  });
  expect(host.model.requests).toHaveLength(3 * 150);
});

test.each([
  ["usage-limit", "usage_limited"],
  ["auth", "blocked"],
  ["invalid-request", "blocked"],
])("an error of kind %s gives %s, and no further turn", async (kind, status) => {
  const host = createGoalHost([createErrorReply(kind)]);
  expect(await host.runGoal()).toMatchObject({ status, reason: `It is ${kind}.`, wakeAt: null, turns: 1 });
});

test("three retryable errors followed by a response count as one turn", async () => {
  const host = createGoalHost([...Array(3).fill(createErrorReply("retryable")), ...COMPLETION_REPLIES], {
    clock: { now: Date.now, after: (_, callback) => clearTimeout.bind(null, setTimeout(callback)), timers: [] },
  });
  expect(await host.runGoal()).toMatchObject({ status: "complete", turns: 1 });
});

test("an outage that outlasts the host's retries is a bounded backoff, which survives a restart", async () => {
  const before = createGoalHost(() => createErrorReply("retryable"), ONE_ATTEMPT);
  const { id } = await before.startGoal();
  const waiting = await before.waitUntilIdle(before.session.thread(id));
  expect(waiting).toMatchObject({ status: "active", wakeAt: before.clock.now() + 5000, turns: 1 });
  await before.session.close();

  const after = createGoalHost(() => createErrorReply("retryable"), { ...ONE_ATTEMPT, fixture: before.fixture });
  const thread = await after.session.resumeThread(id);
  expect([await after.waitUntilIdle(thread), after.clock.timers]).toEqual([waiting, [waiting.wakeAt]]);
  expect(await after.runUntilSettled(thread)).toMatchObject({ status: "blocked", turns: 3 });
});

test("a goal continues after a reply that is cut off", async () => {
  const host = createGoalHost([createErrorReply("output-limit"), ...COMPLETION_REPLIES]);
  expect(await host.runGoal()).toMatchObject({ status: "complete", turns: 2 });
});

test("a usage limit with retryAt sets usage_limited, and the goal resumes at retryAt", async () => {
  const host = createGoalHost([
    () => createErrorReply("usage-limit", { retryAt: host.clock.now() + 3600_000 }),
    ...COMPLETION_REPLIES,
  ]);
  const thread = await host.startGoal();
  expect(await host.waitUntilIdle(thread)).toMatchObject({
    status: "usage_limited",
    wakeAt: host.clock.now() + 3600_000,
  });
  expect(await host.runUntilSettled(thread)).toMatchObject({ status: "complete", turns: 2 });
});

test("a usage limit that never resets is retried a bounded number of times", async () => {
  const host = createGoalHost(() => createErrorReply("usage-limit", { retryAt: host.clock.now() }));
  expect(await host.runGoal()).toMatchObject({ status: "usage_limited", wakeAt: null, turns: 3 });
});

test("a budget lowered during a usage-limit wait is enforced when the wait ends", async () => {
  const host = createGoalHost([
    createWorkCall(1),
    () => createErrorReply("usage-limit", { retryAt: host.clock.now() + 3600_000 }),
  ]);
  const thread = await host.startGoal();
  await host.waitUntilIdle(thread);
  host.api.set(thread.id, { tokenBudget: 100 });
  expect(await host.runUntilSettled(thread)).toMatchObject({ status: "budget_limited", turns: 1 });
});

test.each([
  ["reach the block limit", () => "Done.", "exit 2", "blocked"],
  [
    "exhaust the turn's remaining steps",
    ({ index }) => (index === 1 ? "Done." : createWorkCall(index)),
    "exit 2",
    "blocked",
  ],
  ["then allow the stop", () => "Done.", `grep -q '"stop_hook_active":true' || exit 2`, "complete"],
])(
  "when Stop hooks block a completion claim and %s, the status reflects the result",
  async (_, getLaterReply, Stop, status) => {
    const host = createGoalHost(
      (request) => (request.index === 0 ? createUpdateCall("complete") : getLaterReply(request)),
      { hooks: { Stop } },
    );
    expect(await host.runGoal()).toMatchObject({ status, claimed: true, turns: 1 });
  },
);

test("a complete goal stays complete when Stop hooks cap a later turn", async () => {
  const host = createGoalHost([...COMPLETION_REPLIES, ...Array(9).fill("Later.")], {
    hooks: { Stop: "! grep -q Later || exit 2" },
  });
  const thread = await host.startGoal();
  await host.runUntilSettled(thread);
  expect((await thread.run("More.")).status).toBe("capped");
  expect(host.api.get(thread.id).status).toBe("complete");
});
