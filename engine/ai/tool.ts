import type { ModelMessage, Tool, ToolExecuteFunction } from "ai";
import type { Conversation } from "../guard/conversation.ts";
import { ToolRefusal } from "../guard/refusal.ts";
import {
  type AuthorizedCall,
  authorizeCall,
  type CallOptions,
  type ToolCallContext,
  wasApproved,
} from "./authorize-call.ts";
import { recordStop, refuseIfStopped } from "./refusal.ts";
import { addContext, type ReviewedResult, reviewFailure, reviewResult, toDefaultModelOutput } from "./result.ts";

type ExecutableTool = Pick<ToolCallContext, "approve" | "tool" | "name" | "alias"> & {
  execute: ToolExecuteFunction<unknown, unknown, unknown>;
};
type Decision = AuthorizedCall | { error: unknown };

/** State shared by the SDK's callbacks within one step. */
interface Step {
  signal?: AbortSignal | undefined;
  /** Keyed by the model's input, since `toolCallId` need not be unique. */
  decisions: Map<unknown, Decision>;
}

/**
 * The SDK calls `onInputAvailable`, `needsApproval`, `execute` and `toModelOutput`, in this order. Authorization runs
 * in `needsApproval`, so that the user is not prompted for a call that hooks refuse. `execute` uses that decision, or
 * authorizes the call itself if there is none.
 */
export function guardTool(conversation: Conversation, { execute, ...toolInfo }: ExecutableTool): Tool {
  const { tool } = toolInfo;
  const steps = new WeakMap<ModelMessage[], Step>();
  /** Results that hooks replaced or added context to, keyed by `toolCallId`. */
  const modifiedResults = new Map<string, Omit<ReviewedResult, "output">>();

  function getStep({ messages }: CallOptions): Step {
    return steps.getOrInsertComputed(messages, () => ({ decisions: new Map() }));
  }

  function decideCall(input: unknown, options: CallOptions): Promise<Decision> {
    return authorizeCall({ ...toolInfo, conversation, options }, input).catch((error: unknown) => {
      recordStop(options.messages, error);
      return { error };
    });
  }

  /** Not async: the SDK streams a tool only if `execute` returns an iterable at once. */
  function runTool(decision: Decision, options: CallOptions): Promise<unknown> | AsyncIterable<unknown> {
    if ("error" in decision) throw decision.error;
    options.abortSignal?.throwIfAborted();
    refuseIfStopped(options.messages);
    if (decision.approvalRequester === "hook" && !wasApproved(options)) {
      throw new ToolRefusal("block", "A hook asks for approval of this call, and it has none.");
    }
    const call: ToolCallContext = { ...toolInfo, conversation, options };
    const onError = (error: unknown): Promise<never> => reviewFailure(call, decision, error);
    const onResult = async (result: unknown): Promise<unknown> => {
      const { output, replaced, context } = await reviewResult(call, decision, result);
      if (replaced || context.length > 0) modifiedResults.set(options.toolCallId, { replaced, context });
      else modifiedResults.delete(options.toolCallId);
      return output;
    };
    try {
      const result = execute(decision.input, options);
      return isIterable(result)
        ? relayResults(result, onResult, onError)
        : Promise.resolve(result).then(onResult, onError);
    } catch (error) {
      return onError(error);
    }
  }

  const callbacks: Required<Pick<Tool<unknown, unknown>, "onInputAvailable" | "needsApproval" | "toModelOutput">> = {
    onInputAvailable(options) {
      getStep(options).signal = options.abortSignal;
      return tool.onInputAvailable?.(options);
    },
    async needsApproval(input, options) {
      const { signal: abortSignal, decisions } = getStep(options);
      const decision = await decideCall(input, { ...options, ...(abortSignal && { abortSignal }) });
      decisions.set(input, decision);
      // On resume, `false` would make the SDK deny the call with a generic message instead of the hook's reason.
      return "error" in decision ? wasApproved(options) : decision.approvalRequester !== null;
    },
    async toModelOutput(result) {
      const { replaced = false, context = [] } = modifiedResults.get(result.toolCallId) ?? {};
      const customOutput = replaced ? undefined : await tool.toModelOutput?.(result);
      return addContext(customOutput ?? toDefaultModelOutput(result.output), context);
    },
  };
  return {
    ...tool,
    ...callbacks,
    execute(input, options) {
      const { decisions } = getStep(options);
      const decision = decisions.get(input);
      decisions.delete(input);
      return decision
        ? runTool(decision, options)
        : decideCall(input, options).then((newDecision) => getFinalResult(runTool(newDecision, options)));
    },
  };
}

/** Yields each preliminary result, then passes the last to `onResult`, where hooks may withhold or replace it. */
async function* relayResults(
  results: AsyncIterable<unknown>,
  onResult: (result: unknown) => Promise<unknown>,
  onError: (error: unknown) => Promise<never>,
): AsyncIterable<unknown> {
  let last: unknown;
  try {
    for await (last of results) yield last;
  } catch (error) {
    await onError(error);
  }
  const output = await onResult(last);
  if (output !== last) yield output;
}

async function getFinalResult(result: Promise<unknown> | AsyncIterable<unknown>): Promise<unknown> {
  if (!isIterable(result)) return result;
  let last: unknown;
  for await (last of result);
  return last;
}

function isIterable(value: unknown): value is AsyncIterable<unknown> {
  return typeof value === "object" && value !== null && Symbol.asyncIterator in value;
}
