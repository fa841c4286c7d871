import { PassThrough } from "node:stream";
import { onTestFinished } from "vitest";
import { serve } from "../../engine/serve/index.ts";
import { queue } from "../../extensions/queue/index.ts";
import { createTestEnvironment } from "./environment.ts";
import { createTestHost } from "./host.ts";
import { createRpcClient } from "./rpc.ts";

/**
 * Starts an in-process server on a scripted model, with an initialized client. Other options go to `createTestHost`.
 */
export async function startTestServer(
  script = [],
  { answers, addons, extensions = [], initialize = true, ...options } = {},
) {
  const fixture = options.fixture ?? createTestEnvironment();
  const input = new PassThrough();
  const client = createRpcClient((text) => input.writable && input.write(text), answers);
  let host;
  const serving = serve({
    input,
    send: (message) => client.receive(JSON.stringify(message)),
    createSession(sessionOptions) {
      host = createTestHost(script, {
        ...options,
        ...sessionOptions,
        fixture,
        extensions: [queue, ...extensions, ...sessionOptions.extensions],
      });
      return host.session;
    },
    model: "scripted/scripted",
    cwd: fixture.project,
    state: fixture.path("~/.local/state/hookcell"),
    addons,
  });
  onTestFinished(() => void input.end());
  if (initialize) await client.initialize();
  return {
    ...host,
    ...client,
    serving,
    getItems: () => client.getAllParams("item/completed").map(({ item }) => item),
    disconnect() {
      input.end();
      return serving.closed;
    },
  };
}
