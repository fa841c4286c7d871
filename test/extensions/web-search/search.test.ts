import { expect, test } from "vitest";
import { createTestEnvironment } from "../../support/environment.ts";
import { startHttpServer } from "../../support/http-server.ts";
import { runWebCalls } from "./support.ts";

const CALL = { tool: "WebSearch", input: { query: "node 26 & ffi" } };
const SOURCE = { url: "https://example.invalid/ffi", title: "FFI" };
const USAGE = { input_tokens: 5000, output_tokens: 40 };

const createMessage = (...content) => ({ type: "message", id: "1", content, stop_reason: "end_turn", usage: USAGE });
const createSearchBlocks = (content) => [
  { type: "server_tool_use", id: "search_1", name: "web_search", input: CALL.input },
  { type: "web_search_tool_result", tool_use_id: "search_1", content },
];

const RESPONSES = {
  anthropic: createMessage(...createSearchBlocks([{ type: "web_search_result", ...SOURCE, encrypted_content: "x" }]), {
    type: "text",
    text: "It is stable.",
  }),
  openai: {
    id: "1",
    usage: USAGE,
    output: [
      {
        type: "web_search_call",
        id: "search_1",
        status: "completed",
        action: { type: "search", query: "ffi", sources: [{ type: "url", url: SOURCE.url }] },
      },
      {
        type: "message",
        role: "assistant",
        id: "message_1",
        content: [
          {
            type: "output_text",
            text: "It is stable.",
            annotations: [{ type: "url_citation", ...SOURCE, start_index: 0, end_index: 2 }],
          },
        ],
      },
    ],
  },
};

async function searchAtProvider(provider, reply, { key = "fake-provider-key", ...options } = {}) {
  const server = await startHttpServer(() => reply);
  const fixture = createTestEnvironment();
  const prefix = provider.toUpperCase();
  const env = { ...fixture.env, [`${prefix}_API_KEY`]: key, [`${prefix}_BASE_URL`]: `${server.url}/v1` };
  return { ...(await runWebCalls([CALL], { model: `${provider}/m` }, { fixture, env, ...options })), server };
}

async function searchAtSearxng(reply, settings, options) {
  const server = await startHttpServer(() => reply);
  const searxng_url = `http://user:fake-password@${server.host}/searx/`;
  return { ...(await runWebCalls([CALL], { searxng_url, ...settings }, options)), server };
}

test("SearXNG gets the query, and the model and the client get the results", async () => {
  const { server, results, getEvents } = await searchAtSearxng({
    json: { results: [{ ...SOURCE, content: "Calls C." }, { title: "No URL" }], unresponsive_engines: [["a", "b"]] },
  });
  expect(server.requests).toMatchObject([
    { path: "/searx/search?q=node+26+%26+ffi&format=json", headers: { authorization: expect.any(String) } },
  ]);
  expect(results[0].output).toBe(`FFI\n${SOURCE.url}\nCalls C.`);
  expect(getEvents("extension")).toMatchObject([{ name: "search", data: { service: "searxng", sources: [SOURCE] } }]);
});

test.for([
  [{ status: 403 }, "search.formats"],
  [{ body: "<html>" }, "not valid JSON"],
  [{ json: { results: "none" } }, "not a SearXNG result"],
  [{ json: { results: [], unresponsive_engines: [["brave", "timeout"]] } }, "brave: timeout"],
])("the SearXNG response %j is a typed error", async ([reply, message]) => {
  const { results, status } = await searchAtSearxng(reply);
  expect(results).toMatchObject([{ errorCode: "search-failed", output: expect.stringContaining(message) }]);
  expect([status, results[0].output.includes("fake-password")]).toEqual(["completed", false]);
});

test("a search that exceeds search_timeout is a typed error", async () => {
  expect((await searchAtSearxng(undefined, { search_timeout: 0.05 })).results[0].errorCode).toBe("search-timeout");
});

test("a PreToolUse hook refuses a query before the service gets it", async () => {
  const { results, server } = await searchAtSearxng({}, {}, { hooks: { PreToolUse: "grep -q ffi && exit 2" } });
  expect([results[0].outcome, server.getConnectionCount()]).toEqual(["blocked", 0]);
});

test.for([
  ["openai", { tools: [{ type: "web_search" }], store: false }, SOURCE.url],
  ["anthropic", { tools: [{ type: "web_search_20250305", name: "web_search" }] }, `FFI\n${SOURCE.url}`],
])(
  "%s searches with its own tool, and its tokens count as usage but not as context",
  async ([provider, body, source]) => {
    const { server, results, getEvents, thread } = await searchAtProvider(
      provider,
      { json: RESPONSES[provider] },
      { limits: { contextWindow: 4000 } },
    );
    const [request] = server.requests;
    expect(JSON.parse(request.body)).toMatchObject(body);
    expect(JSON.stringify(request.headers)).toContain("fake-provider-key");
    expect(String(request.body)).not.toContain("Go.");
    expect(results[0].output).toBe(`It is stable.\n\n${source}`);
    expect(getEvents("usage")[1]).toMatchObject({ itemId: results[0].id, usage: { input: 5000, output: 40 } });
    expect(thread.history().map(({ type }) => type)).toEqual(["user", "tool", "assistant"]);
  },
);

const createError = (status, message) => ({ status, json: { type: "error", error: { type: "error", message } } });
const SEARCH_ERROR = { type: "web_search_tool_result_error", error_code: "unavailable" };

test.for([
  ["provider-auth", createError(401, "Bad key fake-provider-key."), "Bad key [masked ANTHROPIC_API_KEY]"],
  ["provider-usage-limit", createError(402, "No credit."), "No credit."],
  ["provider-unavailable", createError(503, "Down."), "status 503"],
  ["provider-invalid-request", createError(400, "Search is disabled."), "Search is disabled."],
  ["search-failed", { json: createMessage(...createSearchBlocks(SEARCH_ERROR)) }, "unavailable"],
  ["search-failed", { json: createMessage({ type: "text", text: "From memory." }) }, "without searching"],
])("a provider's failure is the error %s, and the turn completes", async ([errorCode, reply, message]) => {
  const { results, status } = await searchAtProvider("anthropic", reply);
  expect([status, results]).toMatchObject(["completed", [{ errorCode, output: expect.stringContaining(message) }]]);
});

test("a missing key or a missing service is a typed error that names the remedy", async () => {
  const { results, server } = await searchAtProvider("openai", {}, { key: "" });
  const { results: withoutService } = await runWebCalls([CALL], {});
  expect([...results, ...withoutService]).toMatchObject([
    { errorCode: "provider-auth", output: expect.stringContaining("OPENAI_API_KEY") },
    { errorCode: "bad-model", output: expect.stringContaining("PROVIDER/NAME") },
  ]);
  expect(server.getConnectionCount()).toBe(0);
});
