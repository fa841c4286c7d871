import type { GoalChanges } from "../../schemas/generated/goal.js";
import type { PromptReview } from "../api/index.ts";
import type { GoalState, PendingReview } from "./state.ts";
import { applyEdits, type GoalEdits, stopIfActive, stopIfOverBudget } from "./transitions.ts";

type Texts = PendingReview["texts"];

/** Returns the fields of `changes` that the model will read. */
export function selectPromptTexts({ objective, check }: GoalChanges): Texts {
  return { ...(objective && { objective }), ...(check && { check }) };
}

/** Returns the `prompt` that UserPromptSubmit hooks get; empty if `texts` is. */
export function formatReviewPrompt({ objective, check }: Texts): string {
  return [objective, check].filter(Boolean).join("\n");
}

/** Sets `pendingReview` on `next`, the result of applying `edits` to `stored`. `unreviewed` is the text that they add. */
export function trackPendingReview(
  stored: GoalState | undefined,
  next: GoalState,
  edits: GoalEdits,
  unreviewed: Texts,
): GoalState {
  const earlier = stored?.pendingReview;
  const carried = earlier && stored.goalId === next.goalId ? earlier.texts : {};
  const texts = {
    ...selectPromptTexts({
      objective: edits.objective === undefined ? carried.objective : undefined,
      check: edits.check === undefined ? carried.check : undefined,
    }),
    ...unreviewed,
  };
  if (!formatReviewPrompt(texts)) return { ...next, pendingReview: null };
  const previous = earlier ? earlier.previous : (stored ?? null);
  // `edits` that need no review, such as a pause, are copied to `previous` so that a refusal does not revert them.
  const keepsEdits = previous?.goalId === next.goalId && !formatReviewPrompt(unreviewed);
  return { ...next, pendingReview: { texts, previous: keepsEdits ? applyEdits(previous, edits) : previous } };
}

/** Applies the hooks' answer to `prompt`, unless a later change has replaced that text. */
export function applyPromptReview(goal: GoalState, prompt: string, { accepted }: PromptReview): GoalState | undefined {
  if (!goal.pendingReview || formatReviewPrompt(goal.pendingReview.texts) !== prompt) return goal;
  return accepted ? { ...goal, pendingReview: null } : revertPendingChange(goal);
}

/** Restores `goal.pendingReview.previous`, keeping the usage and any pause recorded since the refused change. */
function revertPendingChange(goal: GoalState): GoalState | undefined {
  const previous = goal.pendingReview?.previous;
  if (!previous) return undefined;
  const { tokensUsed, cachedTokens, timeUsedSeconds, turns, wakeMessage } =
    goal.goalId === previous.goalId ? goal : previous;
  const restored = stopIfOverBudget({ ...previous, tokensUsed, cachedTokens, timeUsedSeconds, turns, wakeMessage });
  return goal.status === "paused" ? stopIfActive(restored, "paused", goal.reason ?? "") : restored;
}
