import { randomUUID } from "node:crypto";
import type { PromptReview, Verdict } from "../../../extensions/api/index.ts";
import { isRefusal } from "../../../schemas/verdict.ts";
import { escapeLine } from "../../../system/escape.ts";
import type { Host } from "../state/host.ts";
import type { ThreadState } from "../state/thread-state.ts";
import { askUser } from "./approval.ts";
import { fireHookEvent } from "./hook-events.ts";

export interface PromptSubmission {
  prompt: string;
  /** The turn that `prompt` starts; `null` for text that starts no turn, such as a goal's objective. */
  turnId: string | null;
  signal: AbortSignal;
}

const PREVIEW_CHARACTERS = 200;

/** Fires UserPromptSubmit, and asks the user if the outcome is `ask`. The hooks' context is dropped with a refused prompt. */
export async function runPromptHooks(
  thread: ThreadState,
  submission: PromptSubmission,
): Promise<PromptReview & { verdict: Verdict }> {
  const { prompt, turnId, signal } = submission;
  const acceptance = Promise.withResolvers<boolean>();
  try {
    const fields = { prompt, turn_id: turnId ?? randomUUID() };
    const options = { turnId, canAsk: canAskUser(thread.host, thread.info.id), keepContext: acceptance.promise };
    const verdict = await fireHookEvent(thread, "UserPromptSubmit", fields, signal, options);
    const review = await resolvePromptVerdict(verdict, async () => {
      const approval = await askUser(thread, buildPromptRequest(thread.info.id, submission, verdict), signal);
      return approval?.approved === true;
    });
    acceptance.resolve(review.accepted);
    return { ...review, verdict };
  } finally {
    acceptance.resolve(false);
  }
}

export function canAskUser({ options }: Host, threadId: string): boolean {
  return options.approve !== undefined && (options.canApprove?.(threadId) ?? true);
}

export async function resolvePromptVerdict(verdict: Verdict, askUser: () => Promise<boolean>): Promise<PromptReview> {
  if (!isRefusal(verdict.outcome) || (verdict.outcome === "ask" && (await askUser()))) return { accepted: true };
  return { accepted: false, reason: verdict.reason ?? "A hook refused the prompt." };
}

export function buildPromptRequest(threadId: string, { prompt, turnId }: PromptSubmission, verdict: Verdict) {
  const reason = `${verdict.reason}\nThe prompt has not been sent: ${escapeLine(prompt, PREVIEW_CHARACTERS)}`;
  return { id: randomUUID(), threadId, turnId, itemId: null, tool: "UserPromptSubmit", input: { prompt }, reason };
}
