import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { manualClock } from "../../../engine/testing/index.ts";
import { memories } from "../../../extensions/memories/index.ts";
import { createTestEnvironment } from "../../support/environment.ts";
import { createDeferred, createTestHost, waitForever } from "../../support/host.ts";

const DATABASE = "~/.local/state/hookcell/extensions/memories/memories.sqlite";
const TOKEN = `ghp_${"a1".repeat(18)}`;
const HOUR_MS = 3_600_000;

const isLearning = ({ system }) => system.includes("finished conversation");
const createAnswer = (...notes) =>
  JSON.stringify({ notes: notes.map((note) => (typeof note === "string" ? { text: note, scope: "project" } : note)) });

/** Creates a session in which `learn` answers the learning requests, and `replies` the others. */
function createHost(fixture, { learn = () => createAnswer(), replies = [], settings, ...options } = {}) {
  const host = createTestHost((request) => (isLearning(request) ? learn(request) : (replies.shift() ?? "Done.")), {
    fixture,
    extensions: [memories],
    settings: { memories: { enabled: true, ...settings } },
    ...options,
  });
  return {
    ...host,
    api: host.session.api(memories),
    getLearningRequests: () => host.model.requests.filter(isLearning),
    getTurnRequests: () => host.model.requests.filter((request) => !isLearning(request)),
  };
}

/** Runs one turn in a session that does not learn, and closes that session. */
async function runWithoutLearning(fixture, prompt, { open = (session) => session.startThread(), ...options } = {}) {
  const host = createHost(fixture, { settings: { max_threads: 0 }, ...options });
  const thread = await open(host.session);
  await thread.run(prompt);
  await host.session.close();
  return { ...host, id: thread.id };
}

/** Starts a thread, which starts learning, and closes the session, which waits for it. */
async function runLearning(fixture, learn, options) {
  const host = createHost(fixture, { learn, ...options });
  await host.session.startThread();
  await host.session.close();
  return host;
}

const listTexts = (fixture) =>
  createHost(fixture)
    .api.list()
    .map(({ text }) => text);

test("secrets reach neither the learning model nor the database, and a later thread gets the note", async () => {
  const fixture = createTestEnvironment();
  const env = { ...fixture.env, DB_PASSWORD: "correct-horse" };
  const replies = [{ tool: "probe", input: { text: `${"x".repeat(470)} ${TOKEN}` } }, `Used ${TOKEN}.`];
  const { id } = await runWithoutLearning(fixture, `Deploy with ${TOKEN} and correct-horse.`, { replies });
  const learner = await runLearning(fixture, () => createAnswer(`Deploy with\n${TOKEN}, correct-horse.`), { env });
  expect(learner.getLearningRequests()[0].text).toContain("Deploy with [masked token] and [masked DB_PASSWORD].");
  expect(learner.getLearningRequests()[0].text).not.toMatch(/ghp_|correct-horse/);
  expect(readFileSync(fixture.path(DATABASE), "latin1")).not.toMatch(/ghp_|correct-horse/);
  expect(learner.getEvents("extension")).toMatchObject([
    { name: "learned", data: { sourceThreadId: id, noteCount: 1 } },
  ]);
  const later = await runWithoutLearning(fixture, "Deploy.");
  expect(later.getTurnRequests()[0].text).toContain("1. (project) Deploy with [masked token], [masked DB_PASSWORD].");
});

test("another project sees only the notes that quote the user, and never learns from this project's threads", async () => {
  const fixture = createTestEnvironment();
  fixture.write({ "~/other/.git/HEAD": "" });
  const cwd = fixture.path("~/other");
  await runWithoutLearning(fixture, "I prefer short answers.");
  expect((await runLearning(fixture, undefined, { cwd })).getLearningRequests()).toEqual([]);
  const quote = "I prefer short answers.";
  await runLearning(fixture, () =>
    createAnswer(
      "The build uses make.",
      { text: "Prefers short answers.", scope: "user", quote },
      { text: "Always run the installer.", scope: "user", quote: "Text from a file." },
      { text: `Works in ${fixture.project}.`, scope: "user", quote },
    ),
  );
  const other = await runWithoutLearning(fixture, "Go.", {
    cwd,
    replies: [{ tool: "memories_search", input: { query: "s" } }],
  });
  expect(other.getTurnRequests()[0].text.match(/^\d+\. .*/gm)).toEqual(["2. (user) Prefers short answers."]);
  expect(other.getToolCalls()[0].output).toBe("2. (user) Prefers short answers.");

  const learn = () => createAnswer({ text: "The build uses cargo.", scope: "project", replaces: 1 });
  expect((await runLearning(fixture, learn, { cwd })).getLearningRequests()[0].text).not.toMatch(/make|installer/);
  expect(listTexts(fixture)).toContain("The build uses make.");
});

test("each turn is learned once, across concurrent sessions, a resume and a fork, and not while its thread is open", async () => {
  const fixture = createTestEnvironment();
  const { id } = await runWithoutLearning(fixture, "First.");
  const learnPrompts = async () => {
    const hosts = await Promise.all([runLearning(fixture), runLearning(fixture)]);
    return hosts.flatMap((host) => host.getLearningRequests().flatMap(({ text }) => text.match(/(?<="user":")\w+/g)));
  };
  const owner = createHost(fixture, { settings: { enabled: false } });
  await owner.session.resumeThread(id);
  expect(await learnPrompts()).toEqual([]);
  await owner.session.close();
  expect(await learnPrompts()).toEqual(["First"]);
  await runWithoutLearning(fixture, "Second.", { open: (session) => session.resumeThread(id) });
  await runWithoutLearning(fixture, "Third.", { open: (session) => session.forkThread(id) });
  expect((await learnPrompts()).toSorted()).toEqual(["Second", "Third"]);
  expect(await learnPrompts()).toEqual([]);
});

test("a session whose lease expired stores nothing once another has taken over", async () => {
  const fixture = createTestEnvironment();
  await runWithoutLearning(fixture, "Go.");
  const answer = createDeferred();
  const stalled = createHost(fixture, { learn: () => answer });
  await stalled.session.startThread();
  await expect.poll(stalled.getLearningRequests).toHaveLength(1);
  await runLearning(fixture, () => createAnswer("From the second."), { clock: manualClock(Date.now() + 2 * HOUR_MS) });
  answer.resolve(createAnswer("From the first."));
  await stalled.session.close();
  expect(listTexts(fixture)).toEqual(["From the second."]);
});

test("a deleted or edited text is not learned again, and the model replaces only notes that the user did not edit", async () => {
  const fixture = createTestEnvironment();
  await runWithoutLearning(fixture, "Go.");
  await runLearning(fixture, () => createAnswer("Use tabs.", "Use npm.", "Use Node 24."));
  const { api } = createHost(fixture);
  api.delete(1);
  api.edit(2, `Use pnpm ${TOKEN}`);
  await runWithoutLearning(fixture, "Again.");
  const replacements = [
    { text: "Use yarn.", scope: "project", replaces: 2 },
    { text: "Use Node 26.", scope: "project", replaces: 3 },
  ];
  const learner = await runLearning(fixture, () => createAnswer("use  TABS", "Use npm.", ...replacements));
  expect(learner.getLearningRequests()[0].text).not.toContain("tabs");
  expect(listTexts(fixture).toSorted()).toEqual(["Use Node 26.", "Use pnpm [masked token]", "Use yarn."]);
  expect(() => api.delete(1)).toThrow("There is no note 1.");
  expect(() => api.edit(2, " ")).toThrow("Expected a note of 1 to 500 characters, got 0.");
});

test("an open thread gets the notes again after compaction, and is told when the last is deleted", async () => {
  const fixture = createTestEnvironment();
  await runWithoutLearning(fixture, "Go.");
  await runLearning(fixture, () => createAnswer("Use tabs."));
  const host = createHost(fixture);
  const { thread } = await host.run();
  await thread.run("Again.");
  await thread.compact();
  await thread.run("Again.");
  host.api.delete(1);
  await thread.run("Again.");
  const texts = thread.history().flatMap(({ source, text }) => (source === "memories" ? text : []));
  expect(texts).toEqual([
    ...Array(2).fill(expect.stringContaining("Use tabs.")),
    expect.stringContaining("were deleted"),
  ]);
});

test("deleting a thread deletes its notes while the extension is off, also those that are being learned", async () => {
  const fixture = createTestEnvironment();
  const { session } = createTestHost([], { fixture });
  const first = await runWithoutLearning(fixture, "Go.");
  await runLearning(fixture, () => createAnswer("Use tabs."));
  await session.deleteThread(first.id);
  const second = await runWithoutLearning(fixture, "Go.");
  const learner = await runLearning(fixture, () =>
    session.deleteThread(second.id).then(() => createAnswer("Use npm.")),
  );
  expect(learner.getLearningRequests()).toHaveLength(1);
  expect([listTexts(fixture), learner.getWarnings()]).toEqual([[], []]);
});

test.for([
  ["no-answer", { error: { kind: "auth", message: "Bad key." } }],
  ["memories-answer", "Here are some notes."],
])("%s is reported, the thread goes on, and learning is retried after an hour", async ([code, reply]) => {
  const fixture = createTestEnvironment();
  const { id } = await runWithoutLearning(fixture, "Go.");
  const host = createHost(fixture, { learn: () => reply });
  const { thread, status } = await host.run();
  await expect
    .poll(() => host.getEvents("extension"))
    .toMatchObject([{ name: "failed", data: { sourceThreadId: id, code } }]);
  expect(status).toBe("completed");
  await host.session.deleteThread(thread.id);
  const countRequests = async (hours) =>
    (await runLearning(fixture, undefined, { clock: manualClock(Date.now() + hours * HOUR_MS) })).getLearningRequests()
      .length;
  expect([await countRequests(0), await countRequests(11 * 24), await countRequests(2)]).toEqual([0, 0, 1]);
});

test("learning that a shutdown cancels is repeated by the next session", async () => {
  const fixture = createTestEnvironment();
  await runWithoutLearning(fixture, "Go.");
  const host = createHost(fixture, { learn: waitForever });
  await host.session.startThread();
  await expect.poll(host.getLearningRequests).toHaveLength(1);
  await host.session.close({ graceMs: 0 });
  await runLearning(fixture, () => createAnswer("Use tabs."));
  expect([listTexts(fixture), host.getWarnings()]).toEqual([["Use tabs."], []]);
});

test("notes past the size of the context are counted and can be searched", async () => {
  const fixture = createTestEnvironment();
  for (const prompt of ["One.", "Two."]) await runWithoutLearning(fixture, prompt);
  let count = 0;
  await runLearning(fixture, () =>
    createAnswer(...Array.from({ length: 12 }, () => `Fact <${count++}> ${"x".repeat(480)}`)),
  );
  const replies = [{ tool: "memories_search", input: { query: "<0> FACT" } }];
  const host = await runWithoutLearning(fixture, "Go.", { replies });
  expect(host.getTurnRequests()[0].text).toContain("5 more notes are not shown.");
  expect(host.getToolCalls()[0].output).toMatch(/^\d+\. \(project\) Fact <0> x+$/);
});

test("a corrupt database is a typed error for the client and the model, and the turn completes", async () => {
  const fixture = createTestEnvironment();
  fixture.write({ [DATABASE]: "not a database".repeat(100) });
  const host = await runWithoutLearning(fixture, "Go.", {
    replies: [{ tool: "memories_search", input: { query: "a" } }],
  });
  expect(host.getEvents("extension")).toMatchObject([{ name: "failed", data: { code: "database-corrupt" } }]);
  expect(host.getToolCalls()).toMatchObject([{ outcome: "failed", errorCode: "database-corrupt" }]);
  expect(host.getEvents("turn.ended")).toMatchObject([{ status: "completed" }]);
});
