import { hash } from "node:crypto";
import type { ToolItem, TurnError, TurnStop } from "../api/index.ts";
import type { GoalLimits } from "./settings.ts";
import type { GoalState } from "./state.ts";
import { clearWakeTime, scheduleWake, stopGoal, stopIfActive, stopIfOverBudget } from "./transitions.ts";

/** This many consecutive turns without progress block the goal. */
const MAX_STALLED_TURNS = 3;
/** The delay before the next turn, indexed by `repeatCount`: after a stalled turn, and after a transient error. */
const STALL_BACKOFF_MS = [0, 0, 1000];
const ERROR_BACKOFF_MS = [0, 5000, 15_000];
/** This many consecutive refused or identical calls end the turn, so that `checkTurnProgress` runs. */
const MAX_LOOP_CALLS = 10;

/** Applies `limits` and an expired `wakeAt` to a goal whose thread is idle. */
export function checkBeforeTurn(stored: GoalState, limits: GoalLimits, now: number): GoalState {
  let goal = stored;
  if (goal.wakeAt !== null && goal.wakeAt <= now) goal = clearWakeTime({ ...goal, status: "active" });
  if (goal.status !== "active") return goal;
  if (goal.turns - goal.turnsAtResume >= limits.max_turns) {
    return stopIfActive(goal, "paused", `The goal reached its cap of ${limits.max_turns} turns (max_turns).`);
  }
  return enforceTimeLimit(enforceBudgetLimit(goal, limits), limits);
}

export function enforceTimeLimit(goal: GoalState, { max_seconds: limit }: GoalLimits): GoalState {
  const isExceeded = goal.timeUsedSeconds - goal.secondsAtResume >= limit;
  return isExceeded
    ? stopIfActive(goal, "paused", `The goal reached its cap of ${limit} seconds (max_seconds).`)
    : goal;
}

/** `max_goal_token_budget` also applies to a goal that was created before it was set or lowered. */
export function enforceBudgetLimit(goal: GoalState, { max_goal_token_budget: limit }: GoalLimits): GoalState {
  return stopIfOverBudget(limit && limit < (goal.tokenBudget ?? Infinity) ? { ...goal, tokenBudget: limit } : goal);
}

/** Counts an automatic turn without progress, then backs off or blocks the goal. */
export function checkTurnProgress(
  goal: GoalState,
  stop: TurnStop,
  allCalls: readonly ToolItem[],
  now: number,
): GoalState {
  if (goal.status !== "active") return goal;
  const calls = allCalls.filter((call) => !isGoalRead(call));
  if (calls.some(({ name, outcome }) => name === "wait" && outcome === "completed")) {
    return { ...goal, turnSignature: null, repeatCount: 0 };
  }
  const stallReason = findStallReason(calls, stop);
  const next = recordTurnSignature(goal, stallReason ? "stalled" : hashToolCalls(calls));
  const detail = stallReason ?? "the calls and their results were the same as before.";
  if (next.repeatCount >= MAX_STALLED_TURNS) {
    return stopIfActive(
      next,
      "blocked",
      `${MAX_STALLED_TURNS} automatic turns in a row made no progress. In the last, ${detail}`,
    );
  }
  const backoffMs = STALL_BACKOFF_MS[next.repeatCount];
  return backoffMs
    ? scheduleWake(next, now + backoffMs, `Backing off after ${next.repeatCount} turns without progress.`)
    : next;
}

/** Blocks a goal that the model marked complete if Stop hooks still blocked when the turn was capped. */
export function checkCompletionClaim(goal: GoalState, { status, verdict }: TurnStop): GoalState {
  if (!goal.claimed || status !== "capped" || !verdict) return goal;
  const reason = "The model says that it is complete, but Stop hooks still objected when the turn was cut off.";
  return stopGoal({ ...goal, verified: false }, "blocked", reason);
}

/** Backs off or stops after a failed turn. The host has already exhausted its retries within the turn. */
export function checkTurnError(goal: GoalState, error: TurnError, calls: readonly ToolItem[], now: number): GoalState {
  if (goal.status !== "active") return goal;
  const hasProgress = calls.some(({ outcome }) => outcome === "completed");
  const next = recordTurnSignature(hasProgress ? { ...goal, turnSignature: null } : goal, "failed");
  const backoffMs = ERROR_BACKOFF_MS[next.repeatCount];
  const retryAt = backoffMs === undefined ? null : Math.max(now + backoffMs, error.retryAt ?? 0);
  if (error.kind === "usage-limit") {
    return {
      ...stopIfActive(next, "usage_limited", error.message),
      wakeAt: error.retryAt === undefined ? null : retryAt,
    };
  }
  const isTransient = error.kind === "retryable" || error.kind === "output-limit";
  if (isTransient && retryAt !== null) return scheduleWake(next, retryAt, error.message);
  return stopIfActive(next, "blocked", error.message);
}

/** Returns the reason to end a running turn, or `undefined` if its last `calls` form no loop. */
export function detectCallLoop(calls: readonly ToolItem[]): string | undefined {
  const recentCalls = calls.slice(-MAX_LOOP_CALLS);
  if (recentCalls.length < MAX_LOOP_CALLS) return undefined;
  if (recentCalls.every(({ outcome }) => outcome === "blocked"))
    return `Hooks refused ${MAX_LOOP_CALLS} calls in a row.`;
  if (recentCalls.every(({ outcome }) => outcome === "blocked" || outcome === "denied")) {
    return `${MAX_LOOP_CALLS} calls in a row were not allowed.`;
  }
  const firstHash = hashToolCalls(recentCalls.slice(0, 1));
  return recentCalls.every((call) => hashToolCalls([call]) === firstHash)
    ? `The same call was made ${MAX_LOOP_CALLS} times.`
    : undefined;
}

function findStallReason(calls: readonly ToolItem[], { status, reason, reply }: TurnStop): string | undefined {
  const hasNoCalls = calls.length === 0;
  if (!hasNoCalls && calls.every(({ outcome }) => outcome === "blocked")) return "every call was refused by hooks.";
  if (!hasNoCalls && !calls.some(({ outcome }) => outcome === "completed")) return "tools failed and none succeeded.";
  if (status === "capped") return `the turn had to be cut off. ${reason}`;
  if (hasNoCalls) return reply.trim() ? "no tool was used." : "the reply was empty.";
  return undefined;
}

function recordTurnSignature(goal: GoalState, turnSignature: string): GoalState {
  return { ...goal, turnSignature, repeatCount: goal.turnSignature === turnSignature ? goal.repeatCount + 1 : 1 };
}

/** `get_goal` is not progress, although its counters make each result differ. */
function isGoalRead({ name, outcome }: ToolItem): boolean {
  return name === "get_goal" && outcome === "completed";
}

export function hashToolCalls(calls: readonly ToolItem[]): string {
  const callFields = calls.map((call) => [call.name, call.input, call.outcome, isGoalRead(call) ? "" : call.output]);
  return hash("sha256", JSON.stringify(callFields), "base64url");
}
