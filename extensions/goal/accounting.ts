import type { Clock, ThreadInfo, Usage } from "../api/index.ts";
import type { GoalLimits } from "./settings.ts";
import type { GoalState, GoalUpdate } from "./state.ts";
import { enforceBudgetLimit, enforceTimeLimit } from "./stop-conditions.ts";
import { addUsage } from "./transitions.ts";

/** Attributes one turn and its time to a goal. Methods return updates; the caller saves them. */
export class TurnAccounting {
  readonly #clock: Clock;
  readonly #limits: GoalLimits;
  /** The goal whose `turns` includes this turn. */
  #attachedGoalId: string | undefined;
  #chargedGoalId: string | undefined;
  #lastChargeTime: number;

  /** `attachedGoalId` is the goal that started the turn, and has already counted it. */
  constructor(clock: Clock, limits: GoalLimits, attachedGoalId: string | undefined) {
    this.#clock = clock;
    this.#limits = limits;
    this.#attachedGoalId = attachedGoalId;
    this.#lastChargeTime = clock.now();
  }

  get isAttached(): boolean {
    return this.#attachedGoalId !== undefined;
  }

  /** The goal that time and new requests count against. */
  get chargedGoalId(): string | undefined {
    return this.#chargedGoalId;
  }

  shouldAttach({ goalId, status, pendingReview }: GoalState): boolean {
    return status === "active" && !pendingReview && goalId !== this.#attachedGoalId;
  }

  /** Counts this turn against `goalId`. */
  attachGoal(goalId: string): GoalUpdate {
    this.#attachedGoalId = goalId;
    return { goalId, transition: (goal) => enforceBudgetLimit({ ...goal, turns: goal.turns + 1 }, this.#limits) };
  }

  /** Sets the goal that the next request counts against. Returns the remaining charge of the previous one. */
  selectChargedGoal(goal: GoalState | undefined): GoalUpdate | undefined {
    // A stopped goal is charged for the rest of its turn, unless it is paused.
    const goalId = goal?.goalId === this.#attachedGoalId && goal?.status !== "paused" ? goal?.goalId : undefined;
    const update = goalId === this.#chargedGoalId ? undefined : this.takeCharge();
    this.#chargedGoalId = goalId;
    return update;
  }

  /** Returns the update for the time since the last call. */
  takeCharge(): GoalUpdate | undefined {
    const now = this.#clock.now();
    const seconds = Math.max(0, now - this.#lastChargeTime) / 1000;
    this.#lastChargeTime = now;
    if (!this.#chargedGoalId || seconds === 0) return undefined;
    return {
      goalId: this.#chargedGoalId,
      transition: (goal) => enforceTimeLimit(addUsage(goal, undefined, seconds), this.#limits),
    };
  }
}

/**
 * Attributes each request's tokens to the goal that was charged when the request began. The requests of subagents
 * overlap, so each thread has its own entry, which a goal change during the request cannot redirect.
 */
export class RequestAccounting {
  /** Keyed by thread id. */
  readonly #goalIds = new Map<string | null, string | undefined>();

  /** Sets the goal that the next request of `threadId` counts against. */
  selectGoal(threadId: string, goalId: string | undefined): void {
    this.#goalIds.set(threadId, goalId);
  }

  removeThread(threadId: string): void {
    this.#goalIds.delete(threadId);
  }

  /** Returns the update for `usage`. A thread with no entry, as for `threads.askModel`, uses its nearest ancestor's. */
  getCharge({ id, parentId, rootId }: ThreadInfo, usage: Usage): GoalUpdate | undefined {
    const goalId = this.#goalIds.get([id, parentId].find((threadId) => this.#goalIds.has(threadId)) ?? rootId);
    return goalId ? { goalId, transition: (goal) => addUsage(goal, usage, 0) } : undefined;
  }
}
