import {
  defineToolInputGuardrail,
  defineToolOutputGuardrail,
  type FunctionTool,
  ToolGuardrailFunctionOutputFactory as GuardrailOutput,
  type ToolGuardrailFunctionOutput,
  type ToolInputGuardrailData,
  type ToolOutputGuardrailData,
} from "@openai/agents";
import type { Payload } from "../../schemas/generated/payload.js";
import { isRecord } from "../../system/errors.ts";
import { createGateRefusal, formatContext, requireApproval, ToolRefusal, withContext } from "../guard/refusal.ts";
import { type GatedCall, resolveToolResult, runToolGates, stringifyResult } from "../tool-call/authorization.ts";
import type { AgentConversation } from "./conversation.ts";

const CONTENT_TYPES: readonly unknown[] = ["text", "image", "file"];

/**
 * Returns the guardrails of `tool`, preceded by the hooks. An error other than `ToolRefusal` rejects the run, so a call
 * never proceeds without a verdict.
 */
export function createGuardrails(
  conversation: AgentConversation,
  tool: FunctionTool,
  getToolName: () => Promise<string>,
): Pick<FunctionTool, "inputGuardrails" | "outputGuardrails"> {
  const { approve } = conversation.options;
  const { inputGuardrails = [], outputGuardrails = [] } = tool;
  const authorizedCalls = new WeakMap<object, { fields: Partial<Payload>; context: string[] }>();

  async function authorizeCall({
    context: runContext,
    toolCall,
  }: ToolInputGuardrailData): Promise<ToolGuardrailFunctionOutput> {
    const { callId } = toolCall;
    const originalInput = parseArguments(toolCall.arguments);
    const fields = { tool_name: await getToolName(), tool_use_id: callId };
    const context: string[] = [];
    const gatedCall: GatedCall<unknown> = {
      async fire(event, input) {
        const verdict = await conversation.fire(
          event,
          { ...fields, tool_input: input },
          { canAsk: approve !== undefined },
        );
        context.push(...verdict.context);
        return verdict;
      },
      // `tool.invoke` validates the new arguments.
      validateInput: async (input) => ({ input }),
      async getApprovalReason(input) {
        const needsApproval =
          runContext.isToolApproved({ toolName: tool.name, callId }) ||
          (input !== originalInput && (await tool.needsApproval(runContext, input as never, callId)));
        return needsApproval ? "The tool needs approval." : undefined;
      },
    };
    const authorization = await runToolGates(gatedCall, originalInput);
    if (authorization.kind === "refused") throw createGateRefusal(authorization, context);
    const { input } = authorization;
    // The SDK has obtained the approval that the tool requires, but only for `originalInput`.
    if (authorization.kind === "undecided" && (authorization.asked || input !== originalInput)) {
      const request = {
        toolName: tool.name,
        toolCallId: callId,
        input,
        reason: authorization.reason,
        signal: conversation.signal,
      };
      await requireApproval(approve, request, context);
    }
    if (input !== originalInput) toolCall.arguments = JSON.stringify(input);
    authorizedCalls.set(toolCall, { fields: { ...fields, tool_input: input }, context });
    return GuardrailOutput.allow();
  }

  async function reviewResult(data: ToolOutputGuardrailData): Promise<ToolGuardrailFunctionOutput> {
    const call = authorizedCalls.get(data.toolCall);
    // The SDK hides the arguments of a call that failed validation, and did not execute it.
    if (!call) return GuardrailOutput.allow();
    const verdict = await conversation.fire("PostToolUse", { ...call.fields, tool_response: data.output ?? null });
    const context = [...new Set([...conversation.asyncContext.splice(0), ...call.context, ...verdict.context])];
    const { withheld, replacement } = resolveToolResult(verdict);
    if (withheld) throw new ToolRefusal("block", withheld, context);
    // An output with a schema cannot hold the context, which then waits for the next result or prompt.
    if (tool.outputSchema) conversation.asyncContext.push(...context.splice(0));
    if (replacement === undefined && context.length === 0) return GuardrailOutput.allow();

    // Only `rejectContent` replaces an output, and it skips the remaining guardrails. It accepts any output type.
    const output = replacement ?? data.output;
    for (const guardrail of outputGuardrails) {
      const result = await guardrail.run({ ...data, output });
      if (result.behavior && result.behavior.type !== "allow") return result;
    }
    return GuardrailOutput.rejectContent(appendContext(output, context) as string);
  }

  function handleRefusals<Data>(check: (data: Data) => Promise<ToolGuardrailFunctionOutput>): typeof check {
    return async (data) => {
      conversation.throwIfStopped();
      const result = await check(data).catch((error: unknown) => {
        if (error instanceof ToolRefusal) return GuardrailOutput.rejectContent(error.message);
        throw error;
      });
      conversation.throwIfStopped();
      return result;
    };
  }

  return {
    inputGuardrails: [
      defineToolInputGuardrail({ name: "hookcell", run: handleRefusals(authorizeCall) }),
      ...inputGuardrails,
    ],
    outputGuardrails: [
      defineToolOutputGuardrail({ name: "hookcell", run: handleRefusals(reviewResult) }),
      ...outputGuardrails,
    ],
  };
}

/** Parses `text` as the SDK does, so that hooks and tools see the same values. */
function parseArguments(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new ToolRefusal("block", "Expected the tool's arguments to be valid JSON.");
  }
}

function appendContext(output: unknown, context: readonly string[]): unknown {
  if (context.length === 0) return output;
  const parts = [output].flat();
  return parts.length > 0 && parts.every((part) => isRecord(part) && CONTENT_TYPES.includes(part.type))
    ? [...parts, ...context.map((text) => ({ type: "text", text: formatContext(text) }))]
    : withContext(stringifyResult(output), context);
}
