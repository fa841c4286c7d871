import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { expect, test } from "vitest";
import { viewOf } from "../../../engine/host/index.ts";
import { queue } from "../../../extensions/queue/index.ts";
import {
  createBashCall,
  createDeferred,
  createExtension,
  createPrintCommand,
  createTestHost,
  createTool,
  waitForever,
} from "../../support/host.ts";

test("a resumed thread in another session sends the same prompt as the original", async () => {
  const first = createTestHost([
    { text: "Two calls.", calls: [createBashCall("echo a"), { tool: "nothing" }] },
    "One.",
    "Two.",
  ]);
  const { thread } = await first.run();
  const fork = await first.session.forkThread(thread.id);
  await thread.run("Next.");
  await first.session.close();
  const second = createTestHost(["Two."], { fixture: first.fixture });
  await (await second.session.resumeThread(fork.id)).run("Next.");
  expect(second.model.requests[0].options.prompt).toEqual(first.model.requests[2].options.prompt);
  expect(second.model.requests[0].messages.map(({ role }) => role)).toEqual([
    "user",
    "assistant",
    "tool",
    "assistant",
    "user",
  ]);
  expect(second.session.listThreads().map(({ id }) => id)).toEqual([fork.id, thread.id]);
});

test("a fork copies only finished turns, and starts idle", async () => {
  const host = createTestHost(["One.", waitForever]);
  const { thread } = await host.run("First.");
  await thread.send("Unfinished.");
  const fork = await host.session.forkThread(thread.id);
  expect(fork.history().map(({ text }) => text)).toEqual(["First.", "One."]);
  expect(fork.turn).toBeNull();
});

test("only one session can open a thread at a time", async () => {
  const first = createTestHost(["One."]);
  const second = createTestHost([], { fixture: first.fixture });
  const { thread } = await first.run();
  for (const { session } of [first, second]) {
    await expect(session.resumeThread(thread.id)).rejects.toMatchObject({ code: "thread-locked" });
  }
  await thread.close();
  expect((await second.session.resumeThread(thread.id)).history()).toHaveLength(2);
  await expect(second.session.resumeThread("../x")).rejects.toMatchObject({ code: "thread-unknown" });
});

test("of two messages at once, without a queue, the second is refused", async () => {
  const thread = await createTestHost([waitForever]).session.startThread();
  const [first, second] = await Promise.allSettled([thread.send("One."), thread.send("Two.")]);
  expect([first.status, second.reason.code]).toEqual(["fulfilled", "thread-busy"]);
});

test("an ephemeral thread stores nothing, nor do its subagents or its queue", async () => {
  const host = createTestHost([{ tool: "Agent", input: { prompt: "PRIVATE" } }, "PRIVATE", "PRIVATE", "PRIVATE"], {
    extensions: [queue],
    hooks: { Stop: "true" },
  });
  const thread = await host.session.startThread({ ephemeral: true });
  await Promise.all([thread.run("PRIVATE"), thread.run("PRIVATE")]);
  await host.session.close();
  const files = readdirSync(host.path("~/.local"), { recursive: true, withFileTypes: true }).filter((entry) =>
    entry.isFile(),
  );
  expect(files.filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes("PRIVATE"))).toEqual([]);
  expect(host.model.requests).toHaveLength(4);
});

test("a replay of the log rebuilds the view that the live events built", async () => {
  const host = createTestHost(
    [
      { text: "Hm.", calls: [createBashCall("true"), { tool: "nothing" }] },
      "One.",
      { error: { kind: "auth", message: "No." } },
    ],
    {
      hooks: { PreToolUse: createPrintCommand({ systemMessage: "Seen." }) },
    },
  );
  const { thread } = await host.run();
  await thread.run("Again.");
  const view = viewOf(host.events);
  expect(view).toMatchObject([
    { messages: ["Seen."], usage: { input: 200 }, running: [] },
    { end: { status: "failed" } },
  ]);
  expect(viewOf(host.session.readThread(thread.id).events)).toEqual(view);
});

test("every listener sees events in the same order, even when one causes more", async () => {
  const echo = createExtension("echo", ({ events }) => ({ api: events }));
  const host = createTestHost(["Done."], { extensions: [echo] });
  const receivedEvents = [];
  host.session.subscribe(({ type }) => type === "turn.started" && host.session.api(echo).emit("echo"));
  host.session.subscribe((event) => receivedEvents.push(event));
  await host.run();
  expect(receivedEvents).toEqual(host.events);
});

test("a full window is compacted mid-turn, and the turn's message and context are sent again", async () => {
  const triggers = [];
  const notes = createExtension("notes", {
    turnContext: () => "TURN",
    turnInput: ({ message }) => `SKILL for ${message.text}`,
    worldState: () => ({ goal: "WORLD" }),
    compaction: ({ trigger }) => triggers.push(trigger),
  });
  const script = ["Old answer.", { tool: "nothing", usage: { input: 900 } }, "SUMMARY", "Done."];
  const host = createTestHost(script, { extensions: [notes], limits: { contextWindow: 1000 } });
  const { thread } = await host.run("Old task.");
  await thread.run("New task.");
  expect(host.model.requests[2]).toMatchObject({ tools: [], text: expect.stringContaining("Old answer.") });
  const after = host.model.requests[3];
  expect(after.text).toMatch(/SUMMARY.*New task\..*SKILL for New task\..*TURN.*WORLD/s);
  expect(after.text).not.toContain("Old");
  expect([triggers, thread.history()[0].text]).toEqual([["auto"], "Old task."]);
});

test("a long history is compacted even if the server counts too few tokens", async () => {
  const host = createTestHost([{ text: "word ".repeat(1000), usage: { input: 1 } }, "SUMMARY", "Done."], {
    limits: { contextWindow: 1000 },
  });
  await (await host.run()).thread.run("Next.");
  expect(host.model.requests[2].text).toMatch(/SUMMARY.*Next\./s);
});

test("a summary that fails leaves history as it was, and one that overflows is retried with a shorter input", async () => {
  const overflow = { error: { kind: "context-overflow", message: "Too long." } };
  const host = createTestHost(["word ".repeat(2000), "", overflow, "SUMMARY"]);
  const { thread } = await host.run();
  expect((await thread.compact()).status).toBe("failed");
  expect(thread.history().map(({ type }) => type)).toEqual(["user", "assistant"]);
  expect((await thread.compact()).status).toBe("completed");
  expect(host.model.requests[3].text.length).toBeLessThan(host.model.requests[2].text.length * 0.75);
});

test("an overflow that compaction does not resolve fails the turn", async () => {
  const overflow = { error: { kind: "context-overflow", message: "Too long." } };
  expect((await createTestHost([overflow, "SUMMARY", overflow]).run()).error.kind).toBe("context-overflow");
});

test("closing lets a running turn finish, and starts no other", async () => {
  const reply = createDeferred();
  const eager = createExtension("eager", ({ threads }) => ({
    threadIdle: ({ thread, cause }) => cause === "completed" && threads.startIfIdle(thread.id, { context: "More." }),
  }));
  const host = createTestHost([() => reply], { extensions: [eager] });
  const thread = await host.session.startThread();
  await thread.send("Go.");
  const closed = host.session.close({ graceMs: 60_000 });
  await expect(thread.send("Late.")).rejects.toThrow("closing");
  reply.resolve("Done.");
  await closed;
  expect(host.getEvents("turn.ended").map(({ status }) => status)).toEqual(["completed"]);
  expect(host.events.at(-1).type).toBe("thread.closed");
});

test("closing interrupts a turn that exceeds graceMs, even one that waits for approval", async () => {
  const requested = createDeferred();
  const extensions = [
    createExtension("x", { tools: () => [createTool("risky", () => "ran", { approval: () => "Risky." })] }),
  ];
  const host = createTestHost([{ tool: "risky" }], { extensions, approve: () => requested.resolve() ?? waitForever() });
  await (await host.session.startThread()).send("Go.");
  await requested;
  await host.session.close({ graceMs: 10 });
  expect(host.getEvents("turn.ended")).toMatchObject([{ status: "interrupted", reason: "shutdown" }]);
  expect([host.getToolCalls()[0].outcome, host.getEvents("approval.resolved")[0].approved]).toEqual([
    "cancelled",
    false,
  ]);
});

test("when the log cannot be written, the turn fails once and says what was not saved", async () => {
  const breakLog = () => {
    const database = new Sqlite(host.path("~/.local/state/hookcell/threads.sqlite"));
    database.exec("create trigger full before insert on events begin select raise(fail, 'no room'); end").close();
    return createBashCall("touch made");
  };
  const host = createTestHost([breakLog]);
  expect((await host.run()).error).toMatchObject({ kind: "host", message: "no room" });
  expect([host.getEvents("tool.started"), host.getEvents("turn.ended").length]).toEqual([[], 1]);
  expect(host.getWarnings()).toContain("Not saved: no room");
});
