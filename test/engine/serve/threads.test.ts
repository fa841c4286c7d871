import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { manualClock } from "../../../engine/testing/index.ts";
import { createHooksConfig } from "../../support/environment.ts";
import { createBashCall, createDeferred, createPrintCommand, waitForever } from "../../support/host.ts";
import { startProviderServer } from "../../support/providers.ts";
import { startTestServer } from "../../support/serve.ts";

const createWriteCall = (file_path) => ({ tool: "Write", input: { file_path, content: "one\n" } });

test("each response comes before the notifications that its request caused", async () => {
  const app = await startTestServer(["Hello."]);
  await app.runTurn(await app.startThread());
  expect(app.received.map((message) => message.method ?? `answer ${app.getRequestMethod(message)}`)).toEqual([
    ...["answer initialize", "answer thread/start", "thread/started"],
    ...["answer turn/start", "thread/status/changed", "turn/started", "item/started", "item/completed"],
    ...["item/started", "item/agentMessage/delta", "item/completed", "thread/tokenUsage/updated"],
    ...["thread/status/changed", "turn/completed"],
  ]);
});

test("a client that reconnects rebuilds from history the same items that it received live, and continues", async () => {
  const edit = { tool: "Edit", input: { file_path: "a.txt", old_string: "one", new_string: "two" } };
  const read = { tool: "Read", input: { file_path: "a.txt" } };
  const first = await startTestServer([
    { calls: [createWriteCall("a.txt"), edit, read, createBashCall("exit 3")] },
    "Done.",
  ]);
  const threadId = await first.startThread();
  const turn = await first.runTurn(threadId);
  await first.disconnect();
  expect(first.getItems()).toMatchObject([
    { type: "userMessage" },
    { type: "fileChange", status: "completed", changes: [{ path: first.path("a.txt"), kind: { type: "add" } }] },
    { type: "fileChange", changes: [{ diff: "@@ -1,1 +1,1 @@\n-one\n+two\n" }] },
    { type: "dynamicToolCall", namespace: "builtin", tool: "Read", contentItems: [{ text: "two\n" }] },
    { type: "commandExecution", command: "exit 3", status: "failed", exitCode: 3 },
    { type: "agentMessage", text: "Done." },
  ]);

  const second = await startTestServer(["Again."], { fixture: first.fixture });
  expect((await second.call("thread/list")).data).toMatchObject([
    { id: threadId, preview: "Go.", status: { type: "notLoaded" } },
  ]);
  await expect(second.runTurn(threadId)).rejects.toThrow("thread/resume");
  const { thread } = await second.call("thread/resume", { threadId });
  expect(thread.turns).toEqual([{ ...turn, items: first.getItems(), itemsView: "full" }]);
  const started = await second.startTurn(threadId, "More.");
  expect(started).not.toHaveProperty("queued");
  await second.waitForTurnEnd(started.turn);
  expect(second.model.requests[0].text).toContain("Done.");
  expect(second.getAllParams("thread/tokenUsage/updated")[0].tokenUsage.total.totalTokens).toBe(330);
});

test("a fork has the turns up to the one named, and does not modify the source thread", async () => {
  const app = await startTestServer(["One.", "Two.", "Three."]);
  const threadId = await app.startThread();
  const first = await app.runTurn(threadId);
  await app.runTurn(threadId);
  const { thread } = await app.call("thread/fork", { threadId, lastTurnId: first.id });
  expect(thread).toMatchObject({ forkedFromId: threadId, turns: [{ id: first.id }] });
  await app.runTurn(thread.id);
  expect(app.model.requests[2].text).not.toContain("Two.");
  expect(await app.readTurns(threadId)).toHaveLength(2);
  const page = await app.call("thread/list", { limit: 1 });
  const rest = await app.call("thread/list", { cursor: page.nextCursor });
  expect([page.data[0].id, rest.data[0].id, rest.nextCursor]).toEqual([thread.id, threadId, null]);
});

test("only the running turn can be interrupted, and a message sent meanwhile gets the next one", async () => {
  const requested = createDeferred();
  const app = await startTestServer([() => requested.resolve() ?? waitForever(), "Second."]);
  const threadId = await app.startThread();
  const { turn } = await app.startTurn(threadId, "First.");
  await requested;
  expect(await app.startTurn(threadId, "Next.")).toMatchObject({ turn: { id: turn.id }, queued: true });
  await expect(app.call("turn/interrupt", { threadId, turnId: "other" })).rejects.toThrow("not running");
  await app.call("turn/interrupt", { threadId, turnId: turn.id });
  await app.waitForParams("turn/completed", (params) => params.turn.id !== turn.id);
  expect((await app.readTurns(threadId)).map(({ status }) => status)).toEqual(["interrupted", "completed"]);
});

test("text that a broken stream cut off completes empty, so the live view agrees with history", async () => {
  const clock = manualClock();
  const { url } = await startProviderServer([{ text: "Half a thought", cut: "reset" }, { text: "Whole." }]);
  const app = await startTestServer([], { model: "compatible/m", baseUrl: url, clock });
  const threadId = await app.startThread();
  const { turn } = await app.startTurn(threadId, "Go.");
  expect(await app.waitForParams("error")).toMatchObject({ willRetry: true });
  clock.advance(60_000);
  await app.waitForTurnEnd(turn);
  expect(app.getItems().map(({ text }) => text)).toEqual([undefined, "", "Whole."]);
  expect((await app.readTurns(threadId))[0].items).toEqual(app.getItems().filter(({ text }) => text !== ""));
});

test("an ephemeral thread can be read while it is open, and leaves nothing", async () => {
  const app = await startTestServer(["Hello."]);
  const threadId = await app.startThread({ ephemeral: true });
  await app.runTurn(threadId, "", {
    input: [
      { type: "text", text: "Use" },
      { type: "skill", name: "tidy", path: "" },
    ],
  });
  expect((await app.readTurns(threadId))[0].items[0].content[0].text).toBe("Use\n$tidy");
  await app.call("thread/unsubscribe", { threadId });
  await expect(app.readTurns(threadId)).rejects.toThrow("no thread");
});

test("a failed turn reports its error", async () => {
  const app = await startTestServer([{ error: { kind: "auth", message: "Bad key." } }]);
  const error = { message: "Bad key.", codexErrorInfo: "unauthorized" };
  expect(await app.runTurn(await app.startThread())).toMatchObject({ status: "failed", error });
  expect(app.getAllParams("error")).toMatchObject([{ error, willRetry: false }]);
});

test("a read-only thread stays so through a change of mode and a resume, until the client changes sandboxPolicy", async () => {
  const app = await startTestServer(({ index }) => (index % 2 ? "Done." : createWriteCall(`${index / 2}.txt`)));
  const threadId = await app.startThread({ sandbox: "read-only" });
  await app.runTurn(threadId, "Go.", { collaborationMode: { mode: "default" } });
  await app.call("thread/unsubscribe", { threadId });
  expect((await app.call("thread/resume", { threadId })).sandbox.type).toBe("readOnly");
  await app.runTurn(threadId);
  await app.runTurn(threadId, "Go.", { sandboxPolicy: { type: "workspaceWrite" } });
  expect([0, 1, 2].map((name) => existsSync(app.path(`${name}.txt`)))).toEqual([false, false, true]);
});

test("a turn/start that is refused leaves the thread read-only", async () => {
  const app = await startTestServer([createWriteCall("made"), "Done."]);
  const threadId = await app.startThread({ sandbox: "read-only" });
  await expect(app.startTurn(threadId, " ", { sandboxPolicy: { type: "workspaceWrite" } })).rejects.toThrow("empty");
  await app.runTurn(threadId);
  expect(app.getToolCalls()).toMatchObject([{ outcome: "denied" }]);
});

test("the client's instructions join the system prompt, and it can have history compacted", async () => {
  const app = await startTestServer(["Oui.", "A summary."]);
  const threadId = await app.startThread({ developerInstructions: "Answer in French." });
  await app.call("thread/resume", { threadId, developerInstructions: "Answer in French." });
  await app.runTurn(threadId);
  expect(app.model.requests[0].system).toContain("Answer in French.");
  await app.call("thread/compact/start", { threadId });
  await app.waitForParams("item/completed", ({ item }) => item.type === "contextCompaction");
});

test("each run of a hook starts and completes, with its own reason", async () => {
  const app = await startTestServer([createBashCall("true"), "Oh."], {
    hooks: { PreToolUse: ["echo No. >&2; exit 2", "true", "exit 1"] },
  });
  await app.runTurn(await app.startThread());
  const runs = app.getAllParams("hook/completed").map(({ run }) => run);
  expect(runs.map(({ id }) => id)).toEqual(app.getAllParams("hook/started").map(({ run }) => run.id));
  expect(runs).toMatchObject([
    { eventName: "preToolUse", status: "blocked", entries: [{ kind: "feedback", text: "No." }] },
    { status: "completed", entries: [], sourcePath: app.path("~/hooks/hooks.json") },
    { status: "failed", entries: [{ kind: "error" }] },
  ]);
  expect(app.getItems()[1]).toMatchObject({ type: "commandExecution", status: "declined", outcome: "blocked" });
});

test("a hook that an interrupt kills still completes", async () => {
  const app = await startTestServer([], { hooks: { UserPromptSubmit: "sleep 600" } });
  const threadId = await app.startThread();
  const { turn } = await app.startTurn(threadId, "Go.");
  await app.waitForParams("hook/started");
  await app.call("turn/interrupt", { threadId, turnId: turn.id });
  await app.waitForTurnEnd(turn);
  expect(app.getAllParams("hook/completed")).toMatchObject([{ run: { status: "failed" } }]);
});

test("a prompt that a hook refuses ends its turn with the reason", async () => {
  const app = await startTestServer([], {
    hooks: { UserPromptSubmit: createPrintCommand({ decision: "block", reason: "Not now." }) },
  });
  expect(await app.runTurn(await app.startThread())).toMatchObject({
    outcome: "blocked",
    reason: "Not now.",
    items: [],
  });
});

test("hooks/list shows trust status and config errors, and a hook that is skipped is a warning", async () => {
  const app = await startTestServer(["Hello."]);
  app.fixture.write({
    ".gemini/settings.json": createHooksConfig("BeforeAgent", { command: "exit 2", timeout: 1500 }),
    ".claude/settings.json": createHooksConfig("Notification", "true"),
    ".codex/hooks.json": "{",
  });
  const threadId = await app.startThread();
  const { data } = await app.call("hooks/list", {});
  expect(data).toMatchObject([
    {
      cwd: app.project,
      hooks: [{ eventName: "userPromptSubmit", trustStatus: "untrusted", source: "project", timeoutSec: 2 }],
      warnings: [expect.stringContaining("does not fire Notification")],
      errors: [{ path: app.path(".codex/hooks.json") }],
    },
  ]);
  expect((await app.call("hooks/list", { threadId })).data).toEqual(data);
  await app.runTurn(threadId);
  expect(JSON.stringify(app.getAllParams("warning"))).toContain(`hookcell trust ${data[0].hooks[0].key}`);
});

test("closing lets a running turn finish and refuses new requests, and a second close interrupts it", async () => {
  const reply = createDeferred();
  const app = await startTestServer(({ text }) => (text.includes("Slow.") ? waitForever() : reply));
  const quick = await app.startTurn(await app.startThread(), "Quick.");
  const slow = await app.startTurn(await app.startThread(), "Slow.");
  app.serving.close();
  await expect(app.startThread()).rejects.toMatchObject({ data: { code: "draining" } });
  reply.resolve("Done.");
  expect((await app.waitForTurnEnd(quick.turn)).status).toBe("completed");
  app.serving.close({ graceMs: 0 });
  await app.serving.closed;
  expect(await app.waitForTurnEnd(slow.turn)).toMatchObject({ status: "interrupted", reason: "shutdown" });
  expect(app.getAllParams("thread/closed")).toHaveLength(2);
});
