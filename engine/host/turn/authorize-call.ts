import { randomUUID } from "node:crypto";
import { getErrorMessage } from "../../../system/errors.ts";
import { type GatedCall, runToolGates } from "../../tool-call/authorization.ts";
import type { ToolCall } from "../state/events.ts";
import { deepFreeze } from "../state/stores.ts";
import type { Step } from "../state/turn.ts";
import { HookStop, type Turn } from "../state/turn.ts";
import { validateToolInput } from "../tools/input.ts";
import type { BoundTool } from "../tools/snapshot.ts";
import { reviewApproval } from "./approval.ts";
import { fireHookEvent } from "./hook-events.ts";

type Input = Record<string, unknown>;

export interface AuthorizedCall {
  input: Input;
  rewritten: boolean;
}

export interface RefusedCall {
  outcome: "invalid" | "blocked" | "denied";
  errorCode: string;
  output: string;
  stop?: HookStop | undefined;
}

/** Authorizes `call`: schema validation, PreToolUse, PermissionRequest, reviewers, then the user. */
export async function authorizeCall(
  turn: Turn,
  step: Step,
  call: ToolCall,
  bound: BoundTool,
): Promise<AuthorizedCall | RefusedCall> {
  const checked = await validateToolInput(bound.tool, call.input);
  if (typeof checked === "string") return { outcome: "invalid", errorCode: "bad-input", output: checked };
  const normalizeInput = (input: Input): Input => bound.normalizeInput?.(input) ?? input;
  const originalInput = normalizeInput(checked);
  const gatedCall: GatedCall<Input> = {
    fire: (event, input) =>
      fireHookEvent(
        turn.thread,
        event,
        { tool_name: call.name, tool_input: input, tool_use_id: call.callId },
        turn.signal,
      ),
    exactNumbers: bound.tool.exactNumbers,
    async validateInput(rewritten) {
      const input = await validateToolInput(bound.tool, rewritten);
      return typeof input === "string" ? { validationError: input } : { input: normalizeInput(input) };
    },
    getApprovalReason: (input) => getToolApprovalReason(bound, input),
  };
  const authorization = await runToolGates(gatedCall, originalInput);
  if (authorization.kind === "refused")
    return {
      ...createBlockedResult(authorization.reason),
      stop: authorization.stop && new HookStop(authorization.stop),
    };
  const authorized = { input: authorization.input, rewritten: authorization.input !== originalInput };
  if (authorization.kind === "cleared") return authorized;

  const { input, reason, asked, failed } = authorization;
  const callIds = { threadId: turn.thread.info.id, turnId: turn.info.id, itemId: call.id };
  const request = deepFreeze({ id: randomUUID(), ...callIds, tool: call.name, input, reason });
  const approval = await reviewApproval(turn, step, { request, hookAsked: asked || failed });
  if (approval?.approved) return authorized;
  if (approval) return createDeniedResult(`The call was not approved. ${approval.reason ?? ""}`.trim());
  return (asked ? createBlockedResult : createDeniedResult)(
    `The call needs approval, but no approver is available. ${reason}`,
  );
}

/** If `tool.approval` throws, the call requires approval. */
function getToolApprovalReason({ tool }: BoundTool, input: Input): string | undefined {
  try {
    return tool.approval?.(deepFreeze(input));
  } catch (error) {
    return `The tool's approval callback failed: ${getErrorMessage(error)}`;
  }
}

function createBlockedResult(output: string): RefusedCall {
  return { outcome: "blocked", errorCode: "hook-refused", output };
}

function createDeniedResult(output: string): RefusedCall {
  return { outcome: "denied", errorCode: "not-approved", output };
}
