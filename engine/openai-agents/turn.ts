import {
  type AgentInputItem,
  type NonStreamRunOptions,
  type Runner,
  type RunResult,
  RunState,
  user,
} from "@openai/agents";
import { isRefusal } from "../../schemas/verdict.ts";
import { HookcellError } from "../../system/errors.ts";
import { formatContext } from "../guard/refusal.ts";
import { stringifyResult } from "../tool-call/authorization.ts";
import type { AnyAgent, Guard } from "./api.ts";
import { type AgentConversation, TurnRefusal } from "./conversation.ts";

/** Runs `agent` until it pauses for an approval, or until no Stop hook blocks. */
export async function runTurn<TAgent extends AnyAgent, TContext>(
  { conversation, runner, wrap }: { conversation: AgentConversation; runner: Runner; wrap: Guard["wrap"] },
  agent: TAgent,
  input: string | AgentInputItem[] | RunState<TContext, TAgent>,
  options: NonStreamRunOptions<TContext, TAgent>,
): Promise<RunResult<TContext, TAgent>> {
  if (options.stream)
    throw new HookcellError(
      "usage",
      "Expected no `stream` option for guard.run.",
      "Pass guard.wrap(agent) to the SDK's run.",
    );
  if (input instanceof RunState && wrap(input._currentAgent) !== input._currentAgent) {
    throw new HookcellError(
      "agent-unguardable",
      `The RunState refers to the unguarded agent "${input._currentAgent.name}".`,
      "Restore it with RunState.fromString(guard.wrap(agent), text).",
    );
  }
  const runAgent = (nextAgent: TAgent, nextInput: typeof input, nextOptions: typeof options) =>
    runner.run(nextAgent, nextInput, nextOptions).finally(() => conversation.throwIfStopped());

  conversation.signal = options.signal;
  const guardedAgent = wrap(agent);
  let result = await runAgent(
    guardedAgent,
    input instanceof RunState ? input : await submitPrompt(conversation, input),
    options,
  );
  for (let stop_hook_active = false; result.interruptions.length === 0; stop_hook_active = true) {
    const last_assistant_message = stringifyResult(result.finalOutput);
    const verdict = await conversation.fire("Stop", { stop_hook_active, last_assistant_message });
    if (verdict.outcome !== "block") break;
    const { session, conversationId, previousResponseId } = options;
    const history = session || conversationId || previousResponseId ? [] : result.history;
    result = await runAgent(
      result.lastAgent ?? guardedAgent,
      [...history, user(`A Stop hook blocked: ${verdict.reason}`)],
      {
        ...options,
        context: result.runContext,
        previousResponseId: previousResponseId && result.lastResponseId,
      },
    );
  }
  return result;
}

/** Fires SessionStart on the first turn, then UserPromptSubmit. Returns `input` followed by the hooks' context. */
async function submitPrompt(
  conversation: AgentConversation,
  input: string | AgentInputItem[],
): Promise<AgentInputItem[]> {
  const items = typeof input === "string" ? [user(input)] : input;
  if (!conversation.hasStarted) {
    const startVerdict = await conversation.fire("SessionStart", { source: "startup" });
    if (isRefusal(startVerdict.outcome)) throw new TurnRefusal("SessionStart", startVerdict);
    conversation.asyncContext.push(...startVerdict.context);
    conversation.hasStarted = true;
  }
  const verdict = await conversation.fire("UserPromptSubmit", { prompt: getPromptText(items) });
  if (isRefusal(verdict.outcome)) throw new TurnRefusal("UserPromptSubmit", verdict);
  const context = [...conversation.asyncContext.splice(0), ...verdict.context];
  return [...items, ...context.map((text) => user(formatContext(text)))];
}

/** Returns the text of the user messages that follow the last assistant message in `items`. */
function getPromptText(items: AgentInputItem[]): string {
  return items
    .slice(items.findLastIndex((item) => "role" in item && item.role === "assistant") + 1)
    .flatMap((item) => {
      if (!("role" in item) || item.role !== "user") return [];
      return typeof item.content === "string"
        ? item.content
        : item.content.flatMap((part) => (part.type === "input_text" ? part.text : []));
    })
    .join("\n");
}
