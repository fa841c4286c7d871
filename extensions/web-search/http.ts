import { once } from "node:events";
import http, { type IncomingMessage, type RequestOptions } from "node:http";
import https from "node:https";
import { pipeline, type Readable } from "node:stream";
import { createBrotliDecompress, createUnzip } from "node:zlib";
import { HookcellError } from "../api/index.ts";

const MAX_BODY_BYTES = 5 * 2 ** 20;

const DECOMPRESSORS = new Map([
  ["gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
]);

/** Opens a new direct connection: a proxy or a pooled socket would bypass `options.lookup`. Follows no redirect. */
export async function sendGetRequest(
  url: URL,
  { accept, ...options }: Pick<RequestOptions, "signal" | "lookup"> & { accept: string },
): Promise<IncomingMessage> {
  const headers = { accept, "accept-encoding": "gzip, br", "user-agent": "hookcell" };
  const request = (url.protocol === "https:" ? https : http).get(url, { ...options, headers, agent: false });
  // An error after the response has started also rejects `readBody`.
  request.on("error", () => {});
  const [response] = await once(request, "response").catch((error) => {
    throw error instanceof AggregateError ? error.errors[0] : error;
  });
  return response;
}

/** `MAX_BODY_BYTES` applies after decompression. */
export async function readBody(response: IncomingMessage): Promise<Buffer> {
  const decompressor = DECOMPRESSORS.get(response.headers["content-encoding"]?.toLowerCase() ?? "")?.();
  const body: Readable = decompressor ? pipeline(response, decompressor, () => {}) : response;
  const chunks: Buffer[] = [];
  let byteCount = 0;
  for await (const chunk of body) {
    byteCount += chunk.length;
    if (byteCount > MAX_BODY_BYTES)
      throw new HookcellError("fetch-too-large", `The response exceeds the limit of ${MAX_BODY_BYTES} bytes.`, "");
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
