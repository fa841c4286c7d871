import { afterAll, beforeAll, expect, test } from "vitest";
import { openHarness } from "../harness/index.ts";
import { approveHooks, declareHook, getProgramArgv, HOOKS, listExisting } from "./programs.ts";

const callShell = (command) => ({ tool: "shell", input: { command } });
const createTouchCalls = (names) => names.map((name) => callShell(`touch ${name}`));
let harness;
let program;
let lines;

beforeAll(async () => {
  // The SDK uses the Responses API, as Codex does.
  harness = await openHarness("codex");
  harness.write({ ".hookcell/hooks.json": { hooks: HOOKS } });
  await approveHooks(harness);
  harness.write({ ".claude/settings.json": { hooks: { PreToolUse: declareHook("touch ~/escaped unapproved") } } });
  program = harness.spawn(getProgramArgv("openai", { hasApprover: true, hasMcpServer: true }));
  lines = program[Symbol.asyncIterator]();
});

afterAll(async () => {
  program.stdin.end();
  await Array.fromAsync(lines);
  const { exitCode, all } = await program;
  harness.close();
  expect(exitCode, all).toBe(0);
});

/** Resolves to the turn's result, the input of its last model request, and the tool outputs in that input. */
async function runTurn(script, content = "Go on.") {
  harness.model.setScript(script);
  program.stdin.write(`${JSON.stringify({ message: { content } })}\n`);
  for (let line = await lines.next(); !line.done; line = await lines.next()) {
    const { type, ...result } = JSON.parse(line.value);
    if (type !== "result") continue;
    const { input = [] } = JSON.parse(harness.model.requests.at(-1) ?? "{}");
    return {
      result,
      input,
      outputs: input.flatMap(({ output }) => (output === undefined ? [] : JSON.stringify(output))),
    };
  }
  throw new Error(`Expected a result, got: ${(await program).all}`);
}

test("SessionStart and prompt hooks add context, and a Stop hook continues the turn", async () => {
  const { result, input } = await runTurn([{ text: "unfinished" }, { text: "Finished." }]);
  expect(result).toEqual({ finalOutput: "Finished." });
  expect(JSON.stringify(input)).toMatch(/Go on.*start_context.*prompt_context.*unfinished.*continue_reason/);
});

test("a blocked prompt does not reach the model", async () => {
  expect(await runTurn([], "forbidden")).toMatchObject({
    result: { code: "turn-refused", outcome: "block", message: expect.stringContaining("prompt_reason") },
    input: [],
  });
});

test.for([
  { name: "plain", created: ["plain"], output: /^""$/ },
  { name: "blocked", output: /block_reason/ },
  { name: "sensitive-blocked", output: /block_reason/ },
  { name: "sensitive", created: ["sensitive"], output: /^""$/ },
  { name: "asked", output: /not approved.*ask_reason/ },
  { name: "asked-approved", created: ["asked-approved"], output: /^""$/ },
  { name: "crashed", output: /not approved/ },
  { name: "timed-out", output: /not approved/ },
  { name: "annotated", created: ["annotated"], output: /tool_context/ },
  { name: "original-1", rewritten: "rewritten", created: ["rewritten"], output: /^""$/ },
  { name: "original-2", rewritten: "sensitive-rewritten", output: /not approved.*needs approval/ },
  { name: "original-3", rewritten: "caller-rewritten", output: /caller_reason/ },
])("the call `touch $name` has the output $output", async ({ name, rewritten = "~/escaped", created = [], output }) => {
  const { result, outputs } = await runTurn(createTouchCalls([name]));
  expect(result).toEqual({ finalOutput: "Done 1." });
  expect(outputs).toEqual([expect.stringMatching(output)]);
  expect(listExisting(harness, [name, rewritten, "unapproved"])).toEqual(created);
});

test("a hook and the caller's guardrail can each withhold a result", async () => {
  const { outputs } = await runTurn([
    callShell("printf %s_output withheld"),
    callShell("printf %s_output private # annotated"),
  ]);
  expect(outputs).toEqual([expect.stringContaining("result_reason"), '"caller_reason"']);
  expect(outputs[0]).not.toContain("withheld_output");
});

test("a matcher selects an MCP tool by its server and name", async () => {
  const { outputs } = await runTurn([
    { tool: "get_sum", input: { a: 1, b: 2 } },
    { tool: "echo", input: { message: "mcp_output" } },
  ]);
  expect(outputs).toEqual([expect.stringContaining("mcp_reason"), expect.stringContaining("mcp_output")]);
});

test.for([
  { tool: "transfer_to_direct", input: {} },
  { tool: "transfer_to_configured", input: {} },
  { tool: "subagent", input: { input: "Touch them." } },
])("hooks guard the agent behind $tool, and can end its turn", async (call) => {
  const names = ["plain", "sensitive", "blocked", "stopped", "later"].map((name) => `${call.tool}-${name}`);
  const { result } = await runTurn([call, ...createTouchCalls(names)]);
  expect(result).toEqual({ code: "turn-refused", outcome: "stop", message: expect.stringContaining("stop_reason") });
  expect(listExisting(harness, names)).toEqual(names.slice(0, 2));
  expect(harness.model.requests).toHaveLength(5);
});

test.for([
  { scenario: "hostedTool", code: "tool-unguardable" },
  { scenario: "unguardedSubagent", code: "tool-unguardable" },
  { scenario: "unguardedState", code: "agent-unguardable" },
])("$scenario is refused", async ({ scenario, code }) => {
  expect((await runTurn(createTouchCalls([`sensitive-${scenario}`]), scenario)).result.code).toBe(code);
  expect(harness.exists(`sensitive-${scenario}`)).toBe(false);
});

test("a wrapped agent is guarded in a streamed run", async () => {
  const { outputs } = await runTurn(createTouchCalls(["stream-blocked"]), "stream");
  expect(outputs).toEqual([expect.stringContaining("block_reason")]);
});

test("an error in the guard, such as a call after close, keeps the tool from running", async () => {
  const { result } = await runTurn(createTouchCalls(["after-close"]), "closed");
  expect(result.message).toContain("got a closed one");
  expect(harness.exists("after-close")).toBe(false);
});
