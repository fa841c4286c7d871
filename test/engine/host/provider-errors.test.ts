import { expect, test } from "vitest";
import { startProviderHost } from "../../support/provider-host.ts";

const DONE = { text: "Done." };

function createGeminiError(quotaId, retryDelay, suffix = "") {
  const message = `You exceeded your current quota, please check your plan and billing details.${suffix}`;
  const details = [{ violations: [{ quotaId }] }, ...(retryDelay ? [{ retryDelay }] : [])];
  return { status: 429, json: [{ error: { code: 429, message, status: "RESOURCE_EXHAUSTED", details } }] };
}

const createFinish = (finish_reason) => ({
  chunks: [{ choices: [{ index: 0, delta: { content: "Half" }, finish_reason }] }],
});

test.each([
  [1500, { status: 429, body: "Rate limit reached. Please try again in 1.5s. Visit the docs." }],
  [20, { status: 429, body: "Please try again in 20ms." }],
  [7000, { status: 429, body: "Please retry after 7 seconds." }],
  [3000, { status: 429, body: "Please try again in 9s.", headers: { "retry-after": "3" } }],
  [12_000, { status: 429, json: { error: { message: "Slow down.", retry_after: 12 } } }],
  [11_054, { chunks: [{ error: { code: "rate_limit_exceeded", message: "Please try again in 11.054s." } }] }],
  [26_000, createGeminiError("GenerateRequestsPerMinutePerProjectPerModel-FreeTier", "26s")],
  [60_000, createGeminiError("GenerateContentInputTokensPerModelPerMinute")],
])("the host waits %i ms after %j", async (waitMs, reply) => {
  const host = await startProviderHost("compatible", [reply, DONE]);
  expect([(await host.run()).status, host.waits]).toEqual(["completed", [waitMs]]);
});

test("the host waits as long as an error event of the Responses API says", async () => {
  const error = { code: "rate_limit_exceeded", message: "Rate limit reached. Please try again in 4s." };
  const failed = { type: "response.failed", sequence_number: 1, response: { error } };
  const host = await startProviderHost("openai", [{ chunks: [failed] }, DONE]);
  expect([(await host.run()).status, host.waits]).toEqual(["completed", [4000]]);
});

test.each([
  [3_723_000, { status: 429, body: "Please try again in 1h2m3s." }],
  [
    900_000,
    { status: 429, json: { error: { type: "usage_limit_reached", message: "Limit.", resets_in_seconds: 900 } } },
  ],
  [
    Date.UTC(2030, 1),
    {
      status: 400,
      body: "You have reached your specified API usage limits. You will regain access on 2030-02-01 at 00:00 UTC.",
    },
  ],
  [undefined, { status: 429, body: "You exceeded your current quota, please check your plan and billing details." }],
  [undefined, createGeminiError("GenerateRequestsPerDayPerProjectPerModel-FreeTier", "26s")],
  [undefined, createGeminiError("RequestsPerMinute", "9s", " Quota exceeded for metric: a/b, limit: 0, model: m")],
])("a usage limit has the retryAt %s after %j", async (retryAt, reply) => {
  const host = await startProviderHost("compatible", [reply]);
  const { error } = await host.run();
  expect([error.kind, error.retryAt, host.requests.length]).toEqual(["usage-limit", retryAt, 1]);
});

test.each([
  [
    "auth",
    /API key not valid.*HOOKCELL_API_KEY/s,
    { status: 400, json: [{ error: { message: "API key not valid." } }] },
  ],
  ["invalid-request", /--max-output-tokens/, { status: 400, body: "max_tokens: 32000 > 8192" }],
])("an error of the kind %s gives its cause and remedy", async (kind, pattern, reply) => {
  const host = await startProviderHost("compatible", [reply]);
  expect((await host.run()).error).toMatchObject({ kind, message: expect.stringMatching(pattern) });
});

test.each(["openai", "anthropic", "compatible"])(
  "a reply that %s cuts off is kept, and fails the turn",
  async (provider) => {
    const host = await startProviderHost(provider, [{ text: "Half of", truncated: true }]);
    expect(await host.run()).toMatchObject({ status: "failed", error: { kind: "output-limit" }, reply: "Half of" });
    expect(host.getEvents("usage")).toHaveLength(1);
  },
);

test.each(["insufficient_system_resource", "MALFORMED_FUNCTION_CALL"])(
  "a reply that ends with %s is retried",
  async (reason) => {
    const host = await startProviderHost("compatible", [createFinish(reason), DONE]);
    expect((await host.run()).thread.history().map(({ text }) => text)).toEqual(["Go.", "Done."]);
  },
);

test.each([
  ["anthropic", { text: "Half", stopReason: "model_context_window_exceeded" }, 3],
  [
    "openai",
    { status: 429, body: "Request too large for gpt-4o in organization o on tokens per min (TPM): Limit 30000" },
    2,
  ],
])("history is compacted after %s answers %j", async (provider, reply, billedRequestCount) => {
  const host = await startProviderHost(provider, [reply, { text: "SUMMARY" }, DONE]);
  expect((await host.run()).reply).toBe("Done.");
  expect(host.getRequestBody(2)).toContain("SUMMARY");
  expect(host.getEvents("usage")).toHaveLength(billedRequestCount);
});

test("a summary that is cut off is requested again with a word limit, and never replaces the history", async () => {
  const truncated = { text: "Half a summ", truncated: true };
  const host = await startProviderHost("compatible", [DONE, truncated, truncated, truncated, { text: "SUMMARY" }]);
  const { thread } = await host.run();
  const listSummaries = () => thread.history().flatMap(({ type, text }) => (type === "compaction" ? text : []));
  expect([(await thread.compact()).error.kind, listSummaries()]).toEqual(["output-limit", []]);
  expect(host.getRequestBody(2)).toMatch(/at most \d+ words/);
  expect([(await thread.compact()).status, listSummaries()]).toEqual(["completed", ["SUMMARY"]]);
});
