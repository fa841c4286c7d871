import { isDeepStrictEqual } from "node:util";
import { getErrorMessage } from "../../system/errors.ts";
import type { GoalState, GoalUpdate } from "./state.ts";
import type { GoalStore } from "./store.ts";

/**
 * Reads and writes one thread's goal. A requested change goes through `commit`, which saves it or throws. An update for
 * a past event, such as token usage, goes through `enqueue`, and is retained until a write succeeds.
 */
export class GoalWriteBuffer {
  readonly #store: GoalStore;
  readonly #threadId: string;
  readonly #pendingUpdates: GoalUpdate[] = [];
  #goal: GoalState | undefined;
  #storeError: string | undefined;

  constructor(store: GoalStore, threadId: string) {
    this.#store = store;
    this.#threadId = threadId;
  }

  /** The goal as last read or saved. */
  get goal(): GoalState | undefined {
    return this.#goal;
  }

  /** Message of the error from the last store access, if it failed. */
  get storeError(): string | undefined {
    return this.#storeError;
  }

  /** Applies the pending updates and then `computeNext`, in one transaction. */
  commit<Next extends GoalState | undefined>(computeNext: (goal: GoalState | undefined) => Next): Next {
    const next = this.#store.update(this.#threadId, (stored) =>
      computeNext(stored && this.#pendingUpdates.reduce(applyUpdate, stored)),
    );
    this.#pendingUpdates.length = 0;
    this.#goal = next;
    this.#storeError = undefined;
    return next;
  }

  enqueue(update: GoalUpdate | undefined): void {
    if (update) this.#pendingUpdates.push(update);
  }

  /** Saves the pending updates and reads other processes' changes. A failure sets `storeError`. */
  sync(): void {
    this.captureStoreError(() => {
      if (this.#pendingUpdates.length > 0) this.commit((goal) => goal);
      else this.#goal = this.#store.read(this.#threadId);
      this.#storeError = undefined;
    });
  }

  /** Each access may block for the lock timeout, so a turn does not retry after a failure. */
  syncUnlessFailed(): void {
    if (!this.#storeError) this.sync();
  }

  captureStoreError(operation: () => unknown): void {
    try {
      operation();
    } catch (error) {
      this.#storeError = getErrorMessage(error);
    }
  }

  /** Whether the stored goal differs from `goal`. A read error is left for the next `sync` to report. */
  isStale(): boolean {
    try {
      return !isDeepStrictEqual(this.#store.read(this.#threadId), this.#goal);
    } catch {
      return false;
    }
  }
}

/** `goalId` may also name the goal that a refused prompt review would restore. */
function applyUpdate(goal: GoalState, { goalId, transition }: GoalUpdate): GoalState {
  if (goal.goalId === goalId) return transition(goal);
  const { pendingReview } = goal;
  if (pendingReview?.previous?.goalId !== goalId) return goal;
  return { ...goal, pendingReview: { ...pendingReview, previous: transition(pendingReview.previous) } };
}
