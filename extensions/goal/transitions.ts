import type { Usage } from "../api/index.ts";
import type { GoalState, GoalStatus } from "./state.ts";

/** The fields that the user may set, after validation. */
export type GoalEdits = Partial<Pick<GoalState, "objective" | "objectiveFile" | "status" | "tokenBudget" | "check">>;

export function createInitialState(threadId: string, goalId: string, now: number): GoalState {
  return {
    threadId,
    goalId,
    objective: "",
    objectiveFile: null,
    status: "active",
    reason: null,
    check: null,
    claimed: false,
    verified: false,
    tokenBudget: null,
    tokensUsed: 0,
    cachedTokens: 0,
    timeUsedSeconds: 0,
    turns: 0,
    turnsAtResume: 0,
    secondsAtResume: 0,
    turnSignature: null,
    repeatCount: 0,
    wakeAt: null,
    wakeMessage: null,
    pendingReview: null,
    createdAt: now,
    updatedAt: now,
  };
}

/** Applies the user's edits. The usage counters never change. */
export function applyEdits(goal: GoalState, { status, ...fields }: GoalEdits): GoalState {
  let next = { ...goal, ...fields };
  if (next.objective !== goal.objective || next.check !== goal.check) {
    next = goal.status === "complete" ? resumeGoal(next) : resetStallCount({ ...next, claimed: false });
  }
  if (status === "active" || (goal.status === "budget_limited" && !isBudgetExhausted(next))) next = resumeGoal(next);
  // Pausing a complete goal has no effect.
  const keepsStatus = status === next.status || (status === "paused" && next.status === "complete");
  if (status && !keepsStatus) next = stopGoal({ ...next, verified: false }, status, `The user set it to ${status}.`);
  return stopIfOverBudget(next);
}

/** Resumes `goal` with `edits`. Returns `undefined` if `edits.objective` requires a new goal. */
export function resumeWithEdits(goal: GoalState, edits: GoalEdits): GoalState | undefined {
  if (goal.status === "complete") return edits.objective === undefined ? applyEdits(goal, edits) : undefined;
  return (edits.objective ?? goal.objective) === goal.objective
    ? applyEdits(goal, { status: "active", ...edits })
    : undefined;
}

export function addUsage(goal: GoalState, usage: Usage | undefined, seconds: number): GoalState {
  const { input = 0, cachedInput = 0, output = 0 } = usage ?? {};
  return stopIfOverBudget({
    ...goal,
    tokensUsed: goal.tokensUsed + Math.max(0, input - cachedInput) + output,
    cachedTokens: goal.cachedTokens + cachedInput,
    timeUsedSeconds: goal.timeUsedSeconds + seconds,
  });
}

export function stopIfOverBudget(goal: GoalState): GoalState {
  return isBudgetExhausted(goal) ? stopIfActive(goal, "budget_limited", "The token budget is spent.") : goal;
}

/** Stops an active goal. A stopped goal retains its first `reason`. */
export function stopIfActive(goal: GoalState, status: GoalStatus, reason: string): GoalState {
  return goal.status === "active" ? stopGoal(goal, status, reason) : goal;
}

export function stopGoal(goal: GoalState, status: GoalStatus, reason: string): GoalState {
  return { ...goal, status, reason, wakeAt: null };
}

export function scheduleWake(goal: GoalState, wakeAt: number, reason: string): GoalState {
  return goal.status === "active" ? { ...goal, wakeAt, reason } : goal;
}

export function clearWakeTime(goal: GoalState): GoalState {
  return goal.status === "active" ? { ...goal, wakeAt: null, reason: null } : goal;
}

/** Called on user input, after which earlier turns do not predict a stall. */
export function resetStallCount(goal: GoalState): GoalState {
  return goal.status === "active" ? { ...clearWakeTime(goal), turnSignature: null, repeatCount: 0 } : goal;
}

function resumeGoal(goal: GoalState): GoalState {
  const baselines = { turnsAtResume: goal.turns, secondsAtResume: goal.timeUsedSeconds };
  return resetStallCount({ ...goal, ...baselines, status: "active", claimed: false, verified: false });
}

export function isBudgetExhausted({ tokenBudget, tokensUsed }: GoalState): boolean {
  return tokenBudget !== null && tokensUsed >= tokenBudget;
}
