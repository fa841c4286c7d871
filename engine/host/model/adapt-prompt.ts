import type { Prompt } from "../state/prompt.ts";

/** Returns `prompt` without the reasoning in its first `messageCount` messages. */
export function removeReasoning(prompt: Prompt, messageCount: number): Prompt {
  if (messageCount === 0) return prompt;
  return prompt.map((message, index) =>
    index < messageCount && message.role === "assistant"
      ? { ...message, content: message.content.filter(({ type }) => type !== "reasoning") }
      : message,
  );
}

/**
 * Makes call ids unique, and limits them to 64 letters, digits, `_` and `-`. A thread that began on another server may
 * have ids such as `functions.Bash:0`, repeated in every step. An id depends only on the messages before it.
 */
export function normalizeCallIds(prompt: Prompt): Prompt {
  const usedIds = new Set<string>();
  const unansweredIds = new Map<string, string[]>();

  function replaceId<Part extends { type: string; toolCallId?: string }>(part: Part): Part {
    if (part.toolCallId === undefined) return part;
    const queue = unansweredIds.getOrInsertComputed(part.toolCallId, () => []);
    if (part.type !== "tool-call") return { ...part, toolCallId: queue.shift() ?? part.toolCallId };
    let toolCallId = part.toolCallId;
    for (let index = usedIds.size; !/^[\w-]{1,64}$/.test(toolCallId) || usedIds.has(toolCallId); index++) {
      toolCallId = `call_${index}`;
    }
    usedIds.add(toolCallId);
    queue.push(toolCallId);
    return { ...part, toolCallId };
  }

  return prompt.map((message) => {
    if (message.role === "assistant") return { ...message, content: message.content.map(replaceId) };
    return message.role === "tool" ? { ...message, content: message.content.map(replaceId) } : message;
  });
}
