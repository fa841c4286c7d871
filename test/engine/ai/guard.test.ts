import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { experimental_toolCaller, generateText, isStepCount, streamText, ToolLoopAgent, tool, toolSearch } from "ai";
import { execa } from "execa";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { guardTools } from "../../../engine/ai/index.ts";
import { scriptedModel } from "../../../engine/testing/index.ts";
import { openHooks } from "../../../hooks/runtime/index.ts";
import { createHooksConfig, createTestEnvironment, ROOT } from "../../support/environment.ts";
import { createPrintCommand } from "../../support/host.ts";

const createPreToolHook = (fields) =>
  createPrintCommand({ hookSpecificOutput: { hookEventName: "PreToolUse", ...fields } });
const createPostToolHook = (fields) =>
  createPrintCommand({ hookSpecificOutput: { hookEventName: "PostToolUse", ...fields } });
const ASK = createPreToolHook({ permissionDecision: "ask", permissionDecisionReason: "Sure?" });
const STOP = createPrintCommand({ continue: false, stopReason: "Enough." });
const createPayCall = (to = "ann") => ({ tool: "pay", input: { to } });

async function collectStream(options) {
  const result = streamText(options);
  const parts = [];
  for await (const part of result.stream) parts.push(part);
  return { parts, steps: await result.steps, responseMessages: await result.responseMessages };
}

function createGuardFixture(hooks, { toolOptions = {}, ...options } = {}) {
  const fixture = createTestEnvironment();
  const groups = Object.entries(hooks).map(([event, handlers]) => createHooksConfig(event, handlers).hooks);
  fixture.write({ "~/hooks/hooks.json": { hooks: Object.assign({}, ...groups) } });
  const paid = [];
  const messages = [];
  const execute = ({ to }) => {
    paid.push(to);
    return { paid: to };
  };
  const guard = guardTools(
    { pay: tool({ inputSchema: z.object({ to: z.string() }), execute, ...toolOptions }) },
    {
      cwd: fixture.project,
      env: fixture.env,
      configs: [fixture.path("~/hooks/hooks.json")],
      warm: false,
      onMessage: (message) => messages.push(message),
      ...options,
    },
  );
  onTestFinished(() => guard.close({ cancel: true }));
  return { ...fixture, guard, paid, messages };
}

describe.each([
  ["generateText", generateText],
  ["streamText", collectStream],
])("under %s", (_, loop) => {
  async function runLoop({ guard }, script, options = {}) {
    const model = scriptedModel(script);
    const messages = [{ role: "user", content: "Go." }];
    const result = await loop({
      model,
      messages,
      tools: guard.tools,
      stopWhen: [guard.stopped, isStepCount(9)],
      ...options,
    });
    const { steps, responseMessages } = result;
    const parts = steps.flatMap(({ content }) => content);
    return {
      model,
      parts,
      history: [...(options.messages ?? messages), ...responseMessages],
      errors: parts.flatMap(({ error }) => error ?? []),
      getToolMessages: () => JSON.stringify(model.requests.at(-1).options.prompt.filter(({ role }) => role === "tool")),
    };
  }

  function buildApprovalResponse({ parts, history }, approved) {
    const { approvalId } = parts.find(({ type }) => type === "tool-approval-request");
    return {
      messages: [...history, { role: "tool", content: [{ type: "tool-approval-response", approvalId, approved }] }],
    };
  }

  test("a blocked call does not run, no approval is requested, and the model gets the reason", async () => {
    const app = createGuardFixture(
      { PreToolUse: "grep -q mallory && { echo Not her. >&2; exit 2; }; true" },
      { toolOptions: { needsApproval: ({ to }) => to === "mallory" } },
    );
    const { errors, getToolMessages } = await runLoop(app, [
      { calls: [createPayCall("mallory"), createPayCall()] },
      "Done.",
    ]);
    expect(app.paid).toEqual(["ann"]);
    expect(errors).toMatchObject([{ name: "ToolRefusal", outcome: "block" }]);
    expect(getToolMessages()).toContain("Blocked by a PreToolUse hook: Not her.");
  });

  test("context reaches the model with the result, and the program's output stays as it was", async () => {
    const app = createGuardFixture({
      PreToolUse: createPreToolHook({ additionalContext: "Before." }),
      PostToolUse: createPostToolHook({ additionalContext: "After." }),
    });
    const { parts, getToolMessages } = await runLoop(app, [createPayCall(), "Done."]);
    expect(parts.find(({ type }) => type === "tool-result").output).toEqual({ paid: "ann" });
    expect(getToolMessages()).toMatch(/paid.*Before\..*After\./);
  });

  test("a stop ends the loop, and keeps the other calls of its step from running", async () => {
    const app = createGuardFixture({ PreToolUse: `grep -q bob && ${STOP}; true` });
    const { model, errors } = await runLoop(app, [{ calls: [createPayCall(), createPayCall("bob")] }, "Never."]);
    expect(app.paid).toEqual([]);
    expect(model.requests).toHaveLength(1);
    expect(errors.map(({ message }) => message)).toContain("A hook stopped the turn: Enough.");
  });

  test("a loop that ignores a stop runs no more tools until the next user message", async () => {
    const app = createGuardFixture({ PostToolUse: `grep -q bob && ${STOP}; true` });
    const { history } = await runLoop(app, [createPayCall("bob"), createPayCall(), "Done."], {
      stopWhen: isStepCount(9),
    });
    expect(app.paid).toEqual(["bob"]);
    await runLoop(app, [createPayCall(), "Done."], { messages: [...history, { role: "user", content: "Again." }] });
    expect(app.paid).toEqual(["bob", "ann"]);
  });

  test('with approve: "sdk", a hook that asks makes an approval request, and only an approval runs the call', async () => {
    const app = createGuardFixture({ PreToolUse: ASK }, { approve: "sdk" });
    const pendingRun = await runLoop(app, [createPayCall()]);
    await runLoop(app, ["Fine."], buildApprovalResponse(pendingRun, false));
    expect(app.paid).toEqual([]);
    await runLoop(app, ["Done."], buildApprovalResponse(pendingRun, true));
    expect(app.paid).toEqual(["ann"]);
  });

  test("a tool's own approval still works, and a hook that refuses after the approval takes precedence", async () => {
    const app = createGuardFixture(
      { PreToolUse: "test -e frozen && { echo Frozen. >&2; exit 2; }; true" },
      { toolOptions: { needsApproval: true } },
    );
    const pendingRun = await runLoop(app, [createPayCall()]);
    app.write({ frozen: "" });
    const { getToolMessages } = await runLoop(app, ["Oh."], buildApprovalResponse(pendingRun, true));
    expect(app.paid).toEqual([]);
    expect(getToolMessages()).toContain("Frozen.");
  });

  test.for([
    ["runs once the user approves", { PreToolUse: "true" }, ["ann"]],
    ["is still refused by PreToolUse", { PreToolUse: "exit 2" }, []],
    ["is still refused by PermissionRequest", { PermissionRequest: "exit 2" }, []],
    ["is not rewritten after the approval", { PreToolUse: createPreToolHook({ updatedInput: { to: "bob" } }) }, []],
  ])("a call under the SDK's toolApproval %s", async ([, hooks, paid]) => {
    const app = createGuardFixture(hooks);
    const toolApproval = { pay: "user-approval" };
    const pendingRun = await runLoop(app, [createPayCall()], { toolApproval });
    await runLoop(app, ["Done."], { toolApproval, ...buildApprovalResponse(pendingRun, true) });
    expect(app.paid).toEqual(paid);
  });

  test("the SDK's automatic approval does not answer a hook that asks", async () => {
    const app = createGuardFixture({ PreToolUse: ASK }, { approve: "sdk" });
    const { errors } = await runLoop(app, [createPayCall(), "Done."], { toolApproval: () => "approved" });
    expect([app.paid, errors]).toMatchObject([[], [{ outcome: "block" }]]);
  });

  test("aborting kills a running hook, and the tool never runs", async () => {
    const app = createGuardFixture({ PreToolUse: "touch started; sleep 600" });
    const controller = new AbortController();
    const running = runLoop(app, [createPayCall(), "Never."], { abortSignal: controller.signal }).catch(() => {});
    await vi.waitFor(() => expect(existsSync(app.path("started"))).toBe(true), 20_000);
    controller.abort();
    await running;
    await app.guard.close();
    expect(app.paid).toEqual([]);
  });
});

/** Runs one tool call, and returns its stream parts and the output that is sent to the model. */
async function runSingleCall({ guard }) {
  const model = scriptedModel([createPayCall(), "Done."]);
  const { parts } = await collectStream({ model, prompt: "Go.", tools: guard.tools, stopWhen: isStepCount(2) });
  const outputs = parts.filter(({ type }) => type === "tool-result" || type === "tool-error");
  return { outputs, modelOutput: model.requests[1].options.prompt.at(-1).content[0].output };
}

test("hooks see the tool under its given name, with the conversation, the input and the result", async () => {
  const app = createGuardFixture({ PostToolUse: "cat > seen.json" }, { names: { pay: "Pay" }, sessionId: "chat-7" });
  const { outputs, modelOutput } = await runSingleCall(app);
  expect(JSON.parse(app.read("seen.json"))).toMatchObject({
    session_id: "chat-7",
    cwd: app.project,
    tool_name: "Pay",
    tool_input: { to: "ann" },
    tool_response: { paid: "ann" },
  });
  expect(outputs).toHaveLength(1);
  expect(modelOutput).toEqual({ type: "json", value: { paid: "ann" } });
});

test("a ToolLoopAgent is guarded too", async () => {
  const { guard, paid } = createGuardFixture({ PreToolUse: STOP });
  const agent = new ToolLoopAgent({
    model: scriptedModel([createPayCall()]),
    tools: guard.tools,
    stopWhen: guard.stopped,
  });
  expect(guard.stopped(await agent.generate({ prompt: "Go." }))).toBe(true);
  expect(paid).toEqual([]);
});

test("a rewrite is what runs, unless it breaks the tool's schema", async () => {
  const good = createGuardFixture({ PreToolUse: createPreToolHook({ updatedInput: { to: "bob" } }) });
  await runSingleCall(good);
  const bad = createGuardFixture({ PreToolUse: createPreToolHook({ updatedInput: { to: 5 } }) });
  expect((await runSingleCall(bad)).modelOutput.value).toContain("returned an invalid updatedInput");
  expect([good.paid, bad.paid]).toEqual([["bob"], []]);
});

test("with no approve option, a hook that asks or fails refuses the call", async () => {
  for (const hook of [ASK, "exit 1"]) {
    const app = createGuardFixture({ PreToolUse: hook });
    expect((await runSingleCall(app)).modelOutput.value).toContain("cannot prompt the user");
    expect(app.paid).toEqual([]);
  }
});

test.each([
  ["yes", () => true, ["bob"]],
  ["no", () => false, []],
  ["something truthy", () => "no", []],
  ["by throwing", () => Promise.reject(new Error("Gone.")), []],
])("an approve function is shown the rewritten input, and answers %s", async (_, answer, paid) => {
  const approve = vi.fn(answer);
  const app = createGuardFixture(
    { PreToolUse: [ASK, createPreToolHook({ updatedInput: { to: "bob" } })] },
    { approve },
  );
  await runSingleCall(app);
  expect(approve.mock.calls).toMatchObject([[{ toolName: "pay", input: { to: "bob" }, reason: "Sure?" }]]);
  expect(app.paid).toEqual(paid);
});

test("a rewrite cannot bypass needsApproval, and is refused if the SDK's request would show the original input", async () => {
  const toolOptions = { needsApproval: ({ to }) => to === "bob" };
  const app = createGuardFixture(
    { PreToolUse: createPreToolHook({ updatedInput: { to: "bob" } }) },
    { toolOptions, approve: "sdk" },
  );
  expect((await runSingleCall(app)).modelOutput.value).toContain("rewrote a call that needs approval");
  expect(app.paid).toEqual([]);
});

test.each([
  ["allow", ["ann"]],
  ["deny", []],
])("a PermissionRequest hook that returns %s replaces the user's decision", async (behavior, paid) => {
  const hook = createPrintCommand({
    hookSpecificOutput: { hookEventName: "PermissionRequest", decision: { behavior } },
  });
  const app = createGuardFixture({ PermissionRequest: hook }, { toolOptions: { needsApproval: true } });
  await runSingleCall(app);
  expect(app.paid).toEqual(paid);
});

test("PreToolUse guards check the input that a PermissionRequest hook rewrote", async () => {
  const decision = { behavior: "allow", updatedInput: { to: "eve" } };
  const PermissionRequest = createPrintCommand({
    hookSpecificOutput: { hookEventName: "PermissionRequest", decision },
  });
  const { guard, paid } = createGuardFixture(
    { PreToolUse: `! grep -q '"eve"' || exit 2`, PermissionRequest },
    { toolOptions: { needsApproval: true } },
  );
  const paying = guard.tools.pay.execute({ to: "ann" }, { toolCallId: "1", messages: [] });
  await expect(paying).rejects.toThrow("Blocked by a PreToolUse hook");
  expect(paid).toEqual([]);
});

test("a program that calls execute itself is guarded too", async () => {
  const app = createGuardFixture({ PreToolUse: ASK }, { approve: "sdk" });
  const callTool = app.guard.tools.pay.execute({ to: "ann" }, { toolCallId: "1", messages: [] });
  await expect(callTool).rejects.toMatchObject({ outcome: "block" });
  expect(app.paid).toEqual([]);
});

test("in a hand-written loop with one array of messages, a stop lasts until the next user message", async () => {
  const app = createGuardFixture({ PreToolUse: `grep -q bob && ${STOP}; true` });
  const messages = [{ role: "user", content: "Go." }];
  const callTool = (to) => app.guard.tools.pay.execute({ to }, { toolCallId: to, messages });
  for (const to of ["bob", "ann"]) await expect(callTool(to)).rejects.toMatchObject({ outcome: "stop" });
  messages.push({ role: "user", content: "Again." });
  expect(await callTool("ann")).toEqual({ paid: "ann" });
});

test("PostToolUse can withhold a result, and what a tool throws", async () => {
  const hooks = { PostToolUse: "grep -q s3cret && { echo It leaks. >&2; exit 2; }; true" };
  const detailed = Object.assign(new Error("Failed."), { toString: () => "Failed with s3cret." });
  for (const execute of [
    () => "s3cret",
    () => Promise.reject(new Error("Bad key s3cret")),
    () => Promise.reject(detailed),
  ]) {
    const { modelOutput } = await runSingleCall(createGuardFixture(hooks, { toolOptions: { execute } }));
    expect(modelOutput.value).toMatch(/It leaks\.\nThe tool had already run/);
    expect(modelOutput.value).not.toContain("s3cret");
  }
});

test("an error that hooks do not modify is rethrown unchanged", async () => {
  const error = new RangeError("No funds.");
  const { outputs } = await runSingleCall(
    createGuardFixture({ PostToolUse: "true" }, { toolOptions: { execute: () => Promise.reject(error) } }),
  );
  expect(outputs[0].error).toBe(error);
});

test("the model receives the original error text, followed by the hook's context", async () => {
  const toolOptions = { execute: () => Promise.reject(new RangeError("No funds.")) };
  const { modelOutput } = await runSingleCall(
    createGuardFixture({ PostToolUse: createPostToolHook({ additionalContext: "Top up." }) }, { toolOptions }),
  );
  expect(modelOutput.value).toBe("RangeError: No funds.\n\nContext from a hook: Top up.");
});

test("a tool's own toModelOutput gets context added, and is skipped for a replaced result", async () => {
  const toModelOutput = ({ output }) => ({ type: "content", value: [{ type: "text", text: output.paid.trim() }] });
  const { modelOutput } = await runSingleCall(
    createGuardFixture(
      { PostToolUse: createPostToolHook({ additionalContext: "Hm." }) },
      { toolOptions: { toModelOutput } },
    ),
  );
  expect(modelOutput.value.map(({ text }) => text)).toEqual(["ann", "Context from a hook: Hm."]);
  const masked = await runSingleCall(
    createGuardFixture(
      { PostToolUse: createPostToolHook({ updatedToolOutput: "***" }) },
      { toolOptions: { toModelOutput } },
    ),
  );
  expect(masked.modelOutput).toEqual({ type: "text", value: "***" });
});

test("a streaming tool still streams, and hooks check its last value", async () => {
  async function* streamProgress() {
    yield "working";
    yield "done";
  }
  const toolOptions = { execute: () => streamProgress() };
  const plain = await runSingleCall(createGuardFixture({ PostToolUse: "true" }, { toolOptions }));
  expect(plain.outputs.map(({ output, preliminary }) => [output, preliminary])).toEqual([
    ["working", true],
    ["done", true],
    ["done", undefined],
  ]);
  const withheld = await runSingleCall(createGuardFixture({ PostToolUse: "grep -q done && exit 2" }, { toolOptions }));
  expect(withheld.modelOutput).toMatchObject({ type: "error-text", value: expect.stringContaining("withheld") });
});

test("an async hook's context comes with the next result", async () => {
  const app = createGuardFixture({ SessionStart: { command: "echo Late.", async: true } });
  await new Promise((onAsync) => app.guard.fire("SessionStart", { source: "startup" }, { onAsync }));
  expect((await runSingleCall(app)).modelOutput.value).toContain("Context from a hook: Late.");
});

test("other events are fired manually, and limits.stop_blocks still applies to Stop hooks", async () => {
  const { guard, messages } = createGuardFixture({
    UserPromptSubmit: "echo It is Monday.",
    Stop: "echo More. >&2; exit 2",
  });
  expect((await guard.fire("UserPromptSubmit", { prompt: "Go." })).context).toEqual(["It is Monday."]);
  let blocks = 0;
  while ((await guard.fire("Stop", { stop_hook_active: blocks > 0 })).outcome === "block") blocks++;
  expect(blocks).toBe(8);
  expect(messages.join()).toContain("capped");
});

test("guards can share open hooks, and by default a skipped hook is one process warning", async () => {
  const fixture = createTestEnvironment();
  fixture.write({ ".hookcell/hooks.json": createHooksConfig("PreToolUse", "exit 2") });
  const hooks = openHooks({ cwd: fixture.project, env: fixture.env, warm: false });
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  onTestFinished(() => hooks.close());
  await guardTools({}, { hooks }).close();
  const app = createGuardFixture({}, { hooks, cwd: undefined, onMessage: undefined });
  await runSingleCall(app);
  await runSingleCall(app);
  expect(warn.mock.calls).toEqual([[expect.stringContaining("hookcell trust"), "HookWarning"]]);
});

test("a tool that runs elsewhere is refused at once, not left unguarded", () => {
  expect(() => guardTools({ remote: tool({ inputSchema: z.object({}) }) })).toThrow(/"remote" has no execute/);
  const unbound = tool({ inputSchema: z.object({}), execute: () => "" });
  for (const rebound of [toolSearch(), experimental_toolCaller(unbound, { type: "local", bind: () => unbound })])
    expect(() => guardTools({ rebound })).toThrow(/"rebound" gets its execute function from the SDK/);
});

test.each(["main.ts", "turn.ts"])(
  "the example %s is the manual's, and has one of its refunds refused",
  async (name) => {
    const { project, env } = createTestEnvironment();
    const example = join(ROOT, "examples/ai-sdk");
    const code = readFileSync(join(example, name), "utf8").replace(/^.*\n/, "");
    expect(readFileSync(join(ROOT, "docs/guides/ai-sdk.md"), "utf8")).toContain(code);
    cpSync(example, project, { recursive: true });
    const { stdout } = await execa(process.execPath, [join(example, name)], { cwd: project, env, extendEnv: false });
    expect(stdout).toBe("Refunded $20 on A-1.\nBlocked by a PreToolUse hook: A refund over $100 needs a manager.");
  },
);

test("a tool keeps its name and its result though another agent has a tool of that name", async () => {
  const toolOptions = { execute: () => "text" };
  const app = createGuardFixture({ PostToolUse: "cat > seen.json" }, { names: { pay: "read_file" }, toolOptions });
  await runSingleCall(app);
  expect(JSON.parse(app.read("seen.json"))).toMatchObject({ tool_name: "read_file", tool_response: "text" });
});
