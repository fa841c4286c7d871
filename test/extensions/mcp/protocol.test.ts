import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { validateToolInput } from "../../../engine/host/tools/input.ts";
import { createMcpCall, createMcpHost, declareUserServers, startRemoteServer } from "./support.ts";

const createTools = (...names) => names.map((name) => ({ name, inputSchema: { type: "object" } }));
const listOfferedTools = ({ model }) => model.requests[0].tools.flatMap((name) => name.split("mcp__s__").slice(1));

/** Starts an MCP server. Each of `handlers` returns the messages that answer its method, of which the last is the response. */
async function startServer(handlers) {
  const methods = {
    initialize: (params) => [
      { result: { ...params, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } } },
    ],
    "tools/list": () => [{ result: { tools: createTools("a", "b", "c") } }],
    ...handlers,
  };
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method, params } = await json(request);
    if (id === undefined) return response.writeHead(202).end();
    response.writeHead(200, { "content-type": "text/event-stream" });
    for await (const message of methods[method](params))
      response.write(`data: ${JSON.stringify({ jsonrpc: "2.0", ...(!message.method && { id }), ...message })}\n\n`);
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/mcp` };
}

const PAIR = [{ type: "string" }, { type: "number" }];

test.for([
  [undefined, { prefixItems: PAIR, items: false }],
  ["https://json-schema.org/draft/2020-12/schema", { prefixItems: PAIR, items: false }],
  ["https://json-schema.org/draft/2019-09/schema", { items: PAIR, unevaluatedItems: false }],
  ["http://json-schema.org/draft-07/schema#", { items: PAIR, additionalItems: false }],
  [undefined, { items: PAIR, additionalItems: false }],
])("a tuple is validated under $schema %s: %j", async ([$schema, pair]) => {
  const tool = { name: "t", inputSchema: { $schema, type: "object", properties: { pair } } };
  expect(await validateToolInput(tool, { pair: ["a", 1] })).toEqual({ pair: ["a", 1] });
  for (const invalidPair of [
    [1, "a"],
    ["a", 1, 2],
  ])
    expect(await validateToolInput(tool, { pair: invalidPair })).toMatch("not valid");
});

test.for([
  ["the next page", { result: { tools: createTools("b") } }, ["a", "b"]],
  ["the first page", { result: { tools: createTools("a"), nextCursor: "" } }, ["a"]],
  ["an error", { error: { code: -32602, message: "Invalid cursor." } }, ["a"]],
])("an empty cursor is followed, and may yield %s", async ([, response, expectedTools]) => {
  const firstPage = { result: { tools: createTools("a"), nextCursor: "" } };
  const s = await startServer({ "tools/list": ({ cursor }) => [cursor === "" ? response : firstPage] });
  const host = createMcpHost(["Done."], { servers: { s } });
  await host.run();
  expect(listOfferedTools(host)).toEqual(expectedTools);
});

test("structuredContent follows the text, unless the text is the same JSON", async () => {
  const s = await startServer({
    "tools/call": ({ arguments: { text } }) => [
      { result: { content: [{ type: "text", text }], structuredContent: { id: 7 } } },
    ],
  });
  const calls = ["Created.", '{ "id": 7 }'].map((text) => createMcpCall("s__a", { text }));
  const host = createMcpHost([...calls, "Done."], { servers: { s } });
  await host.run();
  expect(host.getResults()).toEqual(['Created.\n{"id":7}', '{ "id": 7 }']);
});

test("a call has a progress token, and its progress appears in the status line until it ends", async () => {
  const getStatusTexts = () => host.getEvents("status").map(({ text }) => text);
  const s = await startServer({
    async *"tools/call"({ _meta: { progressToken } }) {
      yield { method: "notifications/progress", params: { progressToken, progress: 1, total: 2 } };
      await expect.poll(getStatusTexts).toHaveLength(1);
      yield { result: { content: [] } };
    },
  });
  const host = createMcpHost([createMcpCall("s__a"), "Done."], { servers: { s } });
  await host.run();
  expect(getStatusTexts()).toEqual(["mcp__s__a: 1/2", null]);
});

test.for([
  [{ disabled_tools: ["a"] }, ["b", "c"]],
  [{ enabled_tools: ["a", "b"], disabled_tools: ["a"] }, ["b"]],
  [{ includeTools: ["a", "c"], excludeTools: ["a"] }, ["c"]],
  [{ enabled_tools: [] }, []],
])("a server with %j offers %j, and other tools cannot be called", async ([filter, expectedTools]) => {
  const fixture = declareUserServers({ s: { ...(await startServer()), ...filter } });
  const host = createMcpHost([createMcpCall("s__a"), "Done."], { fixture });
  await host.run();
  expect(listOfferedTools(host)).toEqual(expectedTools);
  expect(host.getToolCalls()).toMatchObject([{ outcome: "invalid" }]);
  expect(host.getWarnings()).toEqual([]);
});

test("a warning names the keys of a server that have no effect", async () => {
  const entry = { ...(await startServer()), description: "A server.", required: true };
  const host = createMcpHost(["Done."], { fixture: declareUserServers({ s: entry }) });
  await host.run();
  expect(host.getWarnings()).toEqual(['The MCP server "s" has keys that hookcell ignores: required.']);
});

test("Codex's keys for a server's headers and bearer token apply", async () => {
  const receivedHeaders = [];
  const { url } = await startRemoteServer((headers) => void receivedHeaders.push(headers));
  const fixture = declareUserServers({
    s: { url, http_headers: { "X-Team": "a" }, env_http_headers: { "X-Key": "KEY" }, bearer_token_env_var: "TOKEN" },
  });
  const host = createMcpHost(["Done."], { fixture, env: { ...fixture.env, KEY: "fake-key", TOKEN: "fake-token" } });
  await host.run();
  expect(receivedHeaders[0]).toMatchObject({ "x-team": "a", "x-key": "fake-key", authorization: "Bearer fake-token" });
  expect(host.getWarnings()).toEqual([]);
});
