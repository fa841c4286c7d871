import {
  type FetchLike,
  ReadBuffer,
  StreamableHTTPClientTransport,
  serializeMessage,
  type Transport,
} from "@modelcontextprotocol/client";
import { DEFAULT_INHERITED_ENV_VARS, StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { getErrorMessage } from "../../system/errors.ts";
import { fetchThroughProxy } from "../../system/proxy-fetch.ts";
import {
  type Capabilities,
  HookcellError,
  type HostedMcpServer,
  type McpProcess,
  type McpServer,
} from "../api/index.ts";
import { createBearerFetch } from "./bearer.ts";

export interface ProcessContext {
  cwd: string;
  env: Capabilities["env"];
}

export interface TransportObserver {
  onStart(serverProcess: McpProcess): void;
  /** Receives a chunk of a local server's stderr. */
  onStderr(text: string): void;
  /** Receives each bearer token before it is sent to a remote server. */
  onToken(token: string): void;
}

export function createTransport(
  server: McpServer | HostedMcpServer,
  { cwd, env }: ProcessContext,
  observer: TransportObserver,
): Transport {
  if ("start" in server) return createHostedTransport(server, observer);
  if ("url" in server) return createRemoteTransport(server, env, observer);
  const inherited = DEFAULT_INHERITED_ENV_VARS.flatMap((name) => (env[name] === undefined ? [] : [[name, env[name]]]));
  const transport = new StdioClientTransport({
    command: server.command,
    args: [...(server.args ?? [])],
    env: { ...Object.fromEntries(inherited), ...server.env },
    cwd: server.cwd ?? cwd,
    stderr: "pipe",
  });
  transport.stderr?.on("data", (chunk) => observer.onStderr(String(chunk)));
  return transport;
}

function createRemoteTransport(
  { url, headers, getToken }: Extract<McpServer, { url: string }>,
  env: ProcessContext["env"],
  observer: TransportObserver,
): Transport {
  const baseFetch: FetchLike = (input, init) => fetchThroughProxy(env, input, init);
  try {
    const request = new Request(url, { headers: { ...headers } });
    return new StreamableHTTPClientTransport(new URL(request.url), {
      requestInit: { headers: request.headers },
      fetch: getToken ? createBearerFetch(baseFetch, getToken, observer.onToken) : baseFetch,
    });
  } catch {
    // Omit the cause: its message quotes the invalid value, which may be a secret.
    throw new HookcellError("bad-server", "The server's URL or one of its headers is invalid.", "");
  }
}

/** Creates a stdio transport that uses the SDK's message framing over a process that the host starts. */
function createHostedTransport(server: HostedMcpServer, observer: TransportObserver): Transport {
  const buffer = new ReadBuffer();
  let startPromise: Promise<McpProcess> | undefined;

  function handleStdout(chunk: Buffer): void {
    try {
      buffer.append(chunk);
    } catch (error) {
      observer.onStderr(getErrorMessage(error));
      void transport.close();
    }
    for (;;) {
      try {
        const message = buffer.readMessage();
        if (!message) return;
        transport.onmessage?.(message);
      } catch {
        // Many servers print a banner or a log line between their messages.
      }
    }
  }

  const transport: Transport = {
    async start() {
      startPromise = server.start();
      const serverProcess = await startPromise;
      const { stdout, stderr, exited } = serverProcess;
      observer.onStart(serverProcess);
      const drained = [stdout, stderr].map((stream) => new Promise((resolve) => stream.once("close", resolve)));
      stdout.on("data", handleStdout);
      stderr.setEncoding("utf8").on("data", observer.onStderr);
      void Promise.race([Promise.all([exited, ...drained]), exited.then(waitForGracePeriod)]).then(() =>
        transport.onclose?.(),
      );
    },
    async send(message) {
      (await startPromise)?.stdin.write(serializeMessage(message));
    },
    async close() {
      const serverProcess = await startPromise?.catch(() => undefined);
      if (!serverProcess) return;
      serverProcess.stdin.end();
      await Promise.race([serverProcess.exited, waitForGracePeriod()]);
      await serverProcess.stop();
    },
  };
  return transport;
}

/** Resolves after the 500 ms that a server gets to shut down cleanly. */
export function waitForGracePeriod(): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, 500).unref());
}
