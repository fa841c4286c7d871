import { expect, test } from "vitest";
import { createSession } from "../../../engine/host/index.ts";
import { createTestEnvironment } from "../../support/environment.ts";
import { createBashCall, createExtension, createTestHost } from "../../support/host.ts";
import { startProviderServer } from "../../support/providers.ts";
import { startProxy } from "../../support/proxy.ts";

const DONE = { text: "Done." };

/** `getVariables` receives the server's URL. Both proxy variables are set, so no request can leave the loopback. */
async function startHost(model, getVariables, { replies = [DONE, DONE], ...options } = {}) {
  const server = await startProviderServer(replies);
  const proxy = await startProxy(server);
  const fixture = createTestEnvironment();
  const proxies = { HTTP_PROXY: `http://${proxy.address}`, https_proxy: proxy.address };
  const keys = { OPENAI_API_KEY: "fake-openai", ANTHROPIC_API_KEY: "fake-anthropic" };
  const env = { ...fixture.env, ...proxies, ...keys, ...getVariables(server.url) };
  return { ...createTestHost([], { fixture, model, env, limits: { attempts: 1 }, ...options }), server, proxy };
}

test.each([
  ["openai", "OPENAI_BASE_URL", "/v1/", "/v1/responses"],
  ["openai", "OPENAI_API_BASE", "/team/v1", "/team/v1/responses"],
  ["anthropic", "ANTHROPIC_BASE_URL", "/team", "/team/v1/messages"],
  ["anthropic", "ANTHROPIC_BASE_URL", "/v1", "/v1/messages"],
])(
  "%s obeys %s with the path %s, and reaches loopback without the proxy",
  async (provider, variable, path, expectedPath) => {
    const host = await startHost(`${provider}/m`, (url) => ({ [variable]: new URL(path, url).href }));
    expect((await host.run()).status).toBe("completed");
    expect([host.server.requests[0].path, host.proxy.targets]).toEqual([expectedPath, []]);
  },
);

test("baseUrl overrides the variable, and another provider's model uses its own variable", async () => {
  const gateway = await startProviderServer([DONE]);
  const asker = createExtension("asker", ({ threads }) => ({
    turnInput: ({ thread }) =>
      threads.askModel(thread.id, { instructions: "Judge.", prompt: "This.", model: "anthropic/m" }),
  }));
  const getVariables = (url) => ({ OPENAI_BASE_URL: url, ANTHROPIC_BASE_URL: url });
  const host = await startHost("openai/m", getVariables, { baseUrl: gateway.url, extensions: [asker] });
  await host.run();
  const listKeys = ({ requests }) => JSON.stringify(requests.map(({ headers }) => headers)).match(/fake-\w+/g);
  expect([listKeys(gateway), listKeys(host.server)]).toEqual([["fake-openai"], ["fake-anthropic"]]);
});

test.each([
  "gateway.invalid/v1",
  "ftp://gateway.invalid",
  "https://me:made-up@gateway.invalid",
  "me:made-up@gateway.invalid",
])("OPENAI_BASE_URL=%s is an error, and not a fallback to the public API", (url) => {
  const env = { ...createTestEnvironment().env, OPENAI_BASE_URL: url };
  const expectedError = { code: "bad-base-url", message: expect.not.stringContaining("made-up") };
  expect(() => createSession({ model: "openai/m", env })).toThrow(expect.objectContaining(expectedError));
});

test("ANTHROPIC_AUTH_TOKEN is sent to a gateway in place of the API key, and is hidden from Bash", async () => {
  const { input } = createBashCall("env");
  const replies = [{ tool: "Bash", args: JSON.stringify(input) }, DONE];
  const host = await startHost(
    "anthropic/m",
    (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_AUTH_TOKEN: "fake-token" }),
    { replies },
  );
  await host.run();
  expect(JSON.stringify(host.server.requests[1]).match(/(Bearer )?fake-\w+/g)).toEqual(["Bearer fake-token"]);
});

test("ANTHROPIC_AUTH_TOKEN is not a key for the public API", async () => {
  const host = await startHost("anthropic/m", () => ({ ANTHROPIC_API_KEY: "", ANTHROPIC_AUTH_TOKEN: "fake-token" }));
  expect([(await host.run()).error.kind, host.proxy.targets]).toEqual(["auth", []]);
});

test("a redirect does not carry the key to another server", async () => {
  const other = await startProviderServer([DONE]);
  const replies = [{ status: 307, headers: { location: `${other.url}/messages` } }];
  const host = await startHost("anthropic/m", (url) => ({ ANTHROPIC_BASE_URL: url }), { replies });
  expect((await host.run()).error).toMatchObject({
    kind: "invalid-request",
    message: expect.stringContaining(other.url),
  });
  expect(other.requests).toEqual([]);
});

test("HTTP_PROXY carries the request and the streamed reply", async () => {
  const host = await startHost("openai/m", () => ({ OPENAI_BASE_URL: "http://gateway.invalid/v1" }));
  expect((await host.run()).reply).toBe("Done.");
  expect(host.proxy.targets).toEqual(["http://gateway.invalid/v1/responses"]);
});

test.for([
  [{ NO_PROXY: "other.invalid,0.0.0.0" }, 0],
  [{ no_proxy: "*" }, 0],
  [{ NO_PROXY: "other.invalid" }, 1],
])("with %j, the proxy gets %i requests", async ([variables, expectedCount]) => {
  // 0.0.0.0 reaches the test's loopback server, but is not exempt from the proxy as 127.0.0.1 is.
  const getVariables = (url) => ({ OPENAI_BASE_URL: url.replace("127.0.0.1", "0.0.0.0"), ...variables });
  const host = await startHost("openai/m", getVariables);
  expect([(await host.run()).reply, host.proxy.targets.length]).toEqual(["Done.", expectedCount]);
});

test("an interrupt ends a stream that passes through the proxy", async () => {
  const replies = [{ text: "Never ends.", hang: true }];
  const host = await startHost("openai/m", () => ({ OPENAI_BASE_URL: "http://gateway.invalid/v1" }), { replies });
  const thread = await host.session.startThread();
  const end = thread.run("Go.");
  await expect.poll(() => host.getEvents("item.delta")).toHaveLength(1);
  await thread.interrupt();
  expect((await end).status).toBe("interrupted");
});

test("https_proxy without a scheme is asked for a tunnel, and its refusal is reported", async () => {
  const host = await startHost("openai/m", () => ({ OPENAI_BASE_URL: "https://gateway.invalid/v1" }));
  expect((await host.run()).error.message).toContain("403");
  expect(host.proxy.targets).toEqual(["gateway.invalid:443"]);
});

test("an unsupported proxy is an error that names its variable", async () => {
  const variables = { OPENAI_BASE_URL: "http://gateway.invalid/v1", HTTP_PROXY: "socks5://me:made-up@127.0.0.1" };
  const { error } = await (await startHost("openai/m", () => variables)).run();
  expect(error).toEqual({
    kind: "invalid-request",
    message: "HTTP_PROXY is not an http or https URL. Correct or unset HTTP_PROXY.",
  });
});
