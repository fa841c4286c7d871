import type { Socket } from "node:net";
import { getErrorMessage } from "../../system/errors.ts";
import { EVENT_DEADLINE_MS } from "./entries.ts";

/** Close to V8's maximum string length. The much lower `limits.payload_bytes` is checked afterwards. */
const MAX_REQUEST_BYTES = 500 * 2 ** 20;
const HEARTBEAT_MS = 1000;

export type RequestHandler = (request: { header: string; payload: Buffer; signal: AbortSignal }) => Promise<string>;

/**
 * Serves one launcher on `socket`. The request is a header and a payload, each prefixed with a 4-byte length. The reply
 * is a space immediately and every `HEARTBEAT_MS`, then the response between two NULs. The launcher reports any other
 * text as an error message.
 */
export function serveConnection(socket: Socket, handleRequest: RequestHandler): Promise<void> {
  const abortController = new AbortController();
  let heartbeat: NodeJS.Timeout | undefined;
  let hasResponded = false;

  readRequest(socket, async (header, payload) => {
    const deadline = performance.now() + EVENT_DEADLINE_MS;
    const sendHeartbeat = (): void => {
      if (performance.now() < deadline) socket.write(" ");
      // The launcher then exits, which cancels the hooks. After a missing heartbeat it would send the event again.
      else socket.end(`The event exceeded its deadline of ${EVENT_DEADLINE_MS} ms.`);
    };
    sendHeartbeat();
    heartbeat = setInterval(sendHeartbeat, HEARTBEAT_MS);
    const reply = await handleRequest({ header, payload, signal: abortController.signal }).then(
      (response) => `\0${response}\0`,
      getErrorMessage,
    );
    clearInterval(heartbeat);
    hasResponded = true;
    socket.end(reply);
  });

  return new Promise((resolve) => {
    socket.on("error", () => socket.destroy());
    socket.on("end", () => socket.destroy());
    socket.on("close", () => {
      clearInterval(heartbeat);
      // Async hooks keep running after the response.
      if (!hasResponded) abortController.abort();
      resolve();
    });
  });
}

function readRequest(socket: Socket, onRequest: (header: string, payload: Buffer) => void): void {
  let chunks: Buffer[] = [];
  let receivedBytes = 0;
  let requiredBytes = 4;
  socket.on("data", function onData(chunk: Buffer) {
    chunks.push(chunk);
    receivedBytes += chunk.length;
    if (receivedBytes < requiredBytes) return;
    const bytes = chunks.length === 1 ? chunk : Buffer.concat(chunks);
    chunks = [bytes];
    const payloadOffset = 8 + bytes.readUInt32BE(0);
    requiredBytes =
      receivedBytes < payloadOffset ? payloadOffset : payloadOffset + bytes.readUInt32BE(payloadOffset - 4);
    if (receivedBytes < requiredBytes && requiredBytes <= MAX_REQUEST_BYTES) return;
    socket.off("data", onData);
    if (receivedBytes < requiredBytes)
      socket.end(`The event is too large: ${requiredBytes} bytes, and the limit is ${MAX_REQUEST_BYTES}.`);
    else onRequest(bytes.toString("utf8", 4, payloadOffset - 4), bytes.subarray(payloadOffset, requiredBytes));
  });
}
