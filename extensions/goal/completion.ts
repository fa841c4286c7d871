import { type ExecResult, HookcellError, type StepCall, type Threads, type ToolResult } from "../api/index.ts";
import { createGoalMissingError } from "./errors.ts";
import type { GoalRuntime, TurnSnapshot } from "./runtime.ts";
import { type GoalState, getGoalRevisionKey } from "./state.ts";
import { stopGoal } from "./transitions.ts";

/** The model gets this many trailing characters of each stream, where errors usually are. */
const OUTPUT_TAIL_CHARACTERS = 4000;

/** Handles the model's claim that the objective is met. If the goal has a `check`, its exit code decides. */
export async function claimCompletion(
  threads: Threads,
  runtime: GoalRuntime,
  turn: TurnSnapshot,
  { thread, signal }: StepCall,
): Promise<ToolResult | GoalState> {
  const { check } = runtime.changeGoal((goal) => ({ ...requireShownGoal(goal, turn), claimed: true }));
  const completeGoal = (verified: boolean, reason: string): GoalState =>
    runtime.changeGoal((goal) => stopGoal({ ...requireShownGoal(goal, turn), verified }, "complete", reason));
  if (check === null) return completeGoal(false, "The model says so, and no check was set.");

  const timeoutSeconds = turn.limits.check_timeout_seconds;
  const result = await threads.exec(thread.id, check, { write: true, timeoutMs: timeoutSeconds * 1000, signal });
  signal.throwIfAborted();
  if (result.kind === "exited" && result.code === 0) return completeGoal(true, "Its check passed.");
  if (result.kind === "not-started") {
    runtime.changeGoal((goal) =>
      stopGoal(requireShownGoal(goal, turn), "paused", `The check could not start: ${result.why}`),
    );
    return { errorCode: "check-not-started", text: `The goal is paused: its check could not start. ${result.why}` };
  }
  const output = [result.stdout, result.stderr]
    .map((text) => text.trim().slice(-OUTPUT_TAIL_CHARACTERS))
    .filter(Boolean);
  const advice = result.denied
    ? `Its sandbox did not let it ${result.denied}, so the cause may not be your work. If the check needs that, tell the user, and do not work around it.`
    : "Fix the cause, not the check.";
  const summary = `The goal is not complete: the user's check ${describeCheckFailure(result, timeoutSeconds)}. ${advice}`;
  return { errorCode: "check-failed", text: [summary, ...output].join("\n") };
}

/** Returns `goal` if the model may set its status: it is the revision that the model saw, and is not paused or complete. */
export function requireShownGoal(goal: GoalState | undefined, turn: TurnSnapshot): GoalState {
  if (!goal) throw createGoalMissingError();
  if (getGoalRevisionKey(goal) !== turn.shownRevisionKey) {
    throw new HookcellError("goal-changed", "The user has just changed the goal.", "Evaluate the new objective.");
  }
  if (goal.status !== "paused" && goal.status !== "complete") return goal;
  throw new HookcellError("goal-not-active", `The goal is already ${goal.status}.`, "Only the user can change that.");
}

function describeCheckFailure(result: ExecResult, timeoutSeconds: number): string {
  if (result.kind === "exited") return `failed with exit code ${result.code}`;
  if (result.kind === "resource-limit") return `exceeded a resource limit (${result.why})`;
  return result.kind === "timeout" ? `did not end within ${timeoutSeconds} seconds` : `was killed (${result.kind})`;
}
