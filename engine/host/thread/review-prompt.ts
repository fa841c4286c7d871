import { randomUUID } from "node:crypto";
import type { PromptReview } from "../../../extensions/api/index.ts";
import { DEFAULT_DIALECT } from "../../../schemas/dialects.ts";
import { getErrorMessage } from "../../../system/errors.ts";
import type { Host } from "../state/host.ts";
import type { ThreadState } from "../state/thread-state.ts";
import { HookStop } from "../state/turn.ts";
import { requestApproval } from "../turn/approval.ts";
import { fireStart } from "../turn/context.ts";
import { buildPromptRequest, canAskUser, resolvePromptVerdict, runPromptHooks } from "../turn/prompt-hooks.ts";
import { getRecord, openThreadHooks } from "./open.ts";

/** Implements `threads.reviewPrompt`. An error is a refusal; only cancellation rejects. */
export async function reviewPrompt(
  host: Host,
  threadId: string,
  prompt: string,
  callerSignal?: AbortSignal,
): Promise<PromptReview> {
  const thread = host.threads.get(threadId);
  const signal = AbortSignal.any([thread?.lifetime.signal ?? [], callerSignal ?? []].flat());
  try {
    return await (thread
      ? reviewInOpenThread(thread, prompt, signal)
      : reviewInStoredThread(host, threadId, prompt, signal));
  } catch (error) {
    signal.throwIfAborted();
    return { accepted: false, reason: getErrorMessage(error) };
  }
}

async function reviewInOpenThread(thread: ThreadState, prompt: string, signal: AbortSignal): Promise<PromptReview> {
  if (!thread.dependencies.hooks.listensTo("UserPromptSubmit")) return { accepted: true };
  const releaseHold = thread.schedule.holdUnsettled();
  try {
    // A prompt hook may depend on state that SessionStart creates. After a stop, the next turn fires SessionStart again.
    await fireStart({ thread, signal }).catch((error) => {
      if (!(error instanceof HookStop)) throw error;
    });
    const review = await runPromptHooks(thread, { prompt, turnId: null, signal });
    return review.accepted ? { accepted: true } : { accepted: false, reason: review.reason };
  } finally {
    // Deferred, so that the caller can act on the result before `settled` resolves.
    setImmediate(releaseHold);
  }
}

/** Another process may hold the thread's lock, so nothing is written to its log. */
async function reviewInStoredThread(
  host: Host,
  threadId: string,
  prompt: string,
  signal: AbortSignal,
): Promise<PromptReview> {
  const { info, mode } = getRecord(host, threadId);
  const { cwd, hooks } = openThreadHooks(host, info.cwd);
  const emitWarning = (message: string): void => host.publish({ type: "warning", source: "hook", message }, threadId);
  try {
    if (!hooks.listensTo("UserPromptSubmit")) return { accepted: true };
    const fields = {
      session_id: info.rootId,
      turn_id: randomUUID(),
      transcript_path: null,
      cwd,
      permission_mode: mode,
    };
    const verdict = await hooks.fire(
      { hook_event_name: "UserPromptSubmit", ...fields, prompt },
      { signal, dialect: DEFAULT_DIALECT, canAsk: canAskUser(host, threadId) },
    );
    for (const message of verdict.messages) emitWarning(message);
    const request = buildPromptRequest(threadId, { prompt, turnId: null, signal }, verdict);
    return await resolvePromptVerdict(verdict, async () => (await requestApproval(host, request, signal)).approved);
  } finally {
    const logError = await hooks.close({ cancel: true });
    if (logError) emitWarning(logError);
  }
}
