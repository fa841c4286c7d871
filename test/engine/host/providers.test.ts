import { describe, expect, test } from "vitest";
import { createSession } from "../../../engine/host/index.ts";
import { createTestEnvironment } from "../../support/environment.ts";
import { startProviderHost } from "../../support/provider-host.ts";

describe.each(["openai", "anthropic", "compatible"])("%s", (provider) => {
  test("streams text, runs a call, sends its result back and reports cached tokens", async () => {
    const host = await startProviderHost(provider, [{ tool: "echo", args: '{"word":"hi"}' }, { text: "All done." }]);
    expect(await host.run()).toMatchObject({ status: "completed", reply: "All done." });
    expect(host.getEvents("item.delta").map(({ text }) => text)).toEqual(["All ", "done."]);
    expect(host.getRequestBody(1)).toContain("echoed hi");
    expect(host.getEvents("usage")[0].usage).toMatchObject({ input: 100, cachedInput: 40, output: 7 });
    const keys = JSON.stringify(host.requests[0].headers).match(/fake-\w+/g) ?? [];
    expect(keys).toEqual(provider === "compatible" ? [] : [`fake-${provider}`]);
  });

  test("honours Retry-After on a 429, and backs off exponentially after a 5xx", async () => {
    const busy = { status: 429, headers: { "retry-after": "7" } };
    const host = await startProviderHost(provider, [busy, { status: 500 }, { status: 529 }, { text: "Done." }]);
    expect((await host.run()).status).toBe("completed");
    expect(host.waits).toEqual([7000, 1000, 2000]);
  });

  test("fails after five attempts", async () => {
    const host = await startProviderHost(provider, () => ({ status: 503 }));
    expect((await host.run()).error.kind).toBe("retryable");
    expect(host.requests).toHaveLength(5);
  });

  test.each(["end", "reset"])("discards the text and calls of an interrupted stream (%s)", async (cut) => {
    const halfCall = { tool: "echo", args: '{"word":"hi"}             ', cut };
    const host = await startProviderHost(provider, [{ text: "Half of this.", cut }, halfCall, { text: "Whole." }]);
    const { thread, status } = await host.run();
    expect(status).toBe("completed");
    expect(thread.history().map(({ text }) => text)).toEqual(["Go.", "Whole."]);
  });

  test("reports malformed arguments to the model, in a request that the provider can still encode", async () => {
    const host = await startProviderHost(provider, [{ tool: "echo", args: '{"word": oops' }, { text: "Sorry." }]);
    expect((await host.run()).status).toBe("completed");
    expect(host.getToolCalls()).toMatchObject([{ outcome: "invalid", errorCode: "bad-input", input: '{"word": oops' }]);
    expect(host.getRequestBody(1)).toContain("must be a JSON object");
  });

  test.each([
    ["auth", { status: 401, body: "Bad key." }],
    ["usage-limit", { status: 429, code: "insufficient_quota" }],
    ["usage-limit", { status: 400, body: "Your credit balance is too low." }],
    ["invalid-request", { status: 404, body: "No such model." }],
    ["refusal", { text: "No.", refusal: true }],
  ])("fails as %s without another attempt", async (kind, reply) => {
    const host = await startProviderHost(provider, [reply]);
    expect(await host.run()).toMatchObject({ status: "failed", error: { kind } });
    expect(host.requests).toHaveLength(1);
  });

  test("compacts on a context overflow error, and continues", async () => {
    const full = { status: 400, body: "prompt is too long: 9 tokens > 8 maximum" };
    const host = await startProviderHost(provider, [
      { text: "Old answer." },
      full,
      { text: "SUMMARY" },
      { text: "New answer." },
    ]);
    const { thread } = await host.run("Old question.");
    expect((await thread.run("New question.")).reply).toBe("New answer.");
    expect(host.getRequestBody(3)).toMatch(/SUMMARY.*New question/);
    expect(host.getRequestBody(3)).not.toContain("Old answer");
  });
});

test("a Retry-After over 60 seconds is a usage limit, with retryAt", async () => {
  const host = await startProviderHost("openai", [{ status: 429, headers: { "retry-after": "3600" } }]);
  expect((await host.run()).error).toMatchObject({ kind: "usage-limit", retryAt: 3_600_000 });
});

test("a stalled stream is aborted and retried", async () => {
  let requests = 0;
  const createReplies = () => (requests++ === 0 ? { text: "Never ends.", hang: true } : { text: "Done." });
  const host = await startProviderHost("compatible", createReplies, { limits: { stallMs: 300, attempts: 20 } });
  expect((await host.run()).reply).toBe("Done.");
  expect(host.getEvents("model.retry")[0].message).toContain("silent");
});

test("a call that the server could not parse is retried, with the reason", async () => {
  const host = await startProviderHost("compatible", [
    { status: 500, body: "error parsing tool call: x" },
    { text: "Done." },
  ]);
  expect((await host.run()).status).toBe("completed");
  expect(host.getRequestBody(1)).toContain("could not be read");
});

test("usage that the server does not report is estimated, with a warning", async () => {
  const host = await startProviderHost("compatible", [{ text: "word ".repeat(100), uncounted: true }]);
  await host.run();
  expect(host.getEvents("usage")[0].usage.output).toBeGreaterThanOrEqual(100);
  expect(host.getWarnings()).toEqual([expect.stringContaining("estimated")]);
});

test("signed reasoning is resent with its call, after a resume too", async () => {
  const replies = [{ thinking: "Hmm.", tool: "echo", args: "{}" }, { text: "Done." }, { text: "Again." }];
  const host = await startProviderHost("anthropic", replies);
  const { thread } = await host.run();
  await thread.close();
  await (await host.session.resumeThread(thread.id)).run("More.");
  expect(host.requests[2].body.messages[1].content[0]).toMatchObject({
    thinking: "Hmm.",
    signature: expect.stringMatching(/^signed:/),
  });
});

test("OpenAI is asked to store nothing, and to treat optional arguments as optional", async () => {
  const host = await startProviderHost("openai", [{ text: "Done." }]);
  await host.run();
  expect(host.requests[0].body.store).toBe(false);
  expect(host.requests[0].body.tools[0].strict).toBe(false);
});

test("a missing key fails before any request, and names its variable", async () => {
  const host = await startProviderHost("anthropic", [], { env: createTestEnvironment().env });
  expect((await host.run()).error).toMatchObject({
    kind: "auth",
    message: expect.stringContaining("ANTHROPIC_API_KEY"),
  });
  expect(host.requests).toEqual([]);
});

test.each([
  [{ model: "gpt" }, "bad-model"],
  [{ model: "constructor/x" }, "bad-model"],
  [{ model: "compatible/x" }, "bad-base-url"],
  [{ model: "compatible/x", baseUrl: "localhost:11434" }, "bad-base-url"],
  [{ model: "compatible/x", baseUrl: "http://me:made-up@127.0.0.1/v1" }, "bad-base-url"],
  [{ limits: { contextWindow: Number.NaN } }, "bad-limit"],
])("%j is refused as the session is created", (options, code) => {
  expect(() => createSession({ ...options, env: createTestEnvironment().env })).toThrow(
    expect.objectContaining({ code }),
  );
});
