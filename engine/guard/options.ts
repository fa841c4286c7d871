import type { Hooks, HooksOptions } from "../../hooks/runtime/index.ts";

/** The options that the guards of all SDKs share. */
export interface ConversationOptions extends HooksOptions {
  /** An open `Hooks` instance to share between conversations. `Guard.close` does not close it. */
  hooks?: Hooks | undefined;
  /** The `session_id` in hook payloads. Default: a random UUID. */
  sessionId?: string | undefined;
  /** Receives messages for the user, such as a failed or skipped hook. Default: `process.emitWarning`. */
  onMessage?: ((message: string) => void) | undefined;
}

export interface ToolApproval {
  toolName: string;
  toolCallId: string;
  /** The input that the tool will receive, after any hook rewrite. */
  input: unknown;
  reason: string;
  signal: AbortSignal | undefined;
}

export type ApprovalCallback = (request: ToolApproval) => boolean | PromiseLike<boolean>;
