import type { Approval, ApprovalRequest, Review } from "../../../extensions/api/index.ts";
import { getErrorMessage } from "../../../system/errors.ts";
import { callWithTimeout } from "../contributors/deadline.ts";
import { findFirstResult } from "../contributors/dispatch.ts";
import type { Host } from "../state/host.ts";
import type { ThreadState } from "../state/thread-state.ts";
import type { Step, Turn } from "../state/turn.ts";

/** Calls the `approvalReview` contributors, then asks the user. Returns `undefined` if neither decides. */
export async function reviewApproval(turn: Turn, step: Step, approvalReview: Review): Promise<Approval | undefined> {
  const { thread, signal } = turn;
  const { request } = approvalReview;
  const claimed = await findFirstResult(thread, "approvalReview", { ...step, ...approvalReview }, signal).catch(
    (error) => {
      signal.throwIfAborted();
      thread.warn(getErrorMessage(error));
    },
  );
  if (!claimed) return askUser(thread, request, signal);
  thread.report({ type: "approval.resolved", request, approved: claimed.answer.approved, by: claimed.extension });
  return claimed.answer;
}

/** Calls `requestApproval` and emits the approval events. An error in the `approve` callback counts as a refusal. */
export async function askUser(
  thread: ThreadState,
  request: ApprovalRequest,
  cancel: AbortSignal | undefined,
): Promise<Approval | undefined> {
  if (!thread.host.options.approve) return undefined;
  let approval: Approval = { approved: false };
  thread.publish({ type: "approval.requested", request });
  try {
    approval = await requestApproval(thread.host, request, cancel);
  } catch (error) {
    cancel?.throwIfAborted();
    thread.warn(`The approval callback failed: ${getErrorMessage(error)}`);
  } finally {
    thread.report({ type: "approval.resolved", request, approved: approval.approved, by: "user" });
  }
  return approval;
}

/** Calls the session's `approve` option. Any answer but `true` or `{ approved: true }` is a refusal. */
export async function requestApproval(
  { options: { approve } }: Host,
  request: ApprovalRequest,
  cancel: AbortSignal | undefined,
): Promise<Approval> {
  const answer = await callWithTimeout(
    ({ signal }) => approve?.(request, signal),
    {},
    { deadlineMs: Infinity, cancel },
  );
  return typeof answer === "object" ? { ...answer, approved: answer.approved === true } : { approved: answer === true };
}
