import { asSchema, type Tool, type ToolExecutionOptions } from "ai";
import type { Payload } from "../../schemas/generated/payload.js";
import type { Conversation } from "../guard/conversation.ts";
import { createGateRefusal, requireApproval, ToolRefusal } from "../guard/refusal.ts";
import { type GatedCall, runToolGates } from "../tool-call/authorization.ts";
import type { GuardOptions } from "./api.ts";
import { refuseIfStopped } from "./refusal.ts";

export type CallOptions = ToolExecutionOptions<unknown>;

export interface ToolCallContext {
  conversation: Conversation;
  approve: GuardOptions["approve"];
  tool: Tool;
  name: string;
  /** The `tool_name` in hook payloads. */
  alias: string;
  options: CallOptions;
}

export interface AuthorizedCall {
  input: unknown;
  context: string[];
  /** Whether a hook or the tool requires a user approval that the SDK must request; `null` if neither does. */
  approvalRequester: "hook" | "tool" | null;
}

/** Runs PreToolUse, PermissionRequest and user approval for `call`. Throws `ToolRefusal` if any of them refuses. */
export async function authorizeCall(call: ToolCallContext, originalInput: unknown): Promise<AuthorizedCall> {
  const { conversation, approve, tool, options } = call;
  const context: string[] = [];
  refuseIfStopped(options.messages);

  const gatedCall: GatedCall<unknown> = {
    async fire(event, input) {
      // The SDK handles a tool's `needsApproval`, so PermissionRequest can always ask the user.
      const canAsk = approve !== undefined || event === "PermissionRequest";
      const verdict = await conversation.fire(event, buildToolFields(call, input), {
        canAsk,
        signal: options.abortSignal,
      });
      context.push(...verdict.context);
      return verdict;
    },
    async validateInput(input) {
      const result = await asSchema(tool.inputSchema).validate?.(input);
      if (!result) return { input };
      return result.success ? { input: result.value } : { validationError: result.error.message };
    },
    getApprovalReason: async (input) => ((await needsApproval(call, input)) ? "The tool needs approval." : undefined),
  };
  const authorization = await runToolGates(gatedCall, originalInput);
  if (authorization.kind === "refused") throw createGateRefusal(authorization, context);
  const authorized: AuthorizedCall = { input: authorization.input, context, approvalRequester: null };
  if (authorization.kind === "cleared") return authorized;

  const { reason, asked } = authorization;
  if (typeof approve === "function" && !(authorized.input === originalInput && wasApproved(options))) {
    const { toolCallId, abortSignal: signal } = options;
    await requireApproval(
      approve,
      { toolName: call.name, toolCallId, input: authorized.input, reason, signal },
      context,
    );
    return authorized;
  }
  // The SDK's approval request shows `originalInput`, so the user would approve an input other than the one that runs.
  if (authorized.input !== originalInput) {
    const problem = "A hook rewrote a call that needs approval, and only an `approve` function can show the new input.";
    throw new ToolRefusal("block", `${problem} ${reason}`, authorized.context);
  }
  return { ...authorized, approvalRequester: asked ? "hook" : "tool" };
}

export function buildToolFields({ alias, options }: ToolCallContext, input: unknown): Partial<Payload> {
  return { tool_name: alias, tool_input: input, tool_use_id: options.toolCallId };
}

/** Whether `messages` ends with the user's approval of `toolCallId`, as is the case when the SDK resumes. */
export function wasApproved({ messages, toolCallId }: CallOptions): boolean {
  const request = messages
    .flatMap((message) => (message.role === "assistant" && typeof message.content !== "string" ? message.content : []))
    .findLast((part) => part.type === "tool-approval-request" && part.toolCallId === toolCallId);
  const lastMessage = messages.at(-1);
  if (request?.type !== "tool-approval-request" || request.isAutomatic || lastMessage?.role !== "tool") return false;
  return lastMessage.content.some(
    (part) => part.type === "tool-approval-response" && part.approvalId === request.approvalId && part.approved,
  );
}

/**
 * The SDK's `toolApproval` setting bypasses `tool.needsApproval`, and is detectable only from the approval response.
 */
async function needsApproval({ tool, options }: ToolCallContext, input: unknown): Promise<boolean> {
  if (wasApproved(options)) return true;
  return typeof tool.needsApproval === "function" ? tool.needsApproval(input, options) : Boolean(tool.needsApproval);
}
