import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import type { Agent } from "../../../schemas/dialects.ts";
import { type Reply, WIRE_FORMATS } from "./wire-formats.ts";

/** The replies in order, followed by a default text reply; or a function, possibly async, that returns each reply. */
export type Script = readonly Reply[] | ((request: string, index: number) => Reply | Promise<Reply>);

export interface Model {
  /** The body of each request of the agent's main loop. */
  requests: string[];
  /** Replaces the script and clears `requests`. */
  setScript(script: Script): void;
  close(): void;
}

/** Starts a scripted model on `socketPath`, which `inside.mjs` proxies to loopback in the agent's network namespace. */
export async function startScriptedModel(agent: Agent, socketPath: string): Promise<Model> {
  const wireFormat = WIRE_FORMATS[agent];
  let script: Script = [];
  let responseCount = 0;

  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => "");
    let reply: Reply = { text: "Done." };
    if (wireFormat.isMainLoopRequest(request.url ?? "", body)) {
      const index = model.requests.push(body) - 1;
      reply = (typeof script === "function" ? await script(body, index) : script[index]) ?? { text: `Done ${index}.` };
    } else if (request.method !== "POST") {
      return void response.writeHead(404).end();
    }
    const events = wireFormat.createEvents(
      "shell" in reply ? wireFormat.createShellCall(reply.shell) : reply,
      ++responseCount,
    );
    const lines = events.map(
      (event) => `${"type" in event ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`,
    );
    response.writeHead(200, { "content-type": "text/event-stream" }).end(lines.join(""));
  });
  server.keepAliveTimeout = 600_000;
  await once(server.listen(socketPath), "listening");

  const model: Model = {
    requests: [],
    setScript(newScript) {
      script = newScript;
      model.requests = [];
    },
    close: () => server.close().closeAllConnections(),
  };
  return model;
}
