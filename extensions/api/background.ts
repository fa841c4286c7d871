import type { Awaitable } from "./scopes.ts";
import type { ModelQuestion } from "./threads.ts";

/** Runs work that belongs to no thread or turn. */
export interface Background {
  /**
   * Starts `task` on a later tick, and returns a function that cancels it. `session.close` waits for `task` up to its
   * grace period, and then cancels it. An exception from `task` becomes a warning, unless `task` was cancelled.
   */
  start(task: (call: BackgroundCall) => Awaitable<void>): () => void;
}

export interface BackgroundCall {
  /** Aborts on cancellation. At shutdown, the task then has five seconds before its databases close. */
  readonly signal: AbortSignal;
  /** Like `threads.askModel`, but needs no open thread, so no thread or goal is charged for the tokens. */
  askModel(question: ModelQuestion): Promise<string>;
}
