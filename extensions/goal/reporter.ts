import { isDeepStrictEqual } from "node:util";
import { type Goal, type GoalEvent, isGoalEvent } from "../../schemas/generated/goal.js";
import type { Capabilities } from "../api/index.ts";
import { formatGoalSummary, formatStatusLine } from "./format.ts";
import { type GoalState, toPublicGoal } from "./state.ts";

/** Returns the goal change that a session event carries, or `undefined` for any other event. */
export function goalEventOf(event: { type: string; extension?: string; data?: unknown }): GoalEvent | undefined {
  return event.extension === "goal" && isGoalEvent(event.data) ? event.data : undefined;
}

/** Emits one thread's goal events, and suppresses duplicates. A listener may change the goal before a method returns. */
export class GoalReporter {
  readonly #host: Capabilities;
  readonly #threadId: string;
  #lastGoal: Goal | null = null;
  #lastStatusLine: string | null = null;
  #lastHoldReason: string | undefined;
  #lastNoticeKey: string | undefined;

  constructor(host: Capabilities, threadId: string) {
    this.#host = host;
    this.#threadId = threadId;
  }

  /** Emits `updated` or `cleared`. */
  reportChange(state: GoalState | undefined): void {
    const threadId = this.#threadId;
    const goal = state ? toPublicGoal(state) : null;
    if (isDeepStrictEqual(goal, this.#lastGoal)) return;
    this.#lastGoal = goal;
    const event: GoalEvent = { threadId, turnId: this.#host.threads.get(threadId)?.turn?.id ?? null, goal };
    this.#host.events.emit(goal ? "updated" : "cleared", event, threadId);
  }

  /** `holdReason` is the error that prevents automatic turns, if any. */
  reportStatus(goal: GoalState | undefined, holdReason: string | undefined): void {
    const { events } = this.#host;
    const statusLine = goal ? (holdReason ? "Goal on hold" : formatStatusLine(goal)) : null;
    const isNewStatusLine = statusLine !== this.#lastStatusLine;
    const isNewHoldReason = holdReason !== this.#lastHoldReason;
    this.#lastStatusLine = statusLine;
    this.#lastHoldReason = holdReason;
    if (isNewStatusLine) events.status(statusLine, this.#threadId);
    if (holdReason && isNewHoldReason) events.warn(`No automatic turn will start. ${holdReason}`, this.#threadId);
  }

  /** Notifies the user of the reason and usage of a goal that has stopped or is waiting. */
  reportStopReason(goal: GoalState | undefined): void {
    const previousKey = this.#lastNoticeKey;
    this.markStopReasonReported(goal);
    if (goal?.reason && this.#lastNoticeKey !== previousKey)
      this.#host.events.notify(formatGoalSummary(goal), this.#threadId);
  }

  /** Suppresses the notice for a change that the user made. */
  markStopReasonReported(goal: GoalState | undefined): void {
    this.#lastNoticeKey = goal?.reason ? `${goal.goalId} ${goal.status} ${goal.reason} ${goal.wakeAt}` : undefined;
  }

  /** Makes `reportChange` emit `cleared` for a goal that it never reported. */
  markChangeReported(goal: GoalState): void {
    this.#lastGoal = toPublicGoal(goal);
  }
}
