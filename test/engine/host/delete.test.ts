import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, test } from "vitest";
import { goal } from "../../../extensions/goal/index.ts";
import { createExtension, createTestHost, waitForever } from "../../support/host.ts";
import { startTestServer } from "../../support/serve.ts";

const STATE = "~/.local/state/hookcell";
const DELEGATION = [{ tool: "Agent", input: { prompt: "Find ZEBRA." } }, "Found ZEBRA.", "Done with ZEBRA."];

/** Returns the files under `directory` whose path or content contains one of `texts`. */
function findFiles(directory, texts) {
  return readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => texts.some((text) => path.includes(text) || readFileSync(path).includes(text)));
}

/** Stores a row, a dependent row and a file for each thread. */
const recorder = createExtension("recorder", ({ storage }) => ({
  turnInput({ thread, message }) {
    const database = storage.database({
      migrations: [
        `create table prompts (id text primary key, thread_id text, text text);
         create table "odd ""name" (prompt_id text references prompts, thread_id text)`,
      ],
    });
    database.prepare("insert into prompts values (?, ?, ?)").run(message.id, thread.id, message.text);
    database.prepare(`insert into "odd ""name" values (?, ?)`).run(message.id, thread.id);
    writeFileSync(join(storage.threadDirectory(thread.id), "prompt.txt"), message.text);
  },
}));

test("deletion leaves no byte of a thread, its subagent or its goal, even if their extensions are now off", async () => {
  const first = createTestHost([...DELEGATION, "Kept."], { extensions: [recorder, goal] });
  const { thread } = await first.run("Look for ZEBRA.");
  first.session.api(goal).set(thread.id, { objective: "ZEBRA ".repeat(1000), status: "paused" });
  const kept = await first.run("Look for OKAPI.");
  const subagentId = first.getEvents("thread.opened")[1].thread.id;
  await first.session.close();
  writeFileSync(first.path(`${STATE}/threads/${thread.id}/transcript.jsonl`), "ZEBRA");
  const findTraces = () => findFiles(first.path(STATE), ["ZEBRA", thread.id, subagentId]);
  expect(findTraces().length).toBeGreaterThanOrEqual(7);

  const { session, getEvents } = createTestHost([], { fixture: first.fixture });
  expect((await session.deleteThread(thread.id)).toSorted()).toEqual([thread.id, subagentId].toSorted());
  expect(findTraces()).toEqual([]);
  expect(getEvents("thread.deleted")).toHaveLength(2);
  expect(session.listThreads().map(({ id }) => id)).toEqual([kept.thread.id]);
  expect(findFiles(first.path(`${STATE}/extensions/recorder`), ["OKAPI"])).toHaveLength(2);
  await expect(session.resumeThread(thread.id)).rejects.toMatchObject({ code: "thread-unknown" });
  await expect(session.deleteThread(thread.id)).rejects.toMatchObject({ code: "thread-unknown" });
});

test("threadDelete fires for each thread while it is readable, and a failure keeps the thread for a retry", async () => {
  const calls = [];
  let isBroken = true;
  const observer = createExtension("observer", ({ storedThreads }) => ({
    threadDelete({ thread }) {
      if (isBroken) throw new Error("the index is offline");
      calls.push([thread.kind, storedThreads.read(thread.id)[0].text]);
    },
  }));
  const { session, run } = createTestHost(DELEGATION, { extensions: [observer] });
  const { thread } = await run("Go.");
  await expect(session.deleteThread(thread.id)).rejects.toThrow(
    '"observer" failed in threadDelete: the index is offline',
  );
  expect(session.listThreads()).toHaveLength(1);
  isBroken = false;
  await session.deleteThread(thread.id);
  expect(calls.toSorted()).toEqual([
    ["main", "Go."],
    ["subagent", "Find ZEBRA."],
  ]);
});

test("a thread that another session has open is refused, as are a subagent's and an ephemeral thread", async () => {
  const owner = createTestHost(DELEGATION);
  const { thread } = await owner.run();
  const { session } = createTestHost([], { fixture: owner.fixture });
  await expect(session.deleteThread(thread.id)).rejects.toMatchObject({
    code: "thread-locked",
    message: expect.stringContaining("open in another session"),
  });
  await expect(session.deleteThread(owner.getEvents("thread.opened")[1].thread.id)).rejects.toMatchObject({
    code: "thread-not-deletable",
    message: expect.stringContaining(thread.id),
  });
  const ephemeral = await session.startThread({ ephemeral: true });
  await expect(session.deleteThread(ephemeral.id)).rejects.toMatchObject({ code: "thread-not-deletable" });
  await expect(session.deleteThread("../..")).rejects.toMatchObject({ code: "thread-unknown" });
  expect(session.readThread(thread.id).events.at(-1)).toMatchObject({ type: "turn.ended" });
});

test("deleting a running thread interrupts it, and its fork stays", async () => {
  const { session, model, run, getEvents } = createTestHost(["One.", waitForever]);
  const { thread } = await run();
  const fork = await session.forkThread(thread.id);
  await thread.send("Again.");
  await expect.poll(() => model.requests).toHaveLength(2);
  await session.deleteThread(thread.id);
  expect(getEvents("turn.ended").at(-1)).toMatchObject({ status: "interrupted" });
  expect(session.listThreads().map(({ id }) => id)).toEqual([fork.id]);
  expect(fork.history().at(-1).text).toBe("One.");
});

test("an objective file from an earlier release is deleted with the last goal that refers to it", async () => {
  const { session, path } = createTestHost([], { extensions: [goal] });
  const threads = [await session.startThread(), await session.startThread()];
  for (const { id } of threads) session.api(goal).set(id, { objective: "Ship it.", status: "paused" });
  const file = path(`${STATE}/extensions/goal/objective-0123.md`);
  writeFileSync(file, "Ship it.");
  const database = new Sqlite(path(`${STATE}/extensions/goal/goal.sqlite`));
  database.prepare("update thread_goals set objective_file = ?").run(file);
  database.close();
  await session.deleteThread(threads[0].id);
  expect(existsSync(file)).toBe(true);
  await session.deleteThread(threads[1].id);
  expect(existsSync(file)).toBe(false);
});

test("thread/delete responds, then notifies thread/deleted for each thread", async () => {
  const app = await startTestServer(DELEGATION);
  const threadId = (await app.call("thread/start", {})).thread.id;
  await app.session.thread(threadId).run("Go.");
  expect(await app.call("thread/delete", { threadId })).toEqual({});
  await expect.poll(() => app.getAllParams("thread/deleted")).toHaveLength(2);
  expect(app.getAllParams("thread/deleted")).toContainEqual({ threadId });
  expect((await app.call("thread/list", {})).data).toEqual([]);
  await expect(app.call("thread/delete", { threadId })).rejects.toThrow(`There is no thread ${threadId}`);
});
