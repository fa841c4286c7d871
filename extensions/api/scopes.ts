import type { Stores } from "./stores.ts";

export type Awaitable<T> = T | PromiseLike<T>;

/** In plan mode no file changes, only read-only tools run, and no automatic turn starts. */
export type Mode = "default" | "plan";

export interface ThreadInfo {
  readonly id: string;
  /** The id of the `main` thread at the root of this thread's tree. Equals `id` for a main thread. */
  readonly rootId: string;
  readonly parentId: string | null;
  /** `review` is a read-only subagent. `internal` is the isolated thread that `threads.askModel` creates. */
  readonly kind: "main" | "subagent" | "review" | "internal";
  /** A subagent's name, which no other running agent in its tree has. Absent in `main` and `internal` threads. */
  readonly name?: string;
  /** If `true`, neither the host nor an extension may write any data of this thread to disk. */
  readonly ephemeral: boolean;
  readonly cwd: string;
  /** The root of the workspace. */
  readonly project: string;
}

export interface TurnInfo {
  readonly id: string;
  /**
   * `user` for a user message or a compaction request, `hook` after `asyncRewake`, otherwise the name of the extension
   * that started the turn.
   */
  readonly source: string;
  /** The id of the user message that started the turn; `null` for an automatic turn. */
  readonly messageId: string | null;
  /** `mode` is constant for the duration of the turn. */
  readonly mode: Mode;
}

/** The arguments common to all callbacks. */
export interface SessionCall {
  /** Aborts at the callback's deadline, or when the enclosing operation is cancelled. A later result is discarded. */
  readonly signal: AbortSignal;
  readonly stores: Stores<"session">;
}

export interface ThreadCall extends Omit<SessionCall, "stores"> {
  readonly thread: ThreadInfo;
  /** This extension's settings, unvalidated. Constant for the duration of a turn. */
  readonly settings: unknown;
  readonly stores: Stores<"session" | "thread">;
}

export interface TurnCall extends Omit<ThreadCall, "stores"> {
  readonly turn: TurnInfo;
  readonly stores: Stores<"session" | "thread" | "turn">;
}

export interface StepCall extends Omit<TurnCall, "stores"> {
  /** The 1-based index of the step in its turn. */
  readonly step: number;
  readonly stores: Stores<"session" | "thread" | "turn" | "step">;
}
