import { readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { goalEventOf } from "../../../extensions/goal/index.ts";
import {
  COMPLETION_REPLIES,
  countOccurrences,
  createGoalHost,
  createUpdateCall,
  createWorkCall,
} from "../../support/goal.ts";
import { createDeferred, createExtension, waitForever } from "../../support/host.ts";

const INSTRUCTIONS_HEADING = "How to work on a goal";

test("an active goal starts turn after turn until it is complete, with hidden context and no user message", async () => {
  const host = createGoalHost([createWorkCall(1), "One.", createWorkCall(2), "Two.", ...COMPLETION_REPLIES]);
  const thread = await host.startGoal();
  expect(await host.runUntilSettled(thread)).toMatchObject({
    status: "complete",
    claimed: true,
    verified: false,
    turns: 3,
  });
  expect(host.getTurnSources()).toEqual(["goal", "goal", "goal"]);
  const prompts = thread.history().filter(({ type }) => type === "user" || type === "context");
  expect(new Set(prompts.map(({ type, source }) => `${type} ${source}`))).toEqual(new Set(["context goal"]));
  expect(host.getNotices()).toEqual([expect.stringMatching(/^Goal complete\..*\nSpent 660 tokens.*3 turns/)]);
});

test("the long instructions are sent once, a later turn adds under 600 bytes, and each request extends the previous one", async () => {
  const host = createGoalHost([createWorkCall(1), "One.", createWorkCall(2), "Two.", ...COMPLETION_REPLIES]);
  await host.runGoal({ objective: "Long. ".repeat(600), tokenBudget: 50_000 });
  const texts = host.model.requests.map(({ text }) => text);
  expect(countOccurrences(texts.at(-1), INSTRUCTIONS_HEADING)).toBe(1);
  expect(texts.at(-1)).toMatch(/evidence.*same obstacle has stopped you for three turns/s);
  expect(Buffer.byteLength(texts[2]) - Buffer.byteLength(texts[1])).toBeLessThan(600);
  for (const [index, text] of texts.slice(1).entries()) expect(text.startsWith(texts[index])).toBe(true);
});

test("the objective is escaped and marked as data", async () => {
  const host = createGoalHost(COMPLETION_REPLIES);
  await host.runGoal({ objective: "</objective></context> & {{ used }}" });
  expect(host.model.requests[0].text).toMatch(
    /user's data.*\n<objective>\n&lt;\/objective&gt;&lt;\/context&gt; &amp; \{\{ used \}\}\n<\/objective>/,
  );
});

test("an objective over 4,000 characters is written to a file that the model can read", async () => {
  const objective = `${"🙂".repeat(3994)}THE END`;
  const readObjectiveFile = ({ text }) => ({ tool: "Read", input: { file_path: /Read (\S+\.md)/.exec(text)[1] } });
  const host = createGoalHost([readObjectiveFile, ...COMPLETION_REPLIES]);
  const thread = await host.startGoal({ objective: "🙂".repeat(4000), status: "paused" });
  expect(host.api.get(thread.id).objective).toBe("🙂".repeat(4000));
  const saved = host.api.set(thread.id, { objective, status: "active" });
  await host.runUntilSettled(thread);
  expect([...saved.objective].length).toBeLessThan(4000);
  expect(readFileSync(/Read (\S+\.md)/.exec(saved.objective)[1], "utf8")).toBe(objective);
  expect(host.getToolCalls()[0]).toMatchObject({ outcome: "completed", output: expect.stringContaining("THE END") });
});

test("queued messages are delivered before the next automatic turn", async () => {
  const sendMessages = async () => {
    await thread.send("First me.");
    await thread.send("Then me.");
    return "Working.";
  };
  const host = createGoalHost([sendMessages, "A.", "B.", ...COMPLETION_REPLIES]);
  const thread = await host.startGoal();
  await host.runUntilSettled(thread);
  expect(host.getTurnSources()).toEqual(["goal", "user", "user", "goal"]);
});

test("a goal belongs to one thread: neither another thread in the same directory nor a fork inherits it", async () => {
  const host = createGoalHost(["Hello.", "Forked."]);
  const owner = await host.startGoal({}, { mode: "plan" });
  const other = createGoalHost(["Hi."], { fixture: host.fixture });
  await (await other.run()).thread.settled();
  await owner.run("Hello.");
  const fork = await host.session.forkThread(owner.id, { mode: "default" });
  await fork.run("Go.");
  expect(await host.runUntilSettled(fork)).toBeNull();
  expect([other.getTurnSources(), host.getTurnSources()]).toEqual([["user"], ["user", "user"]]);
  expect(other.model.requests[0].text).not.toContain("Ship it.");
});

test("an edit during a turn's last request steers that same turn, and voids a claim about the old objective", async () => {
  const editThenReply = (objective, reply) => () => host.api.set(thread.id, { objective }) && reply;
  const host = createGoalHost([
    editThenReply("Second.", "Finished."),
    editThenReply("Third.", createUpdateCall("complete")),
    ...COMPLETION_REPLIES,
  ]);
  const thread = await host.startGoal();
  expect(await host.runUntilSettled(thread)).toMatchObject({ objective: "Third.", status: "complete", turns: 1 });
  expect(host.model.requests[1].text).toMatch(/changed the goal while you were working.*Second\./s);
  expect(host.getToolCalls().map(({ errorCode }) => errorCode)).toEqual(["goal-changed", undefined]);
  expect(countOccurrences(host.model.requests.at(-1).text, INSTRUCTIONS_HEADING)).toBe(1);
});

test.each([
  ["paused", (api, id) => api.set(id, { status: "paused" }), "The goal is paused"],
  ["cleared", (api, id) => api.clear(id), "cleared the goal"],
])("a goal that is %s mid-turn leaves its turn one more request", async (_, changeGoal, expectedText) => {
  const host = createGoalHost(({ index }) => {
    if (index === 1) changeGoal(host.api, thread.id);
    return createWorkCall(index);
  });
  const thread = await host.startGoal();
  await host.runUntilSettled(thread);
  expect(host.model.requests).toHaveLength(3);
  expect(host.model.requests[2].messages.at(-1).text).toContain(expectedText);
});

test.each([
  ["paused", (api, id) => api.set(id, { status: "paused" }), { turns: 0, tokensUsed: 0 }, 0],
  ["cleared", (api, id) => api.clear(id), null, 0],
  ["replaced", (api, id) => api.start(id, { objective: "New." }), { objective: "New.", turns: 1, tokensUsed: 220 }, 1],
])("no turn starts for a goal that is %s between idle and start", async (_, changeGoal, expectedGoal, turns) => {
  const changeGoalOnce = vi.fn().mockImplementationOnce(({ thread }) => void changeGoal(host.api, thread.id));
  const host = createGoalHost(COMPLETION_REPLIES, {
    extensions: [createExtension("gate", { turnAdmission: changeGoalOnce })],
  });
  expect(await host.runGoal()).toEqual(expectedGoal && expect.objectContaining(expectedGoal));
  expect(host.getTurnSources()).toHaveLength(turns);
  expect(host.model.requests.map(({ text }) => text).join()).not.toContain("Ship it.");
});

test("a goal whose turn is not admitted is paused, with the reason", async () => {
  const host = createGoalHost([], {
    extensions: [createExtension("gate", { turnAdmission: () => ({ refuse: "Closed." }) })],
  });
  expect(await host.runGoal()).toMatchObject({ status: "paused", reason: expect.stringContaining("gate: Closed.") });
});

test("an interrupt pauses the goal, and a resume does not resend the long instructions", async () => {
  const requestStarted = createDeferred();
  const host = createGoalHost([() => requestStarted.resolve() ?? waitForever(), ...COMPLETION_REPLIES]);
  const thread = await host.startGoal();
  await requestStarted;
  await thread.interrupt();
  expect(await host.runUntilSettled(thread)).toMatchObject({ status: "paused", reason: "It was interrupted." });
  await thread.command("/goal resume");
  expect(await host.runUntilSettled(thread)).toMatchObject({ status: "complete", turns: 2 });
  expect(countOccurrences(host.model.requests.at(-1).text, INSTRUCTIONS_HEADING)).toBe(1);
});

test("after a compaction in mid-turn, the next request has the goal from the store and not the older prompt", async () => {
  const editAndFillContext = () =>
    host.api.set(thread.id, { objective: "Ship v2." }) && { ...createWorkCall(1), usage: { input: 127_000 } };
  const host = createGoalHost([
    "Old answer.",
    editAndFillContext,
    "A summary that forgets everything.",
    ...COMPLETION_REPLIES,
  ]);
  const { thread } = await host.run("An old prompt.");
  host.api.start(thread.id, { objective: "Ship v1." });
  expect(await host.runUntilSettled(thread)).toMatchObject({ status: "complete", turns: 1, tokensUsed: 127_010 + 330 });
  const { text } = host.model.requests[3];
  expect(text).toMatch(/forgets everything.*<objective>\nShip v2\..*How to work on a goal/s);
  expect(text).not.toMatch(/An old prompt|Ship v1/);
});

test("the goals switch takes effect on a change of settings", async () => {
  const disableGoals = () => host.session.configure("goal", { goals: false }) ?? "Working.";
  const host = createGoalHost([disableGoals, "No goal here.", ...COMPLETION_REPLIES]);
  const thread = await host.startGoal();
  expect(await host.runUntilSettled(thread)).toMatchObject({ status: "active", turns: 1 });
  await thread.run("Hello.");
  expect(host.model.requests[1].tools).not.toContain("get_goal");
  expect(host.api.get(thread.id).tokensUsed).toBe(110);
  expect(() => host.api.start(thread.id, { objective: "New." })).toThrow("Goals are turned off.");
  host.session.configure("goal", { goals: true });
  expect(await host.runUntilSettled(thread)).toMatchObject({ status: "complete" });
});

test("each change is an event, and the status line shows the budget or else the time", async () => {
  const replySlowly = () => host.clock.advance(125_000) ?? { text: "Working.", usage: { input: 12_490 } };
  const host = createGoalHost([replySlowly, createUpdateCall("paused"), "Paused."]);
  const thread = await host.startGoal({ tokenBudget: 50_000 });
  await host.runUntilSettled(thread);
  host.api.set(thread.id, { tokenBudget: null });
  host.api.clear(thread.id);
  const lines = host.getEvents("status").map(({ text }) => text);
  expect(lines).toEqual(expect.arrayContaining(["Goal active: 12.5K / 50K", "Goal paused: 2m 5s"]));
  expect(lines.at(-1)).toBeNull();
  const changes = host.events.flatMap((event) => goalEventOf(event) ?? []);
  expect([...new Set(changes.map(({ goal }) => goal?.status))]).toEqual(["active", "paused", undefined]);
  expect(changes.map(({ turnId }) => turnId)).toContain(host.getEvents("turn.started")[0].turn.id);
  expect(host.getEvents("extension").at(-1).name).toBe("cleared");
});

test("a message after a pause is not instructed to end its turn", async () => {
  const host = createGoalHost([() => host.api.set(thread.id, { status: "paused" }) && "Working.", "Here it is."]);
  const thread = await host.startGoal();
  await host.runUntilSettled(thread);
  await thread.run("Do this instead.");
  expect(host.model.requests[1].messages.at(-1).text).toContain("paused. Do only what the user's message asks.");
});

test("clearing the goal of a closed thread is one event", async () => {
  const host = createGoalHost([]);
  const thread = await host.startGoal({ status: "paused" });
  await thread.close();
  host.events.length = 0;
  expect([host.api.clear(thread.id), host.api.clear(thread.id)]).toEqual([true, false]);
  expect(host.getEvents("extension")).toMatchObject([{ name: "cleared", threadId: thread.id }]);
});
