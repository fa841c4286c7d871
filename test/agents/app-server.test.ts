import { createInterface } from "node:readline";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { CLI, createHooksConfig } from "../support/environment.ts";
import { createDeferred, waitForever } from "../support/host.ts";
import { createRpcClient } from "../support/rpc.ts";
import { MODEL_PORT } from "./harness/setups.ts";
import { createHarness, expectSuccess } from "./support.ts";

/** The hooks are managed, so that neither server requires its own approval to run them. */
const HOOKS = {
  "/etc/codex/hooks.json": {
    hooks: {
      ...createHooksConfig("PreToolUse", "grep -q forbidden && { echo Not that. >&2; exit 2; }; true").hooks,
      ...createHooksConfig("UserPromptSubmit", "grep -q password && { echo No secrets. >&2; exit 2; }; true").hooks,
    },
  },
};

/** The per-server settings: the argv, the model's wire format, and the tool call that requests to run unsandboxed. */
const CODEX = {
  harness: "codex",
  argv: ["codex", "app-server"],
  createUnsandboxedCall: (cmd) => ({
    tool: "exec_command",
    input: { cmd, sandbox_permissions: "require_escalated", justification: "A test." },
  }),
};
const HOOKCELL = {
  harness: "claude",
  argv: [process.execPath, CLI, "serve", "--model", "anthropic/claude-sonnet-4-5"].concat(
    "--base-url",
    `http://127.0.0.1:${MODEL_PORT}/v1`,
  ),
  createUnsandboxedCall: (command) => ({ tool: "Bash", input: { command, dangerouslyDisableSandbox: true } }),
};

const COMMAND_APPROVAL = "item/commandExecution/requestApproval";
const LOOKUP = { type: "function", name: "lookup", description: "Finds a ticket.", inputSchema: { type: "object" } };
const REQUEST_HANDLERS = {
  [COMMAND_APPROVAL]: () => ({ decision: "decline" }),
  "item/tool/call": () => ({ success: true, contentItems: [{ type: "inputText", text: "Ticket 7 is open." }] }),
  "item/fileChange/requestApproval": () => ({ decision: "accept" }),
  "mcpServer/elicitation/request": () => ({ action: "accept" }),
};

const pickKeys = (object, ...keys) => Object.fromEntries(keys.map((key) => [key, object[key]]));

async function connectClient(harness, { argv }) {
  const child = harness.spawn(argv);
  const client = createRpcClient((text) => child.stdin.write(text), REQUEST_HANDLERS);
  createInterface({ input: child.stdout }).on("line", client.receive);
  await client.initialize();
  return {
    ...client,
    async disconnect() {
      child.stdin.end();
      await expectSuccess(child);
    },
  };
}

/** Runs the shared scenario on `server`. Resolves to the observed messages, without ids and times, and the clients. */
async function runScenario(server) {
  const harness = await createHarness(server.harness, HOOKS);
  const client = await connectClient(harness, server);
  const observed = {};

  const [{ hooks, errors }] = (await client.call("hooks/list", {})).data;
  const hookKeys = [
    "eventName",
    "command",
    "source",
    "sourcePath",
    "enabled",
    "isManaged",
    "trustStatus",
    "timeoutSec",
  ];
  observed.listed = [errors, hooks.map((hook) => pickKeys(hook, ...hookKeys))];

  const settings = { approvalPolicy: "on-request", sandbox: "workspace-write" };
  const threadId = await client.startThread({ ...settings, dynamicTools: [LOOKUP] });
  harness.model.setScript([
    { shell: "touch forbidden" },
    server.createUnsandboxedCall("touch outside"),
    { tool: "lookup", input: { id: "forbidden" } },
    { tool: "lookup", input: { id: "7" } },
    { text: "It is open." },
  ]);
  const turn = await client.runTurn(threadId, "Check ticket 7.");
  observed.turn = [turn.status, turn.items.map(({ text }) => text)];
  observed.modelReceived = ["Not that", "Ticket 7 is open."].map((text) =>
    harness.model.requests.at(-1).includes(text),
  );
  observed.createdFiles = ["forbidden", "outside"].filter(harness.exists);
  observed.approvals = client.getAllParams(COMMAND_APPROVAL).map(({ commandActions }) => commandActions);
  observed.calls = client
    .getAllParams("item/tool/call")
    .map((params) => pickKeys(params, "tool", "namespace", "arguments"));
  observed.refusedPrompt = (await client.runTurn(threadId, "My password is fake.")).status;

  const callGoalMethod = async (verb, params) => {
    const result = await client.call(`thread/goal/${verb}`, { threadId, ...params });
    return result.goal ? pickKeys(result.goal, "objective", "status", "tokenBudget", "tokensUsed") : result;
  };
  const goalStartIndex = client.received.length;
  observed.goals = [
    await callGoalMethod("get"),
    await callGoalMethod("set", { objective: "Close it.", status: "paused", tokenBudget: 500 }),
    await callGoalMethod("set", { objective: "Close it today." }),
    await callGoalMethod("set", { tokenBudget: null }),
    await callGoalMethod("get"),
    await callGoalMethod("clear"),
    await callGoalMethod("clear"),
    await callGoalMethod("set", { status: "active" }).catch(({ code }) => code),
  ];

  // hookcell, unlike Codex, passes each new objective through UserPromptSubmit hooks.
  const objectiveHookMessages = client.received
    .slice(goalStartIndex)
    .filter(({ method }) => method?.startsWith("hook/"));
  const getCommonMessages = () => client.received.filter((message) => !objectiveHookMessages.includes(message));

  const modelRequested = createDeferred();
  harness.model.setScript(() => modelRequested.resolve() ?? waitForever());
  const { turn: slowTurn } = await client.startTurn(threadId, "Think hard.");
  await modelRequested;
  const interruptTurn = (turnId) => client.call("turn/interrupt", { threadId, turnId }).catch(({ code }) => code);
  observed.interrupt = [
    await interruptTurn("other"),
    await interruptTurn(slowTurn.id),
    (await client.waitForTurnEnd(slowTurn)).status,
  ];

  const runKeys = ["eventName", "status", "scope", "source", "sourcePath", "executionMode", "entries"];
  observed.runs = getCommonMessages()
    .filter(({ method }) => method === "hook/completed")
    .map(({ params }) => pickKeys(params.run, ...runKeys));
  observed.order = getCommonMessages()
    .map((message) => message.method ?? `answer ${client.getRequestMethod(message)}`)
    .filter((name) => /^(answer )?(hook\/|turn\/|thread\/(start|goal))/.test(name));
  await client.disconnect();

  // Codex stores no item for a call that a hook blocked.
  const getHistory = ({ thread }) =>
    thread.turns.map(({ status, items }) => [
      status,
      items
        .filter(({ outcome }) => outcome !== "blocked")
        .map((item) => pickKeys(item, "type", "text", "tool", "status")),
    ]);
  const secondClient = await connectClient(harness, server);
  observed.read = getHistory(await secondClient.call("thread/read", { threadId, includeTurns: true }));
  observed.listedThreads = (await secondClient.call("thread/list", {})).data.map(({ preview }) => preview);
  observed.resumed = getHistory(await secondClient.call("thread/resume", { threadId }));
  observed.forked = getHistory(await secondClient.call("thread/fork", { threadId, lastTurnId: turn.id }));
  observed.unsubscribed = await secondClient.call("thread/unsubscribe", { threadId });
  await secondClient.disconnect();
  const objectiveHookEvents = objectiveHookMessages.map(({ method, params }) => `${method} ${params.run.eventName}`);
  return { observed, objectiveHookEvents, clients: [client, secondClient] };
}

/** Produces the messages that the shared scenario does not cover, and resolves to the client that received them. */
async function runHookcellOnlyScenario() {
  const ask = { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "ask" } };
  const hooks = {
    ...createHooksConfig("PreToolUse", `echo '${JSON.stringify(ask)}'`, { matcher: "Write|Read" }).hooks,
    ...createHooksConfig("SessionStart", "exit 1").hooks,
    ...createHooksConfig("PostCompact", `echo '{"continue":false}'`).hooks,
  };
  const harness = await createHarness("claude", {
    "/etc/hookcell/hooks.json": { hooks },
    ".claude/settings.json": createHooksConfig("Stop", "true"),
    ".codex/hooks.json": "{",
  });
  const client = await connectClient(harness, HOOKCELL);
  const threadId = await client.startThread();
  await client.call("hooks/list", { threadId });
  harness.model.setScript([
    { tool: "Write", input: { file_path: "a.txt", content: "one" } },
    { tool: "Edit", input: { file_path: "a.txt", old_string: "one", new_string: "two" } },
    { tool: "Read", input: { file_path: "a.txt" } },
    { tool: "mcp__none__such", input: {} },
    { tool: "Agent", input: { prompt: "Look." } },
  ]);
  await client.runTurn(threadId);
  expect(harness.read("a.txt")).toBe("two");
  await client.call("thread/compact/start", { threadId });
  await client.waitForParams("turn/completed", ({ turn }) => turn.outcome === "stopped");
  harness.model.setScript(() => ({ tool: "nothing", input: {} }));
  expect((await client.runTurn(threadId)).status).toBe("failed");
  harness.model.setScript([]);
  await client.call("thread/goal/set", { threadId, objective: "Count.", tokenBudget: 200 });
  await client.waitForParams("thread/goal/updated", (params) => params.goal.status === "budgetLimited");
  await client.disconnect();
  return client;
}

/** Resolves to a function that returns a message's errors under the JSON Schema that the pinned Codex generates. */
async function createCodexValidator() {
  const harness = await createHarness("codex");
  await expectSuccess(
    harness.run(["codex", "app-server", "generate-json-schema", "--experimental", "--out", harness.path("out")]),
  );
  const ajv = new Ajv({ strict: false, validateFormats: false });
  const validators = new Map();
  return (message, requestMethod) => {
    const title = requestMethod?.replace(/(^|\/)(.)/g, (_, __, letter) => letter.toUpperCase());
    const result = `${requestMethod === "initialize" ? "v1" : "v2"}/${title}Response`;
    const request = "id" in message ? "ServerRequest" : "ServerNotification";
    const name = message.method ? request : message.error ? "JSONRPCError" : result;
    if (!validators.has(name)) validators.set(name, ajv.compile(JSON.parse(harness.read(`out/${name}.json`))));
    const validate = validators.get(name);
    return validate(message.result ?? message) ? [] : [`${name}: ${JSON.stringify(message)}`];
  };
}

test("hookcell serve and codex app-server send a client equivalent messages that conform to Codex's schema", async () => {
  const codex = await runScenario(CODEX);
  const hookcell = await runScenario(HOOKCELL);
  // Codex sends this pair in either order. hookcell must always send the response first.
  const codexOrder = codex.observed.order.join("\n");
  codex.observed.order = codexOrder
    .replaceAll("turn/started\nanswer turn/start", "answer turn/start\nturn/started")
    .split("\n");
  expect(hookcell.observed).toEqual(codex.observed);
  const promptHookRun = ["hook/started userPromptSubmit", "hook/completed userPromptSubmit"];
  expect([codex.objectiveHookEvents, hookcell.objectiveHookEvents]).toEqual([[], [...promptHookRun, ...promptHookRun]]);
  expect(hookcell.observed).toMatchObject({
    turn: ["completed", ["It is open."]],
    modelReceived: [true, true],
    createdFiles: [],
    calls: [{ arguments: { id: "7" } }],
    interrupt: [-32600, {}, "interrupted"],
  });

  const getValidationErrors = await createCodexValidator();
  const clients = [...hookcell.clients, await runHookcellOnlyScenario()];
  const validationErrors = clients.flatMap(({ received, getRequestMethod }) =>
    received.flatMap((message) => getValidationErrors(message, message.method ? undefined : getRequestMethod(message))),
  );
  expect(validationErrors).toEqual([]);

  const messages = clients.flatMap(({ received }) => received);
  expect([...new Set(messages.flatMap(({ method }) => method ?? []))].sort()).toEqual([
    ...["error", "hook/completed", "hook/started", "item/agentMessage/delta", COMMAND_APPROVAL, "item/completed"],
    ...["item/fileChange/requestApproval", "item/started", "item/tool/call", "mcpServer/elicitation/request"],
    ...["serverRequest/resolved", "thread/closed", "thread/goal/cleared", "thread/goal/updated", "thread/started"],
    ...["thread/status/changed", "thread/tokenUsage/updated", "turn/completed", "turn/started", "warning"],
  ]);
  const updated = structuredClone(messages.find(({ method }) => method === "thread/goal/updated"));
  updated.params.goal.status = "budget_limited";
  expect(getValidationErrors(updated)).toHaveLength(1);
});
