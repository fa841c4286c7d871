import { tool as defineSdkTool, generateText, isStepCount, jsonSchema } from "ai";
import { expect, onTestFinished, test } from "vitest";
import { guardTools } from "../../engine/ai/index.ts";
import { scriptedModel } from "../../engine/testing/index.ts";
import { createMcpHost } from "../extensions/mcp/support.ts";
import { createApprovedHookFixture } from "../support/hooks.ts";
import { createExtension, createTestHost, createTool } from "../support/host.ts";
import { startTestServer } from "../support/serve.ts";

const LARGE = "9007199254740993";
const INPUT_SCHEMA = { type: "object", properties: { id: { type: "number" } } };
const createRewriteHook = (literal) =>
  `echo '{"hookSpecificOutput":{"hookEventName":"PreToolUse","updatedInput":{"id":${literal}}}}'`;
/** Blocks, with the text of the number that it received as the reason. */
const ECHO_HOOK = `grep -o '"id":[^,}]*' >&2; exit 2`;

/** Runs one call with `{"id": literal}` under `hook`, and returns the tool's inputs and the text that the model reads. */
const DOUBLE_TOOL_RUNNERS = {
  async host(hook, literal) {
    const inputs = [];
    const tools = [createTool("pay", ({ input }) => String(inputs.push(input)), { inputSchema: INPUT_SCHEMA })];
    const host = createTestHost([{ tool: "pay", input: `{"id":${literal}}` }, "Done."], {
      hooks: { PreToolUse: hook },
      extensions: [createExtension("bank", { tools: () => tools })],
    });
    await host.run();
    return { inputs, output: host.getToolCalls()[0].output };
  },
  async guardTools(hook, literal) {
    const inputs = [];
    const fixture = await createApprovedHookFixture(hook, { grants: ["rewrite"] });
    const pay = defineSdkTool({ inputSchema: jsonSchema(INPUT_SCHEMA), execute: (input) => inputs.push(input) });
    const guard = guardTools({ pay }, { hooks: fixture.open() });
    onTestFinished(() => guard.close());
    const model = scriptedModel([{ tool: "pay", input: `{"id":${literal}}` }, "Done."]);
    await generateText({ model, prompt: "Go.", tools: guard.tools, stopWhen: isStepCount(2) });
    return { inputs, output: model.requests[1].messages.at(-1).text };
  },
};

for (const [name, runCall] of Object.entries(DOUBLE_TOOL_RUNNERS)) {
  test.each([
    [LARGE, "9007199254740992"],
    ["1e400", "1e999"],
    ["-0", "-0"],
  ])(`${name}: for %s, a guard sees the double that a JavaScript tool gets`, async (literal, expected) => {
    expect((await runCall(ECHO_HOOK, literal)).output).toContain(`:${expected}`);
  });

  test(`${name}: a rewrite that a double would change is refused`, async () => {
    expect(await runCall(createRewriteHook(LARGE), "1")).toEqual({
      inputs: [],
      output: expect.stringContaining(`${LARGE} would become 9007199254740992`),
    });
  });

  test(`${name}: a rewrite to a double printed in full reaches the tool`, async () => {
    expect((await runCall(createRewriteHook("9223372036854775808"), "1")).inputs).toEqual([{ id: 2 ** 63 }]);
  });
}

/** Answers each call with the text of the request. */
const ECHO_SERVER = `require("node:readline").createInterface({ input: process.stdin }).on("line", (text) => {
  const { id, method, params } = JSON.parse(text);
  const result = {
    initialize: { ...params, capabilities: { tools: {} }, serverInfo: { name: "echo", version: "1" } },
    "tools/list": { tools: [{ name: "pay", inputSchema: ${JSON.stringify(INPUT_SCHEMA)} }] },
    "tools/call": { content: [{ type: "text", text }] },
  }[method];
  const error = result ? undefined : { code: -32601, message: "Unknown method" };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result, error }));
});`;

test.each([
  ["the model", LARGE, `grep -q ${LARGE} || exit 2`],
  ["a rewrite", "1", createRewriteHook(LARGE)],
])("a large integer from %s reaches an MCP server and the stored log unchanged", async (_, literal, PreToolUse) => {
  const host = createMcpHost([{ tool: "mcp__bank__pay", input: `{"id":${literal}}` }, "Done."], {
    servers: { bank: { command: process.execPath, args: ["-e", ECHO_SERVER] } },
    hooks: { PreToolUse },
  });
  const { thread, status } = await host.run();
  expect([status, host.getResults()]).toEqual(["completed", [expect.stringContaining(`"arguments":{"id":${LARGE}}`)]]);
  const { item } = host.session.readThread(thread.id).events.find((event) => event.item?.type === "tool");
  expect(JSON.stringify(item.updatedInput ?? item.input)).toBe(`{"id":${LARGE}}`);
});

test("serve gives a client's tool the rewritten integer", async () => {
  const app = await startTestServer([{ tool: "pay", input: { id: 1 } }, "Done."], {
    hooks: { PreToolUse: createRewriteHook(LARGE) },
    answers: { "item/tool/call": () => ({ success: true, contentItems: [] }) },
  });
  await app.runTurn(
    await app.startThread({ dynamicTools: [{ name: "pay", description: "", inputSchema: INPUT_SCHEMA }] }),
  );
  expect(app.getToolCalls()).toMatchObject([{ outcome: "completed" }]);
  expect(JSON.stringify(app.getToolCalls()[0].updatedInput)).toBe(`{"id":${LARGE}}`);
});
