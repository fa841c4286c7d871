import { once } from "node:events";
import { expect, test } from "vitest";
import { ISOLATED, seed } from "../../../extensions/api/index.ts";
import { goal } from "../../../extensions/goal/index.ts";
import { createDeferred, createExtension, createTestHost, waitForever } from "../../support/host.ts";

const probe = createExtension("probe", (capabilities) => ({ api: capabilities }));

function createHost(script, { extensions = [], ...options } = {}) {
  const host = createTestHost(script, { extensions: [probe, ...extensions], ...options });
  return { ...host, ...host.session.api(probe) };
}

test("storedThreads lists and reads another session's threads and closed subagents, but no isolated thread", async () => {
  const owner = createTestHost([
    { tool: "Agent", input: { prompt: "Look." } },
    "Found.",
    "Done.",
    "Isolated.",
    "Gone.",
  ]);
  const { thread } = await owner.run();
  const isolated = await owner.run("Go.", { seeds: [seed(ISOLATED, true)] });
  await owner.run("Go.", { ephemeral: true });
  const { storedThreads } = createHost([], { fixture: owner.fixture });

  expect(storedThreads.list({ kind: "main", project: owner.project })).toMatchObject([{ thread: thread.info }]);
  expect(storedThreads.list({ project: owner.home })).toEqual([]);
  const [subagent] = storedThreads.list({ kind: "subagent", rootId: thread.id });
  expect(storedThreads.read(subagent.thread.id).at(-1).text).toBe("Found.");
  expect(storedThreads.read(thread.id)).toEqual(thread.history());
  expect([isolated.thread.id, "missing"].map(storedThreads.read)).toEqual([undefined, undefined]);
  expect([thread.id, subagent.thread.id, "missing"].map(storedThreads.isOpen)).toEqual([true, false, false]);
  await thread.close();
  expect(storedThreads.isOpen(thread.id)).toBe(false);
});

test("close waits for a task, whose askModel works after every thread has closed", async () => {
  const { session, background, getEvents } = createHost(["Answer."]);
  await session.startThread();
  let answer;
  background.start(async ({ askModel }) => {
    await expect.poll(() => getEvents("notice").at(-1)?.message).toContain("Waiting up to 30 s");
    answer = await askModel({ instructions: "Reply.", prompt: "Question?" });
  });
  await session.close();
  expect(answer).toBe("Answer.");
});

test("a task's request during a goal's turn is not charged to that goal", async () => {
  const answered = createDeferred();
  const askInBackground = async () => {
    host.background.start(async ({ askModel }) => answered.resolve(await askModel({ instructions: "", prompt: "?" })));
    await answered;
    return { text: "Working.", usage: { input: 20, output: 5 } };
  };
  const script = [askInBackground, { text: "Answer.", usage: { input: 9000 } }, waitForever];
  const host = createHost(script, { extensions: [goal] });
  const { id } = await host.session.startThread();
  host.session.api(goal).set(id, { objective: "Ship it." });
  await expect.poll(() => host.model.requests).toHaveLength(3);
  expect(host.session.api(goal).get(id).tokensUsed).toBe(25);
});

test("a second close cancels a task's request, and the task can still use its database", async () => {
  const { session, model, background, storage, getWarnings } = createHost([waitForever]);
  const database = storage.database({ migrations: [] });
  let wasDatabaseOpen;
  background.start(({ askModel }) =>
    askModel({ instructions: "", prompt: "Question?" }).finally(() => (wasDatabaseOpen = database.open)),
  );
  await expect.poll(() => model.requests).toHaveLength(1);
  await Promise.all([session.close({ graceMs: 600_000 }), session.close({ graceMs: 0 })]);
  expect([wasDatabaseOpen, database.open, getWarnings()]).toEqual([true, false, []]);
});

test("a task can be cancelled, a failed task is a warning, and no task starts after close", async () => {
  const { session, background, getWarnings } = createHost();
  const calls = [];
  const cancel = background.start(async ({ signal }) => {
    calls.push("started");
    await once(signal, "abort");
    calls.push("aborted");
  });
  background.start(() => Promise.reject(new Error("boom")));
  await expect.poll(getWarnings).toEqual(["A background task failed: boom"]);
  cancel();
  await session.close();
  background.start(() => calls.push("late"));
  await session.close();
  expect(calls).toEqual(["started", "aborted"]);
});

test("redactSecrets masks tokens and secret variables, and keeps other values", () => {
  const env = { HOME: "/nonexistent", DB_PASSWORD: "correct horse", PWD: "/srv/project", XDG_SESSION_CLASS: "user" };
  const { redactSecrets } = createHost([], { env });
  expect(redactSecrets(`user in /srv/project: correct horse ghp_${"a".repeat(36)}`)).toBe(
    "user in /srv/project: [masked DB_PASSWORD] [masked token]",
  );
});
