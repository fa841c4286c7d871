import { randomUUID } from "node:crypto";
import pTimeout from "p-timeout";
import type { Clock, Usage } from "../../../extensions/api/index.ts";
import { notifyContributors } from "../contributors/dispatch.ts";
import { buildCallOptions } from "../model/call-options.ts";
import { classifyFailure, isReasoningRejected, ModelFailure } from "../model/failure.ts";
import type { Request } from "../model/request.ts";
import { resolveModel } from "../model/resolve.ts";
import { type Part, type Reply, readReply } from "../model/stream.ts";
import { estimateUsage } from "../model/usage.ts";
import type { Model } from "../state/model.ts";
import { createUserMessage } from "../state/prompt.ts";
import type { Turn } from "../state/turn.ts";
import { fireHookEvent } from "./hook-events.ts";

const INITIAL_BACKOFF_MS = 500;
const MAX_BACKOFF_MS = 30_000;

/**
 * Sends `initialRequest`, and retries up to `limits.attempts` times in all on a transient error or an unparsable tool
 * call.
 */
export async function sampleModel(turn: Turn, initialRequest: Request): Promise<Reply & { usage: Usage }> {
  const { thread, signal } = turn;
  const { clock, limits } = thread.host;
  const { model, keys } = await resolveModel(thread);
  const requestId = randomUUID();
  let request = initialRequest;
  for (let attempt = 1; ; attempt++) {
    const requestFields = {
      kind: request.kind,
      request_id: requestId,
      attempt_number: attempt,
      thread_id: thread.info.id,
    };
    await fireHookEvent(thread, "PreModelRequest", requestFields, signal);
    const result = await attemptRequest(turn, model, request).catch((error) =>
      classifyFailure(error, clock.now(), keys),
    );
    // No `signal`: a billed request must be reported and its usage counted even if the turn is cancelled.
    await fireHookEvent(thread, "PostModelRequest", { ...requestFields, ...buildResultFields(result, signal) });
    if (!(result instanceof ModelFailure)) {
      if (!result.usage) thread.warnOnce("The model's server reports no token usage, so it is estimated.");
      const usage = result.usage ?? estimateUsage(request, result);
      if (result.finish !== "window-full") return { ...result, usage };
      await recordUsage(turn, usage);
      throw new ModelFailure("context-overflow", "The model's reply was cut off at the end of its context window.", {
        cause: result.finish,
      });
    }
    signal.throwIfAborted();
    if (isReasoningRejected(result) && thread.history.discardReasoning()) {
      thread.publish({ type: "model.retry", turnId: turn.info.id, attempt, waitMs: 0, message: result.message });
      continue;
    }
    if ((result.kind !== "retryable" && result.kind !== "bad-tool-call") || attempt >= limits.attempts) throw result;

    const backoff = Math.min(INITIAL_BACKOFF_MS * 2 ** (attempt - 1), MAX_BACKOFF_MS);
    const retryDelayMs = result.retryAt === undefined ? backoff : Math.max(0, result.retryAt - clock.now());
    const waitMs = result.kind === "retryable" ? retryDelayMs : 0;
    if (result.kind === "bad-tool-call") {
      const hint = createUserMessage(`Your tool call could not be read, so make it again. ${result.message}`);
      request = { ...initialRequest, prompt: [...initialRequest.prompt, hint] };
    }
    const delay = sleep(clock, waitMs, signal);
    thread.publish({ type: "model.retry", turnId: turn.info.id, attempt, waitMs, message: result.message });
    await delay;
  }
}

/** `itemId` identifies the tool call that reported `usage`, if any. */
export async function recordUsage(turn: Turn, usage: Usage, itemId?: string): Promise<void> {
  turn.thread.report({ type: "usage", turnId: turn.info.id, usage, ...(itemId && { itemId }) });
  await notifyContributors(turn.thread, "tokenUsage", { ...turn.call, usage: Object.freeze(usage) }, turn.signal);
}

async function attemptRequest(turn: Turn, model: Model, request: Request): Promise<Reply> {
  const { thread, signal, info } = turn;
  const { stallMs } = thread.host.limits;
  const controller = new AbortController();
  const cancel = (): void => controller.abort(signal.reason);
  const onStall = (): void =>
    controller.abort(
      new ModelFailure("retryable", `The model's stream was silent for ${stallMs} ms (limits.stallMs).`),
    );
  signal.throwIfAborted();
  signal.addEventListener("abort", cancel);
  const timer = setTimeout(onStall, stallMs);

  function onChunk(part?: Part, text?: string): void {
    controller.signal.throwIfAborted();
    if (!part || !text) timer.refresh();
    else if (request.kind === "sampling") {
      thread.publish({ type: "item.delta", turnId: info.id, itemId: part.id, of: part.type, text });
    }
  }

  try {
    const options = { ...buildCallOptions(thread, model, request), abortSignal: controller.signal };
    const reply = Promise.resolve(model.doStream(options)).then(({ stream }) => readReply(stream, onChunk));
    // A model that ignores `abortSignal` must not block the turn.
    return await pTimeout(reply, { milliseconds: Infinity, signal: controller.signal });
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", cancel);
  }
}

function buildResultFields(result: Reply | ModelFailure, signal: AbortSignal): Record<string, unknown> {
  if (result instanceof ModelFailure) {
    return { status: signal.aborted ? "cancelled" : "failed", error: result.message, token_usage: null };
  }
  const { usage } = result;
  const counts = usage && {
    input_tokens: usage.input,
    cached_input_tokens: usage.cachedInput,
    output_tokens: usage.output,
    reasoning_output_tokens: usage.reasoning,
    total_tokens: usage.input + usage.output,
  };
  return { status: "completed", error: null, token_usage: counts ?? null };
}

async function sleep(clock: Clock, ms: number, signal: AbortSignal): Promise<void> {
  if (ms === 0) return;
  let cancel = (): void => {};
  const elapsed = new Promise<void>((resolve) => {
    cancel = clock.after(ms, resolve);
  });
  await pTimeout(elapsed, { milliseconds: Infinity, signal }).finally(cancel);
}
