import type { Threads, ToolItem } from "../api/index.ts";
import { buildBudgetReachedPrompt, buildObjectiveChangedPrompt } from "./prompts.ts";
import { type GoalState, type GoalStatus, getGoalRevisionKey } from "./state.ts";
import { detectCallLoop, hashToolCalls } from "./stop-conditions.ts";

/** The step limit that a turn gets when its goal stops. */
export interface WindDown {
  cause: GoalStatus | "cleared" | "store-error";
  steps: number;
  reason: string;
}

/** Default: 1. After `complete`, Stop hooks may require more work. */
const WIND_DOWN_STEPS: Partial<Record<WindDown["cause"], number>> = { complete: 10, budget_limited: 3 };

/** Injects context into one turn and limits its steps, and those of its subagents. Never changes the goal. */
export class TurnSteering {
  readonly #threads: Threads;
  readonly #threadId: string;
  readonly #isAutomatic: boolean;
  readonly #maxSteps: number;
  readonly #mainCalls: ToolItem[] = [];
  /** Keyed by thread id, since the calls of concurrent subagents interleave in no fixed order. */
  readonly #subagentCalls = new Map<string, ToolItem[]>();
  /** The index in `#mainCalls` of the first call since a subagent's last call. */
  #loopStartIndex = 0;
  /** The revision that the turn was last steered to; `undefined` until a goal is attached. */
  #revisionKey: string | undefined;
  #windDown: WindDown | undefined;

  constructor(threads: Threads, options: { threadId: string; isAutomatic: boolean; maxSteps: number }) {
    this.#threads = threads;
    this.#threadId = options.threadId;
    this.#isAutomatic = options.isAutomatic;
    this.#maxSteps = options.maxSteps;
  }

  get windDown(): WindDown | undefined {
    return this.#windDown;
  }

  /** The input of stall detection, in an order that does not depend on the timing of subagents. */
  get toolCalls(): readonly ToolItem[] {
    const groups = [...this.#subagentCalls.values()].map((calls) => ({ calls, hash: hashToolCalls(calls) }));
    const subagentCalls = groups.sort((a, b) => (a.hash < b.hash ? -1 : 1)).flatMap(({ calls }) => calls);
    return [...this.#getMainCalls(0), ...subagentCalls];
  }

  attachGoal(goal: GoalState): void {
    this.#revisionKey ??= getGoalRevisionKey(goal);
    this.#applyMaxSteps(this.#threadId);
  }

  /** Tells the model of a changed objective, or winds the turn down if `goal` is no longer active. */
  steerMainThread(goal: GoalState | undefined, storeError: string | undefined): void {
    if (!this.#revisionKey) return;
    if (storeError) {
      if (this.#isAutomatic) this.#startWindDown("store-error", 0, "The goal's usage cannot be saved.");
      return;
    }
    if (goal?.pendingReview) return;
    if (goal?.status === "active") {
      const revisionKey = getGoalRevisionKey(goal);
      if (revisionKey !== this.#revisionKey) this.#threads.inject(this.#threadId, buildObjectiveChangedPrompt(goal));
      this.#revisionKey = revisionKey;
      this.#windDown = undefined;
      return;
    }
    const cause = goal?.status ?? "cleared";
    const steps = WIND_DOWN_STEPS[cause] ?? 1;
    // Only an exhausted budget shortens a turn that answers the user's message.
    if (cause === this.#windDown?.cause || (!this.#isAutomatic && cause !== "budget_limited")) return;
    if (goal?.status === "budget_limited") this.#threads.inject(this.#threadId, buildBudgetReachedPrompt(goal, steps));
    this.#startWindDown(cause, steps, `The goal is ${cause}.`);
  }

  /** Applies the main thread's step limits to a subagent. Returns the subagent's world state. */
  steerSubagent(threadId: string, step: number): Record<string, string> | undefined {
    if (step === 1 && this.#revisionKey) this.#applyMaxSteps(threadId);
    if (!this.#windDown) return undefined;
    this.#threads.limitSteps(threadId, this.#windDown.steps, this.#windDown.reason);
    return { status: `${this.#windDown.reason} Report what you have, and end your turn.` };
  }

  /** Records the last tool call of `turnId`, and ends that turn if its calls form a loop. */
  recordToolCall(threadId: string, turnId: string): void {
    const call = this.#threads.history(threadId, { turnId }).findLast((item) => item.type === "tool");
    if (!call) return;
    const isMain = threadId === this.#threadId;
    const calls = isMain ? this.#mainCalls : this.#subagentCalls.getOrInsert(threadId, []);
    calls.push(call);
    if (!isMain) this.#loopStartIndex = this.#mainCalls.length;
    const loopReason = this.#revisionKey && detectCallLoop(isMain ? this.#getMainCalls(this.#loopStartIndex) : calls);
    if (loopReason) this.#threads.limitSteps(threadId, 0, loopReason);
  }

  /** Subagents' calls replace the `Agent` calls, whose text varies without progress. */
  #getMainCalls(startIndex: number): ToolItem[] {
    return this.#mainCalls.slice(startIndex).filter(({ name }) => name !== "Agent" || this.#subagentCalls.size === 0);
  }

  #applyMaxSteps(threadId: string): void {
    this.#threads.limitSteps(threadId, this.#maxSteps, `The turn took ${this.#maxSteps} steps (max_steps_per_turn).`);
  }

  #startWindDown(cause: WindDown["cause"], steps: number, reason: string): void {
    this.#windDown = { cause, steps, reason };
    this.#threads.limitSteps(this.#threadId, steps, reason);
  }
}
