import type { TurnStatus } from "./contributors.ts";
import type { ThreadInfo } from "./scopes.ts";

/** The name of a tree's main thread, which no subagent can take. */
export const MAIN_AGENT_NAME = "main";

export interface SubagentRequest {
  /** The whole task. The subagent sees nothing of its parent's history. */
  readonly prompt: string;
  /**
   * Up to 64 letters, digits, `_` and `-`. Must differ from the name of every queued or running agent in the tree.
   * Default: `agent-N`.
   */
  readonly name?: string | undefined;
  /** A `review` subagent can only read. Default: `subagent`. */
  readonly kind?: "subagent" | "review" | undefined;
  /** Interrupts the subagent. Default: the signal of the parent's running turn. */
  readonly signal?: AbortSignal | undefined;
}

export interface SubagentResult {
  readonly threadId: string;
  readonly name: string;
  readonly status: TurnStatus;
  /** `null` if `status` is `completed`. */
  readonly reason: string | null;
  /** The subagent's last message. */
  readonly reply: string;
}

/** A main thread or one of its subagents. */
export interface TreeMember {
  readonly thread: ThreadInfo;
  readonly name: string;
  /** A `queued` subagent waits for `limits.concurrentSubagents`, and its thread is not open yet. */
  readonly state: "queued" | "open" | "closed";
}
