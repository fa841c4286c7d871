import { isDeepStrictEqual } from "node:util";
import { escalateOutcome } from "../../policies/hook-result.ts";
import { dropApproval } from "../../policies/merge.ts";
import type { HookEvaluation } from "./apply-policy.ts";
import { getSequenceKey } from "./run-batch.ts";

/**
 * Adjusts `recheck`, the result of a hook's second run on the input that `winner` rewrote. A conflicting rewrite
 * escalates the outcome to `ask`, unless precedence already overruled the same rewrite in `firstPass`, or the hook is
 * sequential with `winner`, whose input then already includes that rewrite.
 */
export function evaluateRecheck(
  recheck: HookEvaluation,
  winner: HookEvaluation,
  firstPass: readonly HookEvaluation[],
): HookEvaluation {
  const marked = { ...recheck, run: { ...recheck.run, recheck: true } };
  const { rewrite } = recheck.result;
  if (!rewrite || isDeepStrictEqual(rewrite, winner.result.rewrite)) return marked;

  const unapproved = dropApproval(marked);
  const firstRewrite = firstPass.find(({ hook }) => hook.declaration === recheck.hook.declaration)?.result.rewrite;
  const sequenceKey = getSequenceKey(winner.hook, firstPass);
  const isIncluded =
    firstRewrite && sequenceKey !== undefined && sequenceKey === getSequenceKey(recheck.hook, firstPass);
  if (isIncluded || isDeepStrictEqual(rewrite, firstRewrite)) return unapproved;
  const reason = `Hook ${winner.id} rewrote the input, and hook ${recheck.id} would change the rewritten input again.`;
  return { ...unapproved, result: escalateOutcome(unapproved.result, "ask", reason) };
}
