import type { Run, Verdict } from "../../../schemas/verdict.ts";

/** Keeps a thread from settling while the `asyncRewake` hooks of one event run, since each may start another turn. */
export class RewakeTracker {
  readonly #acquireHold: () => () => void;
  /** The hook id of each async verdict so far; `undefined` for an error, which names no run. */
  readonly #completedIds: (string | undefined)[] = [];
  #asyncRuns: readonly Run[] = [];
  #releaseHold: (() => void) | undefined;

  constructor(acquireHold: () => () => void) {
    this.#acquireHold = acquireHold;
  }

  /** `verdict` is the event's synchronous verdict. An async hook may have completed earlier. */
  recordStart(verdict: Verdict): void {
    this.#asyncRuns = verdict.runs.filter(({ status }) => status === "running");
    if (this.#isWaiting()) this.#releaseHold = this.#acquireHold();
  }

  recordCompletion(asyncVerdict: Verdict): void {
    this.#completedIds.push(asyncVerdict.runs[0]?.id);
    // Deferred, so that the verdict's `wakeMessage` is scheduled first.
    if (this.#releaseHold && !this.#isWaiting()) setImmediate(this.#releaseHold);
  }

  #isWaiting(): boolean {
    if (this.#completedIds.length >= this.#asyncRuns.length) return false;
    return this.#asyncRuns.some(({ id, rewake }) => rewake && !this.#completedIds.includes(id));
  }
}
