import { HookcellError, isRecord } from "../../system/errors.ts";
import { Client } from "./client.ts";
import { formatIgnoredWarning } from "./ignored-params.ts";
import { readLines } from "./lines.ts";
import { createHookMethods } from "./methods/hooks.ts";
import { createInitializeMethod } from "./methods/initialize.ts";
import { createThreadMethods } from "./methods/threads.ts";
import { createTurnMethods } from "./methods/turns.ts";
import { type Incoming, MESSAGE_BYTES, type Methods, readMessage } from "./rpc.ts";
import { Server, type ServerOptions } from "./server.ts";

export { defineMethod } from "./rpc.ts";
export type { Addon, ServerOptions } from "./server.ts";
export { toSeconds } from "./wire/threads.ts";

export interface ServeOptions extends ServerOptions {
  input: AsyncIterable<Uint8Array>;
  /** Writes one message as one line. */
  send(message: object): void;
}

export interface Serving {
  /** Resolves once the input has ended, or `close` was called, and every thread has drained. */
  readonly closed: Promise<void>;
  /** Refuses new requests, completes pending ones, and waits up to `graceMs` for running turns. */
  close(options?: { graceMs?: number }): void;
}

type Request = Incoming & { kind: "request" };

/** Serves one session to one client, in the part of Codex's app-server protocol that the host covers. */
export function serve(options: ServeOptions): Serving {
  const client = new Client(options.send);
  const server = new Server(client, options);
  const methods: Methods = Object.assign(
    {
      initialize: createInitializeMethod(server),
      ...createThreadMethods(server),
      ...createTurnMethods(server),
      ...createHookMethods(server),
    },
    ...server.addons.map((addon) => addon.methods),
  );
  /** The last queued request per thread id, which the next one awaits. Requests with no `threadId` run concurrently. */
  const queueTails = new Map<unknown, Promise<void>>();
  let closing = false;
  const { promise: closed, resolve: finish } = Promise.withResolvers<void>();

  function dispatchRequest({ method, params }: Request): ReturnType<Methods[string]> {
    if (!server.initialized && method !== "initialize") {
      throw new HookcellError("not-initialized", "Not initialized.", "Send initialize first.");
    }
    const handler = Object.hasOwn(methods, method) && methods[method];
    if (handler) return handler(params);
    const hint = `The methods are: ${Object.keys(methods).join(", ")}.`;
    throw new HookcellError("method-unknown", `There is no method "${method.slice(0, 80)}".`, hint);
  }

  async function handleRequest(request: Request, threadId: string | undefined): Promise<void> {
    let result: object | undefined;
    if (threadId) client.bufferNotifications(threadId);
    try {
      result = await dispatchRequest(request);
      client.respond(request.id, result);
    } catch (error) {
      client.respondWithError(request.id, error);
    }
    const openedThreadId = result && "thread" in result ? getStringField(result.thread, "id") : undefined;
    const warning = result && formatIgnoredWarning(request.params, options.model);
    if (warning) client.warn(openedThreadId ?? threadId ?? null, warning);
    for (const id of [threadId, openedThreadId]) if (id) client.flushNotifications(id);
  }

  function enqueueRequest(request: Request): void {
    const threadId = getStringField(request.params, "threadId");
    const queueKey = threadId ?? request;
    const work = (queueTails.get(queueKey) ?? Promise.resolve()).then(async () => {
      await handleRequest(request, threadId);
      if (queueTails.get(queueKey) === work) queueTails.delete(queueKey);
    });
    queueTails.set(queueKey, work);
  }

  async function readRequests(): Promise<void> {
    for await (const line of readLines(options.input, MESSAGE_BYTES)) {
      const message = readMessage(line);
      if (message.kind === "bad") client.respondWithError(message.id, message.error);
      if (message.kind === "response") client.handleResponse(message.id, message.result, message.error);
      if (message.kind !== "request") continue;
      if (closing)
        client.respondWithError(message.id, new HookcellError("draining", "The server is shutting down.", ""));
      else enqueueRequest(message);
    }
  }

  function close(closeOptions?: { graceMs?: number }): void {
    const pendingRequests = closing && closeOptions?.graceMs === 0 ? [] : [...queueTails.values()];
    closing = true;
    finish(Promise.all(pendingRequests).then(() => server.session.close(closeOptions)));
  }

  const onInputEnd = (): void => {
    client.handleDisconnect();
    close();
  };
  // A read error is treated as the end of input.
  readRequests().then(onInputEnd, onInputEnd);
  return { closed, close };
}

function getStringField(value: unknown, key: string): string | undefined {
  return isRecord(value) && typeof value[key] === "string" ? value[key] : undefined;
}
