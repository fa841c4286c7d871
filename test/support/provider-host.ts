import { createTestEnvironment } from "./environment.ts";
import { createExtension, createTestHost, createTool } from "./host.ts";
import { startProviderServer } from "./providers.ts";

const KEYS = { OPENAI_API_KEY: "fake-openai", ANTHROPIC_API_KEY: "fake-anthropic" };

/**
 * Starts a host on a real provider package and a scripted server, with an `echo` tool and a clock that skips delays.
 */
export async function startProviderHost(provider, replies, options = {}) {
  const server = await startProviderServer(replies);
  const fixture = createTestEnvironment();
  const waits = [];
  const clock = {
    now: () => 0,
    after(ms, callback) {
      waits.push(ms);
      setImmediate(callback);
      return () => {};
    },
  };
  const extensions = [
    createExtension("echo", { tools: () => [createTool("echo", ({ input }) => `echoed ${input.word}`)] }),
  ];
  const providerOptions = {
    model: `${provider}/m`,
    baseUrl: server.url,
    env: { ...fixture.env, ...KEYS },
    clock,
    extensions,
  };
  const host = createTestHost([], { fixture, ...providerOptions, ...options });
  return { ...host, ...server, waits, getRequestBody: (index) => JSON.stringify(server.requests[index].body) };
}
