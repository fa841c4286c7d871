import { once } from "node:events";
import { type IncomingMessage, request as requestHttp } from "node:http";
import { request as requestHttps } from "node:https";
import { getErrorCode, getErrorMessage } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { getNestedValue } from "../../system/json.ts";
import { encodeSpans, type Span } from "./otlp-encoding.ts";

export interface Collector {
  endpoint: string;
  headers?: Record<string, string> | undefined;
}

/** The outcome of one request, classified by the rules of OTLP/HTTP. */
export type CollectorResponse = { detail: string } & (
  | { kind: "accepted" | "rejected"; rejectedCount: number }
  | { kind: "too-large" }
  | { kind: "retryable"; retryAfterMs: number | undefined }
  | { kind: "misconfigured" }
);

const TIMEOUT_MS = 10_000;
const MAX_RESPONSE_BYTES = 1024 * 1024;
const MAX_DETAIL_LENGTH = 300;
const RETRYABLE_STATUSES = [429, 502, 503, 504];
/** Like redirects, these statuses concern the URL or the credentials, so every batch would get them. */
const MISCONFIGURATION_STATUSES = [401, 403, 404, 405, 407, 415];

/** Sends `spans` to `collector` in one request. Never rejects. */
export async function postSpans(spans: readonly Span[], { endpoint, headers }: Collector): Promise<CollectorResponse> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  try {
    const url = new URL(endpoint);
    url.pathname = url.pathname.replace(/(\/v1\/traces)?\/*$/, "/v1/traces");
    const options = { method: "POST", headers: { ...headers, "content-type": "application/json" }, signal };
    const request = (url.protocol === "https:" ? requestHttps : requestHttp)(url, options).end(encodeSpans(spans));
    // A collector may close the connection after it responds, without reading the whole request.
    request.on("error", () => {});
    const [response] = await once(request, "response");
    return classifyResponse(response, await readBody(response), spans.length);
  } catch (error) {
    const detail = signal.aborted
      ? `Request timed out after ${TIMEOUT_MS} ms`
      : getErrorMessage(error) || getErrorCode(error) || "no reason given";
    return { kind: "retryable", retryAfterMs: undefined, detail: escapeLine(detail, MAX_DETAIL_LENGTH) };
  }
}

function classifyResponse(response: IncomingMessage, body: unknown, spanCount: number): CollectorResponse {
  const { statusCode: status = 0, statusMessage, headers } = response;
  const message = getNestedValue(body, ["partialSuccess", "errorMessage"]) ?? getNestedValue(body, ["message"]);
  const explanation = typeof message === "string" && message ? `: ${message.replace(/\.$/, "")}` : "";
  const detail = escapeLine(`HTTP ${status} ${statusMessage}${explanation}`, MAX_DETAIL_LENGTH);
  if (status < 300) {
    // OTLP/JSON encodes a 64-bit integer as a string or as a number.
    const rejectedCount = Math.trunc(Number(getNestedValue(body, ["partialSuccess", "rejectedSpans"]))) || 0;
    return { kind: "accepted", rejectedCount: Math.max(0, Math.min(rejectedCount, spanCount)), detail };
  }
  if (RETRYABLE_STATUSES.includes(status))
    return { kind: "retryable", retryAfterMs: parseRetryAfter(headers["retry-after"]), detail };
  if (status < 400 || MISCONFIGURATION_STATUSES.includes(status)) return { kind: "misconfigured", detail };
  if (status === 413 && spanCount > 1) return { kind: "too-large", detail };
  return { kind: "rejected", rejectedCount: spanCount, detail };
}

/** `header` is a number of seconds or an HTTP date. Returns `undefined` unless it names a time in the future. */
function parseRetryAfter(header = ""): number | undefined {
  const delayMs = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return delayMs > 0 ? delayMs : undefined;
}

/** Returns `undefined` unless the body is complete JSON. The status of such a response still applies. */
async function readBody(response: IncomingMessage): Promise<unknown> {
  let text = "";
  try {
    for await (const chunk of response.setEncoding("utf8")) {
      text += chunk;
      if (text.length > MAX_RESPONSE_BYTES) return undefined;
    }
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
