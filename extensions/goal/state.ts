import type { Goal } from "../../schemas/generated/goal.js";

export type GoalStatus = Goal["status"];

/**
 * The stored goal: the public fields, and what stop conditions and the next turn need after a restart. The field names
 * are stored too, as JSON in `pendingReview`.
 */
export interface GoalState extends Goal {
  /** Path of the file that holds an objective too long to inline. */
  objectiveFile: string | null;
  /** Result of the last automatic turn: `stalled`, `failed`, or a digest of its tool calls. */
  turnSignature: string | null;
  /** Number of consecutive turns with that `turnSignature`. */
  repeatCount: number;
  /** `max_turns` and `max_seconds` count from the user's last set or resume. */
  turnsAtResume: number;
  secondsAtResume: number;
  /** Text passed to `GoalApi.wake` that the model has not read. */
  wakeMessage: string | null;
  /** Set until prompt hooks accept the user's text. Meanwhile the model is shown nothing of the goal. */
  pendingReview: PendingReview | null;
}

export interface PendingReview {
  /** The unreviewed fields. `objective` is the full text, even if the goal refers to a file. */
  texts: { objective?: string; check?: string };
  /** The goal to restore on a refusal. */
  previous: GoalState | null;
}

/** A pure state change. Returns `goal` itself if nothing changes. */
export type Transition = (goal: GoalState) => GoalState;

/** A `transition` for one goal. It is dropped if that goal has been cleared or replaced. */
export interface GoalUpdate {
  goalId: string;
  transition: Transition;
}

export function toPublicGoal(state: GoalState): Goal {
  const {
    objectiveFile,
    turnSignature,
    repeatCount,
    turnsAtResume,
    secondsAtResume,
    wakeMessage,
    pendingReview,
    ...goal
  } = state;
  return { ...goal, timeUsedSeconds: Math.floor(goal.timeUsedSeconds) };
}

/** Identifies the goal, objective and check that a claim of completion refers to. */
export function getGoalRevisionKey(goal: GoalState | undefined): string {
  return JSON.stringify([goal?.goalId, goal?.objective, goal?.check]);
}
