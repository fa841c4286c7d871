import { existsSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { expect, test, vi } from "vitest";
import { manualClock } from "../../../engine/testing/index.ts";
import { board } from "../../../extensions/board/index.ts";
import { createDeferred, createExtension, createPrintCommand, createTestHost } from "../../support/host.ts";
import { createAgentCalls, scriptAgents } from "../../support/subagents.ts";

const STORAGE_PATH = "~/.local/state/hookcell/extensions/board";

const starter = createExtension("starter", ({ threads }) => ({ api: threads }));
const createCall = (name, input = {}) => ({ tool: `board_${name}`, input });
const createPost = (text, input = { channel: "work" }) => createCall("post", { text, ...input });
const parseLines = (text) => text.split("\n").map((line) => JSON.parse(line));
const waitUntil = (condition) => vi.waitUntil(condition, { timeout: 30_000, interval: 5 });

function createBoardHost(script, { settings, ...options } = {}) {
  const clock = manualClock();
  const host = createTestHost(script, {
    clock,
    extensions: [board, starter],
    settings: { board: { enabled: true, ...settings } },
    ...options,
  });
  const listItems = (name) => {
    const { thread } = host.getEvents("thread.opened").find(({ thread }) => (thread.name ?? "main") === name);
    return host.getEvents("item.completed").flatMap(({ threadId, item }) => (threadId === thread.id ? item : []));
  };
  return {
    ...host,
    clock,
    listResults: (name = "main") =>
      listItems(name).flatMap(({ type, errorCode, output }) => (type === "tool" ? (errorCode ?? output) : [])),
    listNotices: (name = "main") => listItems(name).flatMap(({ key, text }) => (key === "notices" ? text : [])),
  };
}

test("overlapping subagents exchange posts under the names that the host gives them", async () => {
  const host = createBoardHost(
    scriptAgents({
      main: [createAgentCalls("a", "b"), createCall("search", { topic: 1 }), "Done."],
      a: [
        () =>
          waitUntil(() => host.clock.timers.length === 1).then(() =>
            createPost("Port?", { channel: "work", notify: ["b"] }),
          ),
        createCall("wait"),
        "Thanks.",
      ],
      b: [
        createCall("wait"),
        createPost("Forged.", { topic: 1, author: "main" }),
        createPost("8080", { topic: 1 }),
        "Sent.",
      ],
    }),
  );
  const { thread } = await host.run("main");
  const posts = [
    { id: 1, channel: "work", topic: 1, author: "a", text: "Port?" },
    { id: 2, channel: "work", topic: 1, author: "b", text: "8080" },
  ];
  expect(host.listResults("b").slice(0, 2)).toEqual([JSON.stringify(posts[0]), "bad-input"]);
  expect(parseLines(host.listResults().at(-1))).toEqual(posts);
  expect(host.model.requests.findLast(({ text }) => text.startsWith("b")).text).toMatch(/You are "b".*are: main, a\./s);
  expect(host.getEvents("extension")).toMatchObject([
    { threadId: thread.id, name: "post", data: { id: 1, author: "a", notified: ["b"] } },
    { threadId: thread.id, name: "post", data: { id: 2, author: "b", notified: ["a"] } },
  ]);
  expect(await thread.command("/board")).toBe(
    "Post 1 by a in work: Port?\nPost 2 by b in work, in reply to topic 1: 8080",
  );
});

test("posting subscribes the author unless it opted out, and a queued subagent gets its notice", async () => {
  const mainCalls = [
    createCall("subscribe", { channel: "noise", subscribed: false }),
    createPost("Plan."),
    createPost("Noise.", { channel: "noise" }),
    ...createAgentCalls("a", "b").calls,
  ];
  const posts = [
    createPost("Secret reply.", { topic: 1, notify: ["b"] }),
    createPost("Topic."),
    createPost("Unheard.", { channel: "noise" }),
    createPost("Unheard reply.", { topic: 4 }),
  ];
  const host = createBoardHost(
    scriptAgents({
      main: [{ calls: mainCalls }, createCall("channels"), "Done."],
      a: [() => waitUntil(() => host.getEvents("tool.started").length === 5).then(() => ({ calls: posts })), "A."],
      b: [createPost("Late.", { topic: 4, notify: ["a"] }), "B."],
    }),
    { limits: { concurrentSubagents: 1 } },
  );
  await host.run("main");
  expect(host.listNotices().map((text) => text.match(/Post \d+/g))).toEqual([["Post 3", "Post 4"]]);
  expect(host.listNotices("b")).toEqual([expect.stringMatching(/\nPost 3 by a in work, in reply to topic 1$/)]);
  expect(JSON.parse(host.listResults("b")[0]).notified).toEqual([]);
  expect(parseLines(host.listResults().at(-1))).toEqual([
    { channel: "work", post_count: 5, latest_id: 7 },
    { channel: "noise", post_count: 2, latest_id: 5 },
  ]);
});

test("a notice starts no turn, and it survives a resume and a compaction; a fork has a new board", async () => {
  const first = createBoardHost([createPost("Found it.", { channel: "work", notify: ["main"] }), "Done."]);
  const thread = await first.session.startThread();
  await first.session.api(starter).runSubagent(thread.id, { prompt: "Look.", kind: "review" });
  await thread.settled();
  expect([thread.history(), first.model.requests.length]).toEqual([[], 2]);
  await thread.close();

  const read = createCall("read", { id: 1 });
  const host = createBoardHost(["Seen.", "Summary.", read, "Done.", read, "Done."], { fixture: first.fixture });
  const resumed = await host.session.resumeThread(thread.id);
  await resumed.run("News?");
  await resumed.compact();
  await resumed.run("Read it.");
  expect(host.listNotices()).toEqual([expect.stringContaining("Post 1 by agent-1")]);
  expect(host.model.requests[2].text).toContain(`message board ${thread.id}`);
  const fork = await host.session.forkThread(thread.id);
  await fork.run("Again.");
  expect(host.model.requests[4].text).toContain(`message board ${fork.id}`);
  expect(host.getToolCalls()).toMatchObject([
    { output: "Post 1 by agent-1 in work:\nFound it." },
    { errorCode: "board-not-found" },
  ]);
});

test("board_wait returns on a timeout and when another subagent ends, and an interrupt cancels it", async () => {
  const reply = createDeferred();
  const wait = createCall("wait", { timeout_seconds: 5 });
  const host = createBoardHost(
    scriptAgents({ main: [createAgentCalls("a", "b")], a: [wait, wait, wait], b: [() => reply] }),
  );
  const thread = await host.session.startThread();
  await thread.send("main");
  const waitForCall = (count) =>
    waitUntil(() => host.clock.timers.length === 1 && host.listResults("a").length === count);
  await waitForCall(0);
  host.clock.advance(5000);
  await waitForCall(1);
  reply.resolve("B.");
  await waitForCall(2);
  await thread.interrupt();
  expect(host.listResults("a")).toEqual([
    "No post within 5 s.",
    "b has ended.",
    expect.stringContaining("interrupted"),
  ]);
  expect(host.clock.timers).toEqual([]);
});

test("a search filters and pages, and bad requests are typed errors that post nothing", async () => {
  const posts = Array.from({ length: 21 }, (_, index) => createPost(`Été ${index + 1}`));
  const badCalls = [
    createPost("x", {}),
    createPost("x", { channel: "other", topic: 1 }),
    createPost("x", { channel: "a b" }),
    createPost("x", { topic: 99 }),
    createPost("x", { topic: 1, notify: ["nobody"] }),
    createPost("é".repeat(4097)),
  ];
  const longText = `"\n${"x".repeat(8190)}`;
  const lastCalls = [
    createPost(longText, { channel: "long" }),
    createPost("x"),
    createCall("search", { query: "ÉTÉ" }),
    createCall("search", { channel: "work", author: "main", after_id: 20 }),
    createCall("search", { author: "other" }),
    createCall("search", { channel: "long" }),
    createCall("read", { id: 22 }),
  ];
  const host = createBoardHost([{ calls: [...posts, ...badCalls, ...lastCalls] }, "Done."], {
    settings: { max_posts: 22 },
  });
  await host.run();
  const results = host.listResults().slice(21);
  expect(results.splice(0, 6).join(" ")).toBe(
    "board-invalid board-invalid bad-input board-not-found board-not-found board-limit",
  );
  const [, overLimit, firstPage, lastPage, none, preview, full] = results;
  expect([overLimit, none]).toEqual(["board-limit", "No post matches."]);
  expect(firstPage.split("\n").slice(20)).toEqual(["[1 more follow: use board_search with after_id 20.]"]);
  expect(parseLines(lastPage)).toMatchObject([{ text: "Été 21" }]);
  expect(parseLines(preview)).toMatchObject([{ id: 22, preview: longText.slice(0, 300) }]);
  expect(full).toBe(`Post 22 by main in long:\n${longText}`);
});

test("hooks block a post and withhold a read", async () => {
  const block = createPrintCommand({ decision: "block", reason: "Private." });
  const calls = [createPost("SECRET"), createPost("Classified."), createCall("read", { id: 1 })];
  const host = createBoardHost([{ calls }, "Done."], {
    hooks: { PreToolUse: "! grep -q SECRET || exit 2", PostToolUse: `if grep -q board_read; then ${block}; fi` },
  });
  const { thread } = await host.run();
  expect(host.listResults()).toEqual(["hook-refused", expect.any(String), expect.not.stringContaining("Classified.")]);
  expect(await thread.command("/board")).toBe("Post 1 by main in work: Classified.");
});

test("deleting a thread deletes its board and no other, even in a session without the extension", async () => {
  const script = [createAgentCalls("a"), createPost("x", { channel: "work", notify: ["main"] }), "A.", "Done."];
  const host = createBoardHost([...script, ...script]);
  const [deleted, kept] = [await host.run(), await host.run()];
  await host.session.close();
  await createTestHost([], { fixture: host.fixture }).session.deleteThread(deleted.thread.id);
  const database = new Sqlite(host.path(`${STORAGE_PATH}/board.sqlite`));
  const query = ["posts", "subscriptions", "notices"].map((table) => `select thread_id from ${table}`).join(" union ");
  expect(database.prepare(query).pluck().all()).toEqual([kept.thread.id]);
  database.close();
});

test("a corrupt database is a typed error and one warning, and the turn completes", async () => {
  const host = createBoardHost([createPost("x"), "Done."]);
  host.write({ [`${STORAGE_PATH}/board.sqlite`]: "Not a database. ".repeat(100) });
  expect([(await host.run()).status, host.listResults()]).toEqual(["completed", ["board-unavailable"]]);
  expect(host.getWarnings()).toEqual([expect.stringContaining("The board is unavailable")]);
});

test("an ephemeral thread's board is not written to disk, and a disabled board has no tools", async () => {
  const host = createBoardHost([createPost("x"), "Done.", "Done."]);
  const { thread } = await host.run("Go.", { ephemeral: true });
  expect([await thread.command("/board"), existsSync(host.path(STORAGE_PATH))]).toEqual([
    "Post 1 by main in work: x",
    false,
  ]);
  host.session.configure("board", { enabled: false });
  await thread.run("Again.");
  expect(host.model.requests[2].tools.filter((name) => name.startsWith("board"))).toEqual([]);
});
