import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { manualClock } from "../../../engine/testing/index.ts";
import { queue } from "../../../extensions/queue/index.ts";
import { createBashCall, createDeferred, createExtension, createTestHost, waitForever } from "../../support/host.ts";

/** Starts a host and a thread, and exposes the capabilities of a `probe` extension. */
async function startProbeHost(script, { createContributors = () => ({}), before = [], ...options } = {}) {
  const probe = createExtension("probe", (capabilities) => ({
    ...createContributors(capabilities),
    api: capabilities,
  }));
  const host = createTestHost(script, { ...options, extensions: [...before, probe] });
  const thread = await host.session.startThread();
  await thread.settled();
  return { ...host, ...host.session.api(probe), thread, id: thread.id };
}

test("an automatic turn begins with hidden context, and fires no UserPromptSubmit", async () => {
  const { threads, thread, id } = await startProbeHost(["Done."], { hooks: { UserPromptSubmit: "exit 2" } });
  const { turnId } = await threads.startIfIdle(id, { context: "Carry on." });
  expect(threads.get(id).turn).toMatchObject({ id: turnId, source: "probe", messageId: null });
  await thread.settled();
  expect(threads.history(id, { turnId })).toMatchObject([{ type: "context", source: "probe" }, { text: "Done." }]);
});

test("startIfIdle returns the reason for each refusal", async () => {
  const { threads, thread, id, session } = await startProbeHost([waitForever]);
  const getRefusalReason = async (request = {}, threadId = id) =>
    (await threads.startIfIdle(threadId, { context: "Go.", ...request })).reason;
  expect(await getRefusalReason({}, "other")).toBe("not-open");
  expect(await getRefusalReason({ stillWanted: () => false })).toBe("withdrawn");
  thread.setMode("plan");
  expect(await getRefusalReason()).toBe("plan-mode");
  thread.setMode("default");
  expect(await Promise.all([getRefusalReason(), getRefusalReason()])).toEqual([undefined, "busy"]);
  const closed = session.close({ graceMs: 0 });
  expect(await getRefusalReason()).toBe("draining");
  await closed;
});

test("an automatic turn cannot precede a queued message, and threadIdle fires after that message", async () => {
  const first = createDeferred();
  const causes = [];
  const createContributors = () => ({ threadIdle: ({ cause }) => causes.push(cause) });
  const { threads, thread, id, session } = await startProbeHost([() => first, "Two."], {
    before: [queue],
    createContributors,
  });
  const refusals = [];
  session.subscribe(({ type }) => {
    if (type === "turn.ended" && refusals.length === 0) refusals.push(threads.startIfIdle(id, { context: "Me." }));
  });
  await thread.send("One.");
  await thread.send("Two.");
  first.resolve("One.");
  await thread.settled();
  expect((await refusals[0]).reason).toBe("input-pending");
  expect(causes).toEqual(["opened", "completed"]);
});

test("injected context adds a step, and is refused after the turn has ended", async () => {
  const injectContext = () => probe.threads.inject(probe.id, "Also this.") && "Done.";
  const probe = await startProbeHost([injectContext, "That too."]);
  expect((await probe.thread.run("Go.")).reply).toBe("That too.");
  expect(probe.model.requests[1].messages.at(-1).text).toContain("Also this.");
  expect(probe.threads.inject(probe.id, "Late.")).toBe(false);
});

test("a step limit caps a turn, and a later call cannot raise the limit", async () => {
  const createContributors = ({ threads }) => ({
    tokenUsage: ({ thread }) => threads.limitSteps(thread.id, 2, "Spent."),
  });
  const { thread, model } = await startProbeHost(() => createBashCall("true"), { createContributors });
  expect(await thread.run("Go.")).toMatchObject({ status: "capped", reason: "Spent." });
  expect(model.requests).toHaveLength(3);
});

test("a timer keeps the thread from settling, and wakes it once", async () => {
  const clock = manualClock(0);
  const causes = [];
  const createContributors = () => ({ threadIdle: ({ cause }) => causes.push([cause, clock.now()]) });
  const { threads, thread, id } = await startProbeHost([], { clock, createContributors });
  threads.wakeAt(id, 500);
  threads.wakeAt(id, 600_000);
  const settled = thread.settled().then(() => clock.now());
  await new Promise(setImmediate);
  clock.advance(600_000);
  expect(await settled).toBe(600_000);
  expect(causes).toEqual([
    ["opened", 0],
    ["wake", 600_000],
  ]);
});

test("a warning is cut to 256 bytes between characters; events are copied, and metrics named", async () => {
  const received = [];
  const { events, metrics, id, getEvents, getWarnings } = await startProbeHost([], {
    onMetric: (metric) => received.push(metric),
  });
  const data = { n: 1 };
  events.warn(`a${"😀".repeat(100)}`, id);
  events.emit("tick", data);
  data.n++;
  metrics.count("ticks");
  expect(getWarnings()).toEqual([`a${"😀".repeat(63)}`]);
  expect(getEvents("extension")).toMatchObject([{ extension: "probe", name: "tick", data: { n: 1 }, threadId: null }]);
  expect(received).toEqual([{ extension: "probe", kind: "count", name: "ticks", value: 1, tags: {} }]);
});

test("a history snapshot cannot change history", async () => {
  const { threads, thread, id } = await startProbeHost(["Done."]);
  await thread.run("Go.");
  threads.history(id).pop();
  expect(() => Object.assign(threads.history(id)[0], { text: "Other." })).toThrow(TypeError);
  expect(thread.history()).toHaveLength(2);
});

test("a sandboxed command distinguishes an exit code from a start failure, and writes only with write: true", async () => {
  const { threads, id, path } = await startProbeHost([]);
  expect(await threads.exec(id, "echo no; exit 3")).toMatchObject({ kind: "exited", code: 3, stdout: "no\n" });
  expect((await threads.exec(id, "no-such-program")).kind).toBe("not-started");
  expect((await threads.exec(id, "sleep 60", { timeoutMs: 100 })).kind).toBe("timeout");
  await threads.exec(id, "touch a");
  await threads.exec(id, "touch b", { write: true });
  expect([existsSync(path("a")), existsSync(path("b"))]).toEqual([false, true]);
});

test("tools can read a file in an extension's directory only once it is shared", async () => {
  const { threads, storage, id, write } = await startProbeHost([]);
  const file = `${storage.folder()}/note.txt`;
  write({ [file]: "NOTE" });
  expect((await threads.exec(id, `cat ${file}`)).stdout).toBe("");
  threads.share(id, file);
  expect((await threads.exec(id, `cat ${file}`)).stdout).toBe("NOTE");
});

test("a database is migrated, and persists across sessions", async () => {
  const migrations = ["create table notes (text)"];
  const first = await startProbeHost([]);
  first.storage.database({ migrations }).exec("insert into notes values ('kept')");
  await first.session.close();
  const second = await startProbeHost([], { fixture: first.fixture });
  const database = second.storage.database({ migrations: [...migrations, "alter table notes add n default 1"] });
  expect(database.prepare("select * from notes").all()).toEqual([{ text: "kept", n: 1 }]);
});

test("an askModel request has no history, tools or hooks, and its usage names the root thread", async () => {
  const usage = [];
  const createContributors = () => ({ threadContext: () => "SECRET", tokenUsage: ({ thread }) => usage.push(thread) });
  const script = ["Done.", "Yes.", { error: { kind: "auth", message: "Bad key." } }];
  const { threads, thread, id, model, getEvents } = await startProbeHost(script, {
    createContributors,
    hooks: { UserPromptSubmit: "true" },
  });
  await thread.run("Private.");
  const question = { instructions: "Judge.", prompt: "Safe?" };
  expect(await threads.askModel(id, question)).toBe("Yes.");
  expect(model.requests[1]).toMatchObject({ system: "Judge.", text: "Safe?", tools: [] });
  expect(usage[1]).toMatchObject({ kind: "internal", ephemeral: true, rootId: id });
  expect(getEvents("hook.verdict")).toHaveLength(1);
  await expect(threads.askModel(id, question)).rejects.toThrow("Bad key.");
});

test("confirm returns false without an approve callback, and the user's answer otherwise", async () => {
  const withoutApprover = await startProbeHost([]);
  const withApprover = await startProbeHost([], {
    approve: ({ tool, reason }) => tool === "probe" && reason === "Install?",
  });
  expect(await withoutApprover.threads.confirm(withoutApprover.id, "Install?")).toBe(false);
  expect(await withApprover.threads.confirm(withApprover.id, "Install?")).toBe(true);
});
