import { expect, test } from "vitest";
import { createTestEnvironment } from "../../support/environment.ts";
import { startProviderHost } from "../../support/provider-host.ts";

const createChunk = (delta, finish_reason = "stop") => ({ choices: [{ index: 0, delta, finish_reason }] });
const createUsageReply = (usage) => ({ chunks: [createChunk({ content: "Done." }), { choices: [], usage }] });

test.each([
  ["reasoning is only in its total", { prompt_tokens: 10, completion_tokens: 5, total_tokens: 115 }, 105],
  ["its counts are not whole", { prompt_tokens: 9.5, completion_tokens: 4.5 }, 5],
])("a server's usage is counted in full where %s", async (_, usage, output) => {
  const host = await startProviderHost("compatible", [createUsageReply(usage)]);
  await host.run();
  expect(host.getEvents("usage")[0].usage).toMatchObject({ input: 10, output });
});

test("a server that counts zero tokens is one that reports no usage", async () => {
  const host = await startProviderHost("compatible", [
    createUsageReply({ prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 }),
  ]);
  await host.run();
  expect(host.getEvents("usage")[0].usage.input).toBeGreaterThan(100);
});

test("reasoning with no following text or call is not sent again", async () => {
  const host = await startProviderHost("anthropic", [{ thinking: "Hmm." }, { text: "Done." }]);
  const { thread } = await host.run();
  await thread.run("More.");
  expect(thread.history().map(({ type }) => type)).toContain("reasoning");
  expect(host.getRequestBody(1)).not.toContain("Hmm.");
});

test("blank text, an invalid tool name and a lone surrogate are sanitized before they are resent", async () => {
  const createCall = (index, name, input) => ({ index, id: `c${index}`, function: { name, arguments: input } });
  const tool_calls = [createCall(0, "functions.echo", "{}"), createCall(1, "echo", '{"word":"\\ud83d"}')];
  const host = await startProviderHost("compatible", [
    { chunks: [createChunk({ content: "\n\n", tool_calls })] },
    { text: "Done." },
  ]);
  await host.run();
  expect(host.requests[1].body.messages.slice(2)).toMatchObject([
    { content: null, tool_calls: [{ function: { name: "functions_echo" } }, { function: { name: "echo" } }] },
    { content: expect.stringContaining('no tool "functions.echo"') },
    { content: "echoed \ufffd" },
  ]);
});

test("Gemini's signature is resent with its call", async () => {
  const extra_content = { google: { thought_signature: "signed" } };
  const tool_calls = [{ id: "c", function: { name: "echo", arguments: "{}" }, extra_content }];
  const host = await startProviderHost("compatible", [{ chunks: [createChunk({ tool_calls })] }, { text: "Done." }]);
  await host.run();
  expect(host.requests[1].body.messages[2].tool_calls).toMatchObject([{ extra_content }]);
});

test.each([
  "input length and `max_tokens` exceed context limit: 9 + 8 > 16",
  "The input token count (9) exceeds the maximum number of tokens allowed (8)",
  "This model's maximum prompt length is 8 but the request contains 9 tokens",
  "Input is too long for requested model.",
])("history is compacted after: %s", async (body) => {
  const host = await startProviderHost("compatible", [{ status: 400, body }, { text: "SUMMARY" }, { text: "Done." }]);
  expect((await host.run()).reply).toBe("Done.");
});

test.each([
  [401, "auth"],
  [402, "usage-limit"],
  [400, "invalid-request"],
])("an error with the code %i within a stream is %s, and is not tried again", async (code, kind) => {
  const host = await startProviderHost("compatible", [{ chunks: [{ error: { code, message: "No." } }] }]);
  expect([(await host.run()).error.kind, host.requests.length]).toEqual([kind, 1]);
});

test.each(["made-up-key", "made-up\nkey"])(
  "no event holds the key %j, and the error names its variable",
  async (key) => {
    const echoAuthorization = ({ headers }) => ({ status: 401, body: `Refused: ${headers.authorization}` });
    const host = await startProviderHost("compatible", echoAuthorization, {
      env: { ...createTestEnvironment().env, HOOKCELL_API_KEY: key },
    });
    expect((await host.run()).error).toMatchObject({
      kind: "auth",
      message: expect.stringContaining("HOOKCELL_API_KEY"),
    });
    expect(JSON.stringify(host.events)).not.toContain("made-up");
  },
);

test("the call in which a reply reached its output limit does not run, though its arguments are valid", async () => {
  const calls = ["echo whole", "echo par"].map((command, index) => ({
    index,
    id: `call_${index}`,
    function: { name: "Bash", arguments: JSON.stringify({ command }) },
  }));
  const host = await startProviderHost("compatible", [
    { chunks: [createChunk({ tool_calls: calls }, "length")] },
    { text: "Done." },
  ]);
  await host.run();
  expect(host.getToolCalls()).toMatchObject([{ output: "whole\n" }, { outcome: "invalid", errorCode: "cut-off" }]);
});
