import { setImmediate } from "node:timers/promises";
import pTimeout from "p-timeout";

/** How long shutdown waits for a cancelled task to clean up. */
const CLEANUP_TIMEOUT_MS = 5000;

interface RunningTask {
  readonly extension: string;
  readonly finished: Promise<void>;
}

/** The running background tasks of one session. */
export class BackgroundTasks {
  readonly #tasks = new Set<RunningTask>();
  readonly #shutdown = new AbortController();

  /** The extensions that have a running task. */
  get extensions(): string[] {
    return [...new Set(this.#tasks.values().map(({ extension }) => extension))];
  }

  /** Starts `run`, which must not reject, unless it is cancelled first. Returns the function that cancels it. */
  start(extension: string, run: (signal: AbortSignal) => Promise<void>): () => void {
    const controller = new AbortController();
    const signal = AbortSignal.any([controller.signal, this.#shutdown.signal]);
    const finished = setImmediate()
      .then(() => (signal.aborted ? undefined : run(signal)))
      .finally(() => this.#tasks.delete(task));
    const task = { extension, finished };
    this.#tasks.add(task);
    return () => controller.abort(new Error("The background task was cancelled."));
  }

  /** Cancels every current and future task. */
  cancelAll(): void {
    this.#shutdown.abort(new Error("The session is closing."));
  }

  /** Resolves when no task is running, or `CLEANUP_TIMEOUT_MS` after `cancelAll`. */
  async waitUntilFinished(): Promise<void> {
    const { signal } = this.#shutdown;
    await pTimeout(this.#waitUntilEmpty(), { milliseconds: Infinity, signal }).catch(() =>
      pTimeout(this.#waitUntilEmpty(), { milliseconds: CLEANUP_TIMEOUT_MS, message: false }),
    );
    this.cancelAll();
  }

  /** Iteration over a `Set` also visits the tasks that start meanwhile. */
  async #waitUntilEmpty(): Promise<void> {
    for (const { finished } of this.#tasks) await finished;
  }
}
