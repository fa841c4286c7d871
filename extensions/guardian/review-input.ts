import { isDeepStrictEqual } from "node:util";
import { escapeLine } from "../../system/escape.ts";
import type { ApprovalRequest, Item, ThreadInfo, ToolItem } from "../api/index.ts";

const MAX_RECENT_CALLS = 20;
const MAX_CALL_CHARACTERS = 500;
const MAX_PROMPT_CHARACTERS = 100_000;

export interface ReviewContext {
  request: ApprovalRequest;
  thread: ThreadInfo;
  /** The history of the thread that makes the call. */
  history: readonly Item[];
  /** The main thread's history, the only source of user messages: a subagent's messages come from a model. */
  rootHistory: readonly Item[];
}

/**
 * Returns the reviewer's `prompt`, or the reason to skip the review. `prompt` excludes tool results and assistant text.
 */
export function buildReviewInput({
  request,
  thread,
  history,
  rootHistory,
}: ReviewContext): { prompt: string } | { skipReason: string } {
  const calls = history.filter((item) => item.type === "tool");
  const denied = [...rootHistory, ...history].filter(wasDenied);
  // A model is nondeterministic, so repeated reviews of a denied call would eventually approve that call.
  if (denied.some((call) => call.name === request.tool && isDeepStrictEqual(call.input, request.input))) {
    return { skipReason: "An identical call was already denied." };
  }
  const prompt = JSON.stringify({
    user_messages: rootHistory.flatMap((item) => (item.type === "user" ? item.text : [])),
    recent_calls: calls.slice(-MAX_RECENT_CALLS).map(({ name, input, updatedInput, outcome }) => ({
      tool: name,
      input: escapeLine(JSON.stringify(updatedInput ?? input), MAX_CALL_CHARACTERS),
      outcome,
    })),
    workspace: thread.project,
    action: { tool: request.tool, input: request.input, cwd: thread.cwd, needs_approval_because: request.reason },
  });
  // Never truncate `prompt`: the omitted text could hold the harmful input, or the user's prohibition.
  return prompt.length > MAX_PROMPT_CHARACTERS
    ? { skipReason: `The review input has ${prompt.length} characters; the limit is ${MAX_PROMPT_CHARACTERS}.` }
    : { prompt };
}

function wasDenied(item: Item): item is ToolItem {
  return item.type === "tool" && item.errorCode === "not-approved";
}
