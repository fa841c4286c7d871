import { describe, expect, test } from "vitest";
import { createExtension, createTool } from "../../support/host.ts";
import { startProviderHost } from "../../support/provider-host.ts";

const PROVIDERS = ["openai", "anthropic", "compatible"];
const DONE = { text: "Done." };
const THINKING_CALL = { thinking: "Hmm.", tool: "echo", args: "{}" };

/** Offers one further tool in each step. */
const growingTools = createExtension("growing", {
  tools: ({ step }) => [createTool("echo"), createTool(`tool_${step}`)],
});

/** Runs one turn of the stored thread `threadId` of `previousHost` on another provider or API key. */
async function resumeOnProvider(previousHost, threadId, provider) {
  await previousHost.session.close();
  const { fixture } = previousHost;
  const keys = { OPENAI_API_KEY: "second-key", ANTHROPIC_API_KEY: "second-key" };
  const host = await startProviderHost(provider, [THINKING_CALL, DONE], { fixture, env: { ...fixture.env, ...keys } });
  return { host, end: await (await host.session.resumeThread(threadId)).run("More.") };
}

describe("reasoning", () => {
  test.each(["claude-opus-5-5", "claude-sonnet-5-5", "claude-haiku-5-5", "claude-fable-5-1", "claude-opus-6"])(
    "of %s is accepted after the tool list changes",
    async (name) => {
      const options = { model: `anthropic/${name}`, extensions: [growingTools] };
      const host = await startProviderHost("anthropic", [THINKING_CALL, DONE], options);
      expect((await host.run()).status).toBe("completed");
      expect(host.getRequestBody(1)).toContain("Hmm.");
    },
  );

  test("that a gateway's alias rejects is dropped once, and later reasoning is kept", async () => {
    const laterTools = createExtension("later", {
      tools: ({ step }) => [createTool("echo"), ...(step > 1 ? [createTool("added")] : [])],
    });
    const replies = [THINKING_CALL, { ...THINKING_CALL, thinking: "Later." }, DONE];
    const host = await startProviderHost("anthropic", replies, { extensions: [laterTools] });
    expect((await host.run()).status).toBe("completed");
    expect(host.rejections.splice(0)).toEqual([expect.stringContaining("bound to a different conversation")]);
    expect(host.getRequestBody(2).match(/Hmm\.|Later\./g)).toEqual(["Later."]);
  });

  test.each(["anthropic", "openai"])("of %s does not prevent a resume under another account", async (provider) => {
    const first = await startProviderHost(provider, [THINKING_CALL, DONE]);
    const { host, end } = await resumeOnProvider(first, (await first.run()).thread.id, provider);
    expect(end.status).toBe("completed");
    expect(host.rejections.splice(0)).toHaveLength(1);
  });

  test("that is rejected again fails the turn", async () => {
    const rejection = { status: 400, body: "Invalid `signature` in `thinking` block" };
    const host = await startProviderHost("anthropic", [THINKING_CALL, rejection, rejection]);
    expect((await host.run()).error).toMatchObject({
      kind: "invalid-request",
      message: expect.stringContaining("signature"),
    });
    expect(host.requests).toHaveLength(3);
  });

  test("keeps its position between a reply's calls, after a resume too", async () => {
    const call = { tool: "echo", args: "{}" };
    const blocks = [
      { thinking: "First." },
      { text: "One." },
      call,
      { thinking: "" },
      { text: "Two." },
      call,
      { thinking: "Third." },
      call,
    ];
    const host = await startProviderHost("anthropic", [{ blocks }, DONE, DONE]);
    const { thread } = await host.run();
    await thread.close();
    await (await host.session.resumeThread(thread.id)).run("More.");
    const expectedTypes = "thinking,text,tool_use,thinking,text,tool_use,thinking,tool_use";
    expect(host.requests.slice(1).map(({ body }) => body.messages[1].content.map(({ type }) => type).join())).toEqual([
      expectedTypes,
      expectedTypes,
    ]);
  });
});

test.each(["anthropic", "openai"])("a thread with another server's call ids resumes on %s", async (provider) => {
  const createReply = (id) => {
    const tool_calls = [{ index: 0, id, function: { name: "echo", arguments: "{}" } }];
    return { chunks: [{ choices: [{ index: 0, delta: { tool_calls }, finish_reason: "tool_calls" }] }] };
  };
  const ids = ["functions.echo:0", "call_0", "call_0", "x".repeat(80)];
  const first = await startProviderHost("compatible", [...ids.map(createReply), DONE]);
  const { thread } = await first.run();
  expect(first.getRequestBody(4)).toContain("functions.echo:0");
  expect((await resumeOnProvider(first, thread.id, provider)).end.status).toBe("completed");
});

describe.each(PROVIDERS)("tool schemas on %s", (provider) => {
  const createBranch = (kind, name) => ({
    properties: { kind: { const: kind }, [name]: { type: "string" } },
    required: ["kind", name],
  });
  const SCHEMAS = {
    union: { oneOf: [createBranch("file", "path"), createBranch("web", "url")] },
    any: {
      type: "object",
      properties: { a: {}, b: {} },
      anyOf: [{ required: ["a"] }, { required: ["b"] }],
      not: { required: ["c"] },
    },
    reference: { $ref: "#/$defs/node", $defs: { node: { allOf: [{ $ref: "#/$defs/node" }, createBranch("x", "y")] } } },
    empty: {},
    drafts: {
      $schema: "http://json-schema.org/draft-04/schema#",
      type: "object",
      properties: {
        pair: { type: "array", items: [{ type: "string" }, { type: "number" }] },
        list: { type: "array" },
        count: { type: "int", minimum: 0, exclusiveMinimum: true, required: true, description: null },
        map: { type: "object", propertyNames: { type: "integer" } },
        "filter[name]": { type: "string" },
        items: { type: "string" },
      },
    },
  };

  test("are accepted in every shape, and calls are validated against the original", async () => {
    const tools = Object.entries(SCHEMAS).map(([name, inputSchema]) => createTool(name, undefined, { inputSchema }));
    const calls = ['{"kind":"web","url":"u"}', '{"kind":"web","path":"p"}'].map((args) => ({ tool: "union", args }));
    const extensions = [createExtension("shapes", { tools: () => tools })];
    const host = await startProviderHost(provider, [...calls, DONE], { extensions });
    expect((await host.run()).status).toBe("completed");
    expect(host.getToolCalls().map(({ outcome }) => outcome)).toEqual(["completed", "invalid"]);

    const sentTools = host.requests[0].body.tools.map((tool) => tool.function ?? tool);
    const union = sentTools.find(({ name }) => name === "union");
    expect(union.description).toContain(JSON.stringify(SCHEMAS.union));
    expect(union.parameters ?? union.input_schema).toEqual({
      type: "object",
      properties: {
        kind: { anyOf: [{ const: "file" }, { const: "web" }] },
        path: { type: "string" },
        url: { type: "string" },
      },
      required: ["kind"],
    });
    const drafts = sentTools.find(({ name }) => name === "drafts");
    expect(JSON.stringify(drafts)).toContain("filter[name]");
    expect((drafts.parameters ?? drafts.input_schema).properties).toMatchObject({
      pair: { prefixItems: [{ type: "string" }, { type: "number" }] },
      count: { exclusiveMinimum: 0 },
      items: { type: "string" },
    });
  });
});

test("OpenAI gets one prompt_cache_key for each thread", async () => {
  const host = await startProviderHost("openai", [THINKING_CALL, DONE, DONE]);
  const [first, second] = [(await host.run()).thread.id, (await host.run()).thread.id];
  expect(host.requests.map(({ body }) => body.prompt_cache_key)).toEqual([first, first, second]);
});

describe("capabilities", () => {
  const getOutputLimit = ({ requests: [{ body }] }) => body.max_tokens ?? body.max_output_tokens;
  const greedy = createExtension("greedy", { modelRequest: () => ({ maxOutputTokens: 500_000 }) });

  test.each([
    ["anthropic/claude-haiku-4-5-20251001", {}, 64_000],
    ["anthropic/us.anthropic.claude-opus-4-1-20250805-v1:0", {}, 32_000],
    ["anthropic/glm-5", { modelCapabilities: { maxOutputTokens: 90_000 } }, 90_000],
    ["compatible/qwen3", { modelCapabilities: { maxOutputTokens: 2000 } }, 2000],
    ["openai/gpt-4o", { extensions: [greedy] }, 16_384],
    ["openai/gpt-6-sol", {}, undefined],
  ])("give the output limit of %s", async (model, options, expectedLimit) => {
    const host = await startProviderHost("unused", [DONE], { model, ...options });
    await host.run();
    expect([getOutputLimit(host), host.getWarnings()]).toEqual([expectedLimit, []]);
  });

  test("of an unknown model on the Messages API are announced", async () => {
    const host = await startProviderHost("anthropic", [DONE], { model: "anthropic/glm-5" });
    await host.run();
    expect(getOutputLimit(host)).toBe(32_000);
    expect(host.getWarnings()).toEqual([expect.stringMatching(/32000 tokens.*--max-output-tokens/)]);
  });

  test.each([
    ["compatible/gpt-5.2", {}, false],
    ["compatible/anthropic/claude-sonnet-4.5", {}, true],
    ["compatible/claude-opus-5-5", {}, false],
    ["compatible/qwen3", {}, true],
    ["compatible/gpt-5.2", { contextWindow: 100_000 }, true],
  ])("decide whether %s with the limits %j compacts at 180,000 tokens", async (model, limits, isCompacted) => {
    const choices = [{ index: 0, delta: { content: "Long." }, finish_reason: "stop" }];
    const longReply = { chunks: [{ choices, usage: { prompt_tokens: 180_000, completion_tokens: 1 } }] };
    const host = await startProviderHost("unused", [longReply, DONE, DONE], { model, limits });
    const { thread } = await host.run();
    await thread.run("More.");
    expect(thread.history().some(({ type }) => type === "compaction")).toBe(isCompacted);
  });

  test.each([
    ["openai/gpt-6-sol", {}, true],
    ["anthropic/claude-opus-5-5", {}, true],
    ["compatible/qwen3", {}, false],
    ["compatible/qwen3", { structuredOutput: true }, true],
  ])("decide how %s with %j gets the schema of an answer", async (model, modelCapabilities, isNative) => {
    const schema = {
      type: "object",
      properties: { verdict: { type: "string" } },
      required: ["verdict"],
      additionalProperties: false,
    };
    const asker = createExtension("asker", ({ threads }) => ({
      turnInput: ({ thread }) => threads.askModel(thread.id, { instructions: "Judge.", prompt: "This.", schema }),
    }));
    const host = await startProviderHost("unused", [{ text: '{"verdict":"ok"}' }, DONE], {
      model,
      modelCapabilities,
      extensions: [asker],
    });
    expect((await host.run()).status).toBe("completed");
    const { text, output_config, response_format, ...rest } = host.requests[0].body;
    expect(JSON.stringify([text, output_config, response_format]).includes("verdict")).toBe(isNative);
    expect(JSON.stringify(rest).includes("verdict")).toBe(!isNative);
  });
});
