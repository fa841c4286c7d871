import { HookcellError, isRecord } from "../../system/errors.ts";
import { type Id, type Notification, toRpcError } from "./rpc.ts";

/** Sends all messages to the client, in protocol order. */
export class Client {
  /** Notification methods that the client opted out of in `initialize`. */
  optedOutMethods: readonly string[] = [];
  readonly #write: (message: object) => void;
  readonly #bufferedNotifications = new Map<string, Notification[]>();
  readonly #pendingRequests = new Map<Id, { resolve(result: unknown): void; reject(error: unknown): void }>();
  #lastId = 0;
  #isDisconnected = false;

  constructor(send: (message: object) => void) {
    this.#write = (message) => send({ jsonrpc: "2.0", ...message });
  }

  respond(id: Id, result: object): void {
    this.#write({ id, result });
  }

  respondWithError(id: Id | null, error: unknown): void {
    this.#write({ id, error: toRpcError(error) });
  }

  notify(threadId: string | null, notification: Notification): void {
    if (this.optedOutMethods.includes(notification.method)) return;
    const buffer = threadId === null ? undefined : this.#bufferedNotifications.get(threadId);
    if (buffer) buffer.push(notification);
    else this.#write(notification);
  }

  warn(threadId: string | null, message: string): void {
    this.notify(threadId, { method: "warning", params: { threadId, message } });
  }

  /** Buffers the notifications of `threadId`, so that a response precedes the notifications that its request caused. */
  bufferNotifications(threadId: string): void {
    if (!this.#bufferedNotifications.has(threadId)) this.#bufferedNotifications.set(threadId, []);
  }

  flushNotifications(threadId: string): void {
    for (const notification of this.#bufferedNotifications.get(threadId) ?? []) this.#write(notification);
    this.#bufferedNotifications.delete(threadId);
  }

  /** Resolves to the client's result. Rejects on an error response, on disconnect, or when `signal` aborts. */
  async sendRequest(threadId: string, request: Notification, signal: AbortSignal): Promise<unknown> {
    signal.throwIfAborted();
    if (this.#isDisconnected) throw createDisconnectError();
    const id = ++this.#lastId;
    const abort = (): void => this.#pendingRequests.get(id)?.reject(signal.reason);
    signal.addEventListener("abort", abort);
    try {
      return await new Promise((resolve, reject) => {
        this.#pendingRequests.set(id, { resolve, reject });
        // Buffered notifications wait for a response that may itself depend on this request, so flush them first.
        this.flushNotifications(threadId);
        this.#write({ id, ...request });
      });
    } finally {
      signal.removeEventListener("abort", abort);
      this.#pendingRequests.delete(id);
      this.notify(threadId, { method: "serverRequest/resolved", params: { threadId, requestId: id } });
    }
  }

  /** Settles the pending request `id`. A response to a cancelled request is ignored. */
  handleResponse(id: Id, result: unknown, error: unknown): void {
    const pending = this.#pendingRequests.get(id);
    const errorMessage = isRecord(error) && typeof error.message === "string" ? error.message : JSON.stringify(error);
    if (error === undefined || error === null) pending?.resolve(result);
    else pending?.reject(new HookcellError("client-error", `The client answered with an error: ${errorMessage}`, ""));
  }

  /** Rejects all pending and future requests. */
  handleDisconnect(): void {
    this.#isDisconnected = true;
    for (const { reject } of this.#pendingRequests.values()) reject(createDisconnectError());
  }
}

function createDisconnectError(): HookcellError {
  return new HookcellError("client-gone", "The client has disconnected.", "");
}
