import { memoizeByObject } from "./memoize.ts";
import type { PathIndex } from "./path-index.ts";

/** A subscription that is shorter than this starts no watch and no poll. */
const POLL_INTERVAL_MS = 100;
/** Polling takes at most one part in this many of the CPU time. */
const POLL_COST_FACTOR = 50;
/** After a burst of `BURST_MS`, handling notifications takes at most one part in this many of the CPU time. */
const NOTIFICATION_COST_FACTOR = 5;
const BURST_MS = 500;

/**
 * Calls `listener` as soon as an entry of `index` changes, and periodically for changes that the index does not cover.
 * `listener` must not throw. Returns a function that ends the subscription.
 */
export function subscribeToIndex(index: PathIndex, listener: () => void): () => void {
  return getMonitor(index).subscribe(listener);
}

const getMonitor = memoizeByObject((index: PathIndex) => new IndexMonitor(index));

class IndexMonitor {
  readonly #index: PathIndex;
  readonly #listeners = new Set<() => void>();
  #notifiedVersion = 0;
  #pollTimer: NodeJS.Timeout | undefined;
  #throttledUntil = 0;

  constructor(index: PathIndex) {
    this.#index = index;
  }

  subscribe(listener: () => void): () => void {
    if (this.#listeners.size === 0) {
      this.#notifiedVersion = this.#index.version;
      this.#waitForNotification();
      this.#schedulePoll(POLL_INTERVAL_MS);
    }
    this.#listeners.add(listener);
    return () => {
      if (this.#listeners.delete(listener) && this.#listeners.size === 0) clearTimeout(this.#pollTimer);
    };
  }

  #schedulePoll(delayMs: number): void {
    clearTimeout(this.#pollTimer);
    this.#pollTimer = setTimeout(() => {
      const startMark = performance.now();
      this.#index.enableWatches();
      this.#refreshIndex(true, (costMs) => {
        this.#waitForNotification();
        // A poll of a network file system takes little CPU time, but loads the server.
        this.#schedulePoll(Math.max(POLL_INTERVAL_MS, POLL_COST_FACTOR * costMs, performance.now() - startMark));
      });
    }, delayMs).unref();
  }

  /** The wait outlasts the subscriptions until the next change, so that a short one costs no system call. */
  #waitForNotification(): void {
    this.#index.onceNotified(() =>
      this.#refreshIndex(false, (costMs) => {
        const now = performance.now();
        this.#throttledUntil = Math.max(this.#throttledUntil, now - BURST_MS) + NOTIFICATION_COST_FACTOR * costMs;
        if (this.#throttledUntil <= now) this.#waitForNotification();
        else setTimeout(() => this.#waitForNotification(), this.#throttledUntil - now).unref();
      }),
    );
  }

  /** Runs in time slices, and stops without calling `onDone` once no listener remains. */
  #refreshIndex(isPoll: boolean, onDone: (costMs: number) => void): void {
    const steps = this.#index.refresh();
    const runSlice = (previousCostMs: number): void => {
      if (this.#listeners.size === 0) return;
      const startCpuMs = readCpuMs();
      if (!runStep(steps)) return void setImmediate(runSlice, previousCostMs + readCpuMs() - startCpuMs);
      if (isPoll || this.#index.version !== this.#notifiedVersion) {
        this.#notifiedVersion = this.#index.version;
        for (const listener of this.#listeners) listener();
      }
      if (this.#listeners.size > 0) onDone(previousCostMs + readCpuMs() - startCpuMs);
    };
    runSlice(0);
  }
}

/** Elapsed time would include waiting for a mount or for the CPU, so a loaded machine would delay the next mask. */
function readCpuMs(): number {
  const { user, system } = process.threadCpuUsage();
  return (user + system) / 1000;
}

/** Returns whether `steps` has ended. */
function runStep(steps: Generator<void>): boolean {
  try {
    return steps.next().done === true;
  } catch {
    // The process is out of descriptors or memory. The next poll lists the directory again.
    return true;
  }
}
