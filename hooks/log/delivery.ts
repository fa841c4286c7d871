import { setTimeout as sleep } from "node:timers/promises";
import { maskUrlCredentials } from "../../policies/description.ts";
import { HookcellError } from "../../system/errors.ts";
import { readExportState, recordFailure, recordRejection } from "./export-state.ts";
import { MAX_RETRY_DELAY_MS } from "./export-worker.ts";
import { type Collector, type CollectorResponse, postSpans } from "./otlp.ts";
import type { Span } from "./otlp-encoding.ts";
import type { LogReader } from "./reader.ts";

const FIRST_BACKOFF_MS = 500;
/** The periods in which one process retries a request, without and with `Retry-After`. */
const BACKOFF_TIMEOUT_MS = 3000;
const THROTTLE_TIMEOUT_MS = 30_000;
const FIRST_WORKER_BACKOFF_MS = 60_000;
const MAX_WORKER_BACKOFF_MS = 15 * 60_000;

/**
 * Sends `spans` in order, and yields the counts of each request whose response is final, so that its spans are never
 * sent again. Records and throws any other failure.
 */
export async function* deliverSpans(
  log: LogReader,
  spans: readonly Span[],
  collector: Collector,
): AsyncGenerator<{ spanCount: number; rejectedCount: number }> {
  for (let start = 0, batchSize = spans.length; start < spans.length;) {
    const batch = spans.slice(start, start + batchSize);
    const response = await postWithRetries(batch, collector);
    if (response.kind === "too-large") batchSize = Math.ceil(batch.length / 2);
    else if (response.kind === "retryable" || response.kind === "misconfigured")
      throw recordDeliveryError(log, response, collector);
    else {
      if (response.rejectedCount > 0) recordRejection(log, response.rejectedCount, response.detail);
      yield { spanCount: batch.length, rejectedCount: response.rejectedCount };
      start += batch.length;
    }
  }
}

/** Waits for the end of a `Retry-After` period that an earlier process recorded, or throws if that is too long. */
export async function waitForThrottle(log: LogReader): Promise<void> {
  const { failure, retryAt } = readExportState(log);
  const delayMs = retryAt - Date.now();
  if (failure !== "throttled" || delayMs <= 0 || delayMs > MAX_RETRY_DELAY_MS) return;
  if (delayMs <= THROTTLE_TIMEOUT_MS) return sleep(delayMs);
  const message = `The collector asked for no requests before ${new Date(retryAt).toISOString()}.`;
  throw new HookcellError("export-failed", message, "The entries remain pending.");
}

async function postWithRetries(spans: readonly Span[], collector: Collector): Promise<CollectorResponse> {
  const startTime = performance.now();
  for (let attemptCount = 0; ; attemptCount++) {
    const response = await postSpans(spans, collector);
    if (response.kind !== "retryable") return response;
    const delayMs = response.retryAfterMs ?? addJitter(FIRST_BACKOFF_MS * 2 ** attemptCount);
    const timeoutMs = response.retryAfterMs ? THROTTLE_TIMEOUT_MS : BACKOFF_TIMEOUT_MS;
    if (performance.now() - startTime + delayMs > timeoutMs) return response;
    await sleep(delayMs);
  }
}

function recordDeliveryError(log: LogReader, response: CollectorResponse, { endpoint }: Collector): HookcellError {
  const message = `Export to the collector at ${maskUrlCredentials(endpoint)} failed: ${response.detail}.`;
  const retryAfterMs = response.kind === "retryable" ? response.retryAfterMs : undefined;
  const backoffMs = Math.min(FIRST_WORKER_BACKOFF_MS * 2 ** readExportState(log).failureCount, MAX_WORKER_BACKOFF_MS);
  const retryAt = Date.now() + Math.min(retryAfterMs ?? addJitter(backoffMs), MAX_RETRY_DELAY_MS);
  const failure = response.kind === "misconfigured" ? response.kind : retryAfterMs ? "throttled" : "unavailable";
  recordFailure(log, { failure, retryAt, error: message });
  const hint = "The entries remain pending. Check log.otlp_endpoint and log.otlp_headers.";
  return new HookcellError("export-failed", message, hint);
}

function addJitter(delayMs: number): number {
  return Math.round(delayMs * (0.75 + Math.random() / 2));
}
