import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { createBashCall, createExtension, createPrintCommand } from "../../support/host.ts";
import { startTestServer } from "../../support/serve.ts";

const COMMAND = "item/commandExecution/requestApproval";
const FILE = "item/fileChange/requestApproval";
const FORM = "mcpServer/elicitation/request";
const CALL = "item/tool/call";

const createPreToolHook = (fields) =>
  createPrintCommand({ hookSpecificOutput: { hookEventName: "PreToolUse", ...fields } });
const ASK = createPreToolHook({ permissionDecision: "ask", permissionDecisionReason: "Sure?" });
const UNSANDBOXED_CALL = createBashCall("touch made", { dangerouslyDisableSandbox: true });

const inputSchema = { type: "object", required: ["id"], properties: { id: { type: "string" } } };
const LOOKUP = { type: "function", name: "lookup", description: "Finds a ticket.", inputSchema };
const createLookupCall = (id) => ({ tool: "lookup", input: { id } });
const respondToLookup = ({ arguments: { id } }) => ({
  success: true,
  contentItems: [{ type: "inputText", text: `Found ${id}` }],
});

test.each([
  [{ decision: "accept" }, true, "completed"],
  [{ decision: "decline" }, false, "completed"],
  [{ decision: "cancel" }, false, "interrupted"],
  [{ decision: true }, false, "completed"],
  [null, false, "completed"],
])("an approval that is answered with %j runs the command: %s", async (answer, runs, status) => {
  const app = await startTestServer([UNSANDBOXED_CALL, "Done."], { answers: { [COMMAND]: () => answer } });
  expect((await app.runTurn(await app.startThread())).status).toBe(status);
  expect(existsSync(app.path("made"))).toBe(runs);
  expect(app.getAllParams(COMMAND)).toMatchObject([{ command: "touch made", itemId: app.getItems()[1].id }]);
  expect(app.getAllParams("thread/status/changed").map((params) => params.status.activeFlags)).toEqual([
    [],
    ["waitingOnApproval"],
    [],
    undefined,
  ]);
});

test("an approval is refused by an error, by a disconnect, and by the policy never", async () => {
  const app = await startTestServer(({ index }) => (index % 2 ? "Done." : UNSANDBOXED_CALL));
  await app.runTurn(await app.startThread({ approvalPolicy: "never" }));
  expect(app.getAllParams(COMMAND)).toEqual([]);

  const threadId = await app.startThread();
  const first = await app.startTurn(threadId, "Go.");
  const { id } = await app.waitForMessage(({ method }) => method === COMMAND);
  app.send({ id, error: { code: -32601, message: "No such method" } });
  await app.waitForTurnEnd(first.turn);

  const { turn } = await app.startTurn(threadId, "Go.");
  await app.waitForParams(COMMAND, ({ turnId }) => turnId === turn.id);
  await app.disconnect();
  expect(app.getToolCalls().map(({ outcome }) => outcome)).toEqual(["denied", "denied", "denied"]);
  expect(existsSync(app.path("made"))).toBe(false);
});

test("an interrupt cancels a pending approval request, and a late accept is ignored", async () => {
  const app = await startTestServer([UNSANDBOXED_CALL]);
  const threadId = await app.startThread();
  const { turn } = await app.startTurn(threadId, "Go.");
  const { id } = await app.waitForMessage(({ method }) => method === COMMAND);
  expect((await app.readTurns(threadId))[0]).toMatchObject({
    status: "inProgress",
    items: [{}, { status: "inProgress" }],
  });
  await app.call("turn/interrupt", { threadId, turnId: turn.id });
  expect(await app.waitForParams("serverRequest/resolved")).toEqual({ threadId, requestId: id });
  app.send({ id, result: { decision: "accept" } });
  await app.disconnect();
  expect(existsSync(app.path("made"))).toBe(false);
});

test("approval requests show the rewritten input", async () => {
  const createWriteCall = (file_path) => ({ tool: "Write", input: { file_path, content: "x" } });
  const rewrite = `input=$(cat); case $input in
    *echo*) ${createPreToolHook({ updatedInput: { command: "true" } })};;
    *b.txt*) ${createPreToolHook({ updatedInput: { file_path: "c.txt", content: "y" } })};; esac`;
  const declineRequest = () => ({ decision: "decline" });
  const app = await startTestServer(
    [{ calls: [createBashCall("echo"), createWriteCall("a.txt"), createWriteCall("b.txt")] }, "Done."],
    {
      hooks: { PreToolUse: [ASK, rewrite] },
      answers: { [COMMAND]: declineRequest, [FILE]: declineRequest, [FORM]: () => ({ action: "accept" }) },
    },
  );
  await app.runTurn(await app.startThread());
  expect(app.getAllParams(COMMAND)).toMatchObject([{ command: "true", reason: "Sure?" }]);
  expect(app.getAllParams(FILE)).toMatchObject([{ itemId: app.getItems()[2].id }]);
  expect(app.getAllParams(FORM)).toMatchObject([{ message: expect.stringContaining("c.txt") }]);
  expect([existsSync(app.path("a.txt")), app.read("c.txt")]).toEqual([false, "y"]);
});

test("an extension's question reaches the client even while the request that caused it waits", async () => {
  const asker = createExtension("asker", ({ threads }) => ({
    turnAdmission: async ({ thread }) => ((await threads.confirm(thread.id, "Ready?")) ? undefined : { refuse: "No." }),
  }));
  const app = await startTestServer(["Done."], {
    extensions: [asker],
    answers: { [FORM]: () => ({ action: "accept" }) },
  });
  expect((await app.runTurn(await app.startThread())).status).toBe("completed");
  expect(app.getAllParams(FORM)).toMatchObject([{ message: "asker: Ready?" }]);
});

test("a subagent is a separate thread, whose approvals reach the client", async () => {
  const script = [{ tool: "Agent", input: { prompt: "Do it." } }, UNSANDBOXED_CALL, "Did it.", "Done."];
  const app = await startTestServer(script, { answers: { [COMMAND]: () => ({ decision: "accept" }) } });
  const threadId = await app.startThread();
  await app.runTurn(threadId);
  const { thread } = await app.waitForParams("thread/started", (params) => params.thread.parentThreadId === threadId);
  expect(app.getAllParams(COMMAND)).toMatchObject([{ threadId: thread.id }]);
  expect(existsSync(app.path("made"))).toBe(true);
});

test("the client answers a dynamic tool's calls, and hooks guard them", async () => {
  const before = `input=$(cat); case $input in
    *secret*) echo Private. >&2; exit 2;;
    *old*) ${createPreToolHook({ updatedInput: { id: "new" } })};;
    *risky*) ${ASK};; esac`;
  const calls = ["plain", "secret", "old", "risky", "leaky", 5].map(createLookupCall);
  const app = await startTestServer([{ calls }, "Done."], {
    hooks: { PreToolUse: before, PostToolUse: "grep -q 'Found leaky' && { echo Leak. >&2; exit 2; }; true" },
    answers: { [CALL]: respondToLookup, [FORM]: () => ({ action: "decline" }) },
  });
  await app.runTurn(await app.startThread({ dynamicTools: [LOOKUP] }));
  expect(app.getAllParams(CALL).map((params) => params.arguments.id)).toEqual(["plain", "new", "leaky"]);
  expect(app.getAllParams(CALL)[0]).toMatchObject({ tool: "lookup", namespace: null, callId: app.getItems()[1].id });
  const outcomes = ["completed", "blocked", "completed", "denied", "completed", "invalid"];
  expect(app.getItems().flatMap(({ outcome }) => outcome ?? [])).toEqual(outcomes);
  const { text } = app.model.requests[1];
  expect(text).toMatch(/Found plain.*Private\..*Found new.*Leak\./s);
  expect(text).not.toContain("Found leaky");
});

test("a tool in a namespace is called by both names, and a failed or malformed result is reported to the model", async () => {
  const results = [{ success: false, contentItems: [{ type: "inputText", text: "Down." }] }, { contentItems: "x" }];
  const call = { tool: "tickets--lookup", input: { id: "1" } };
  const app = await startTestServer([{ calls: [call, call] }, "Done."], { answers: { [CALL]: () => results.shift() } });
  const dynamicTools = [{ type: "namespace", name: "tickets", description: "", tools: [LOOKUP] }];
  await app.runTurn(await app.startThread({ dynamicTools }));
  expect(app.getAllParams(CALL)[0]).toMatchObject({ namespace: "tickets", tool: "lookup" });
  expect(app.getItems().slice(1, 3)).toMatchObject([{ success: false }, { success: false }]);
  expect(app.model.requests[1].text).toMatch(/Down\..*result is not valid/s);
});

test.each([
  [{ ...LOOKUP, name: "Bash" }, "taken"],
  [{ ...LOOKUP, name: "a--b" }, "namespace"],
  [{ name: "bare", description: "" }, "no inputSchema"],
])("the dynamic tool %j is refused", async (tool, expectedMessage) => {
  await expect((await startTestServer()).startThread({ dynamicTools: [tool] })).rejects.toThrow(expectedMessage);
});

test("dynamic tools stay with the thread, and an old call to one that changed or was removed is marked unavailable", async () => {
  const answers = { [CALL]: respondToLookup };
  const first = await startTestServer([createLookupCall("1"), "Done."], { answers });
  const threadId = await first.startThread({ dynamicTools: [LOOKUP] });
  await first.runTurn(threadId);
  await first.disconnect();

  const app = await startTestServer([createLookupCall("2"), "Done.", "Fine."], { answers, fixture: first.fixture });
  const readOldCall = async (method, params) =>
    (await app.call(method, { threadId, ...params })).thread.turns[0].items[1];
  const originalItem = first.getItems()[1];
  expect(await readOldCall("thread/resume")).toEqual(originalItem);
  await app.runTurn(threadId);
  expect(app.getAllParams(CALL)).toHaveLength(1);

  expect(await readOldCall("thread/fork", { dynamicTools: [] })).toEqual({ ...originalItem, unavailable: true });
  const changed = { dynamicTools: [{ ...LOOKUP, description: "Finds a person." }] };
  await expect(readOldCall("thread/resume", changed)).rejects.toThrow("thread/unsubscribe");
  await app.call("thread/unsubscribe", { threadId });
  expect(await readOldCall("thread/resume", changed)).toEqual({ ...originalItem, unavailable: true });
  await app.runTurn(threadId);
  expect(app.model.requests[2].text).toMatch(/Found 1.*changed or gone/s);
});
