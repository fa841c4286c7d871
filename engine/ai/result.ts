import type { Tool } from "ai";
import { encodeNumbers, roundRawNumbers } from "../../system/numbers.ts";
import { formatContext, ToolRefusal, withContext } from "../guard/refusal.ts";
import { resolveToolResult, stringifyResult } from "../tool-call/authorization.ts";
import { type AuthorizedCall, buildToolFields, type ToolCallContext } from "./authorize-call.ts";
import { recordStop } from "./refusal.ts";

/** A tool result after PostToolUse hooks have run. */
export interface ReviewedResult {
  output: unknown;
  replaced: boolean;
  context: string[];
}

type ModelOutput = Awaited<ReturnType<NonNullable<Tool["toModelOutput"]>>>;

/** Fires PostToolUse. Throws `ToolRefusal` if a hook withholds `output`. */
export async function reviewResult(
  call: ToolCallContext,
  authorized: AuthorizedCall,
  output: unknown,
): Promise<ReviewedResult> {
  const { conversation, options } = call;
  const fields = { ...buildToolFields(call, encodeNumbers(authorized.input)), tool_response: output ?? null };
  const verdict = await conversation.fire("PostToolUse", fields, { signal: options.abortSignal });
  const context = [...new Set([...conversation.asyncContext.splice(0), ...authorized.context, ...verdict.context])];
  const { withheld, replacement } = resolveToolResult(verdict);
  if (withheld) {
    const refusal = new ToolRefusal(verdict.outcome === "stop" ? "stop" : "block", withheld, context);
    recordStop(options.messages, refusal);
    throw refusal;
  }
  // The SDK would round or reject a raw JSON number, so such a replacement goes to the model as text.
  const hasRawNumber = roundRawNumbers(replacement) !== replacement;
  return {
    output: hasRawNumber ? stringifyResult(replacement) : (replacement ?? output),
    replaced: replacement !== undefined,
    context,
  };
}

/** Fires PostToolUse with `error.toString()`, which the SDK sends to the model, as the result. Always rejects. */
export async function reviewFailure(call: ToolCallContext, authorized: AuthorizedCall, error: unknown): Promise<never> {
  call.options.abortSignal?.throwIfAborted();
  const { output, replaced, context } = await reviewResult(
    call,
    authorized,
    error instanceof Error ? `${error}` : stringifyResult(error),
  );
  throw replaced || context.length > 0
    ? new RewrittenToolError(withContext(stringifyResult(output), context), { cause: error })
    : error;
}

class RewrittenToolError extends Error {
  override toString(): string {
    return this.message;
  }
}

/** Reproduces the SDK's conversion of `output` for a tool that has no `toModelOutput`. */
export function toDefaultModelOutput(output: unknown): ModelOutput {
  return typeof output === "string"
    ? { type: "text", value: output }
    : { type: "json", value: JSON.parse(JSON.stringify(output) ?? "null") };
}

export function addContext(output: ModelOutput, context: readonly string[]): ModelOutput {
  if (context.length === 0) return output;
  if (output.type === "execution-denied") return { ...output, reason: withContext(output.reason ?? "", context) };
  if (output.type === "content") {
    const parts = context.map((text) => ({ type: "text" as const, text: formatContext(text) }));
    return { ...output, value: [...output.value, ...parts] };
  }
  const type = output.type.startsWith("error") ? "error-text" : "text";
  return { ...output, type, value: withContext(stringifyResult(output.value), context) };
}
