import { randomUUID } from "node:crypto";
import type { ToolItem, ToolOutcome, ToolResult } from "../../../extensions/api/index.ts";
import { getErrorCode, getErrorMessage } from "../../../system/errors.ts";
import { encodeNumbers } from "../../../system/numbers.ts";
import { cutToTokens } from "../../../system/tokens.ts";
import { resolveToolResult, stringifyResult } from "../../tool-call/authorization.ts";
import { notifyContributors } from "../contributors/dispatch.ts";
import type { SampledCall } from "../model/stream.ts";
import { normalizeUsage } from "../model/usage.ts";
import type { ToolCall } from "../state/events.ts";
import { deepFreeze } from "../state/stores.ts";
import type { Step } from "../state/turn.ts";
import { HookStop, type Turn } from "../state/turn.ts";
import { parseResultImages } from "../tools/images.ts";
import { cloneInput, parseInput } from "../tools/input.ts";
import type { BoundTool, Toolset } from "../tools/snapshot.ts";
import { type AuthorizedCall, authorizeCall, type RefusedCall } from "./authorize-call.ts";
import { fireHookEvent } from "./hook-events.ts";
import { recordUsage } from "./sample.ts";

type CallResult = Pick<ToolItem, "outcome" | "output" | "images" | "errorCode" | "updatedInput"> & {
  stop?: HookStop | undefined;
};
type RunnableCall = AuthorizedCall & { bound: BoundTool };

const TRUNCATED_CALL_RESULT: CallResult = {
  outcome: "invalid",
  errorCode: "cut-off",
  output: "Your reply reached its output limit in this call, so the call did not run. Do it in smaller parts.",
};
const SKIPPED_CALL_RESULT: CallResult = { outcome: "cancelled", output: "The turn ended before this call ran." };

/**
 * Authorizes a step's calls in order, and commits their results in order. A call runs alone, unless it and its
 * neighbours are concurrent. Each call gets exactly one terminal state, even after an error or an abort.
 */
export async function runCalls(
  turn: Turn,
  step: Step,
  tools: Toolset,
  sampled: readonly SampledCall[],
): Promise<ToolOutcome[]> {
  const { thread, signal } = turn;
  const outcomes: ToolOutcome[] = [];
  /** Aborted with the first error or `HookStop`, which ends the turn once every call has a result. */
  const controller = new AbortController();
  const isAborted = (): boolean => controller.signal.aborted || signal.aborted;
  let lastCommit = Promise.resolve();

  function cancelCall(error: unknown, effect: string): CallResult {
    controller.abort(error);
    return { outcome: "cancelled", output: `${getErrorMessage(error)} ${effect}` };
  }

  async function finishCall(call: ToolCall, prepared: CallResult | RunnableCall): Promise<ToolItem> {
    const { stop, output, ...result } =
      "outcome" in prepared
        ? prepared
        : isAborted()
          ? SKIPPED_CALL_RESULT
          : await runAuthorizedCall(turn, step, call, prepared, controller.signal).catch((error) =>
              cancelCall(error, "The call may have had part of its effect."),
            );
    if (stop) controller.abort(stop);
    const limit = thread.host.limits.toolResultTokens;
    return { ...call, ...result, output: await cutToTokens(output, limit, () => "the middle was cut to fit") };
  }

  async function commitCall(index: number, pendingItem: Promise<ToolItem>, previous: Promise<void>): Promise<void> {
    const item = await pendingItem;
    // Logged at once, so that a crash during an earlier call does not lose this result.
    if (outcomes.length < index) thread.report({ type: "tool.finished", item });
    await previous;
    try {
      thread.commit(item);
    } catch (error) {
      controller.abort(error);
      thread.report({ type: "item.completed", item });
    }
    const { callId, name, source, outcome } = item;
    outcomes.push(outcome);
    await notifyContributors(thread, "toolFinish", { ...step, callId, name, source, outcome }, signal);
  }

  try {
    for (const [index, sampledCall] of sampled.entries()) {
      const bound = tools.get(sampledCall.name);
      if (!bound?.isConcurrent) await lastCommit;
      const call = await startCall(turn, step, sampledCall, bound);
      const prepared = isAborted()
        ? SKIPPED_CALL_RESULT
        : sampledCall.cutOff
          ? TRUNCATED_CALL_RESULT
          : await prepareCall(turn, step, call, tools).catch((error) => cancelCall(error, "The call did not run."));
      const previous = lastCommit;
      lastCommit = commitCall(index, finishCall(call, prepared), previous).catch((error) => {
        controller.abort(error);
        return previous;
      });
      if (!bound?.isConcurrent) await lastCommit;
    }
  } catch (error) {
    controller.abort(error);
  }
  await lastCommit;
  controller.signal.throwIfAborted();
  signal.throwIfAborted();
  return outcomes;
}

/** Logs the start of a call, and notifies the `toolStart` contributors. */
async function startCall(
  turn: Turn,
  step: Step,
  { input, cutOff: _, ...rest }: SampledCall,
  bound: BoundTool | undefined,
): Promise<ToolCall> {
  const { thread, signal } = turn;
  const source = bound?.source ?? "unknown";
  const call: ToolCall = deepFreeze({
    ...rest,
    type: "tool",
    id: randomUUID(),
    turnId: turn.info.id,
    step: step.step,
    source,
    input: parseInput(input, bound?.tool.exactNumbers),
    ...(bound?.definition && { definition: bound.definition }),
  });
  thread.log({ type: "tool.started", call });
  await notifyContributors(thread, "toolStart", { ...step, callId: call.callId, name: call.name, source }, signal);
  return call;
}

/** Looks up the tool for `call` in `tools`, and authorizes the call. */
async function prepareCall(turn: Turn, step: Step, call: ToolCall, tools: Toolset): Promise<CallResult | RunnableCall> {
  const bound = tools.get(call.name);
  if (!bound) {
    const names = [...tools].flatMap(([name, { refusal }]) => (refusal ? [] : name)).join(", ");
    return {
      outcome: "invalid",
      errorCode: "unknown-tool",
      output: `There is no tool "${call.name}". Tools: ${names}.`,
    };
  }
  if (bound.refusal) return { outcome: "denied", errorCode: "tool-not-allowed", output: bound.refusal };
  const authorization: AuthorizedCall | RefusedCall = await authorizeCall(turn, step, call, bound);
  return "outcome" in authorization ? authorization : { ...authorization, bound };
}

/** Runs the tool, then fires PostToolUse. */
async function runAuthorizedCall(
  turn: Turn,
  step: Step,
  call: ToolCall,
  { bound, input, rewritten }: RunnableCall,
  stepSignal: AbortSignal,
): Promise<CallResult> {
  const toolResult = await executeTool(turn, step, call, bound, input, stepSignal);
  if (toolResult.usage) await recordUsage(turn, normalizeUsage(toolResult.usage), call.id);
  const { text, images } = await parseResultImages(toolResult);
  const { errorCode, response = text } = toolResult;
  const tool_response = bound.formatResponse?.(response, input) ?? response;
  const fields = { tool_name: call.name, tool_input: encodeNumbers(input), tool_response, tool_use_id: call.callId };
  const verdict = await fireHookEvent(turn.thread, "PostToolUse", fields, turn.signal);
  const { withheld, replacement } = resolveToolResult(verdict);
  // A hook that withholds or replaces the result may be hiding what an image shows.
  const keepsImages = images.length > 0 && withheld === undefined && replacement === undefined;
  return {
    outcome: errorCode ? "failed" : "completed",
    output: withheld ?? stringifyResult(replacement === undefined ? text : replacement),
    ...(keepsImages && { images }),
    ...(errorCode && { errorCode }),
    ...(rewritten && { updatedInput: input }),
    stop: verdict.outcome === "stop" ? new HookStop(verdict) : undefined,
  };
}

async function executeTool(
  turn: Turn,
  step: Step,
  { id: itemId, callId }: ToolCall,
  bound: BoundTool,
  input: AuthorizedCall["input"],
  stepSignal: AbortSignal,
): Promise<ToolResult> {
  try {
    const call = { ...step, callId, input: cloneInput(input, bound.tool.exactNumbers) };
    const result = await bound.run(call, { itemId, stepSignal });
    if (typeof result === "string") return { text: result };
    return typeof result?.text === "string" ? result : { text: stringifyResult(result) };
  } catch (error) {
    turn.signal.throwIfAborted();
    stepSignal.throwIfAborted();
    return { text: getErrorMessage(error), errorCode: getErrorCode(error) ?? "tool-failed" };
  }
}
