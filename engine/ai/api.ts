import type { ToolSet } from "ai";
import type { FireOptions } from "../../hooks/runtime/index.ts";
import type { EventName } from "../../schemas/events.ts";
import type { Payload } from "../../schemas/generated/payload.js";
import type { Verdict } from "../../schemas/verdict.ts";
import type { ApprovalCallback, ConversationOptions } from "../guard/options.ts";

export interface GuardOptions<Tools extends ToolSet = ToolSet> extends ConversationOptions {
  /** The `tool_name` of each tool in hook payloads, such as `{ shell: "Bash" }`. Default: its key in the tool set. */
  names?: { readonly [Name in keyof Tools]?: string } | undefined;
  /**
   * Resolves a hook's `ask` outcome: a callback, or `"sdk"` to use the AI SDK's approval requests. Default: the call is
   * refused. A callback also handles the approvals that a tool's `needsApproval` requires.
   */
  approve?: ApprovalCallback | "sdk" | undefined;
}

/** The hooks of one conversation. */
export interface Guard<Tools extends ToolSet> {
  /** The same tools, with PreToolUse, PermissionRequest and PostToolUse around each call. */
  readonly tools: Tools;
  /** For `stopWhen`: whether a hook returned `continue: false` in the last step. */
  stopped(run: { steps: readonly { content: readonly object[] }[] }): boolean;
  /** Fires any other event, with `session_id` and `cwd` filled in. Acting on the verdict is up to the caller. */
  fire(event: EventName, fields?: Partial<Payload>, options?: FireOptions): Promise<Verdict>;
  /** Waits for async hooks, or kills them if `cancel` is set, then writes the run log. */
  close(options?: { cancel?: boolean }): Promise<void>;
}
