import type { AssistantItem, Item, ReasoningItem, ToolItem } from "../../../extensions/api/index.ts";
import { isRecord } from "../../../system/errors.ts";
import type { Model } from "./model.ts";
import { PromptImages } from "./prompt-images.ts";

export type Prompt = Parameters<Model["doStream"]>[0]["prompt"];
type PromptMessage = Prompt[number];

/** An approximation, since each provider uses a different tokenizer. */
export const CHARACTERS_PER_TOKEN = 4;

type Reply = PromptMessage & { role: "assistant" };
type Results = PromptMessage & { role: "tool" };

interface Step {
  id: string;
  reasoningParts: Reply["content"];
  /** Text and reasoning that followed a call which is not yet in `reply`. */
  deferredItems: (AssistantItem | ReasoningItem)[];
  callCount: number;
  reply?: Reply;
  results?: Results;
}

/**
 * Converts items to a prompt. The items of one step become one assistant message and one tool message. A message that a
 * provider rejects would also fail every later request, so messages use only what all providers accept.
 */
export class PromptBuilder {
  readonly prompt: Prompt = [];
  readonly images = new PromptImages();
  #step: Step | undefined;

  add(item: Item): void {
    if (!("step" in item)) this.#step = undefined;
    if (item.type === "user") this.prompt.push(createUserMessage(item.text));
    else if (item.type === "context") this.prompt.push(createContextMessage(item.source, item.text));
    else if (item.type === "compaction")
      this.prompt.push(createContextMessage("host", `A summary of the work so far:\n${item.text}`));
    else this.#addInReplyOrder(item);
  }

  /** Anthropic rejects a reply with thinking blocks if its blocks are resent in another order. */
  #addInReplyOrder(item: AssistantItem | ReasoningItem | ToolItem): void {
    const id = `${item.turnId} ${item.step}`;
    if (this.#step?.id !== id) this.#step = { id, reasoningParts: [], deferredItems: [], callCount: 0 };
    const step = this.#step;
    if (item.type !== "tool" && (item.precedingCallCount ?? 0) > step.callCount)
      return void step.deferredItems.push(item);
    this.#addSampled(step, item);
    if (item.type !== "tool") return;
    step.callCount++;
    for (const deferredItem of step.deferredItems.splice(0)) this.#addInReplyOrder(deferredItem);
  }

  #addSampled(step: Step, item: AssistantItem | ReasoningItem | ToolItem): void {
    const options = item.providerData && { providerOptions: item.providerData };
    // Providers reject a reasoning part that is not followed by text or a tool call.
    if (item.type === "reasoning")
      return void step.reasoningParts.push({ type: "reasoning", text: item.text, ...options });
    // Providers also reject blank text, which results from a contributor withholding a reply.
    if (item.type === "assistant" && !item.text.trim()) {
      if (!step.reply) this.prompt.push(createContextMessage("host", "Your reply was withheld."));
      return;
    }
    if (!step.reply) {
      step.reply = { role: "assistant", content: [] };
      this.prompt.push(step.reply);
    }
    const { content } = step.reply;
    content.push(...step.reasoningParts.splice(0));
    if (item.type === "assistant")
      return void content.push({ type: "text", text: item.text.toWellFormed(), ...options });

    // `item.name` may be any string and `item.input` may be a non-object. The tool result quotes the original values.
    const call = { toolCallId: item.callId, toolName: item.name.replace(/[^\w-]/g, "_").slice(0, 64) || "_" };
    content.push({ type: "tool-call", ...call, input: isRecord(item.input) ? item.input : {}, ...options });
    if (!step.results) {
      step.results = { role: "tool", content: [] };
      this.prompt.push(step.results);
    }
    const type = item.outcome === "completed" ? "text" : "error-text";
    const value = item.output.trim() ? item.output.toWellFormed() : item.images ? "(no text)" : "(no output)";
    const result = { type: "tool-result", ...call, output: { type, value } } as const;
    step.results.content.push(result);
    if (item.images) this.images.add(result, item.images);
  }
}

/** Replaces lone surrogates in `text`, which truncation can leave and which providers reject as invalid JSON. */
export function createUserMessage(text: string): PromptMessage {
  return { role: "user", content: [{ type: "text", text: text.toWellFormed() }] };
}

function createContextMessage(source: string, text: string): PromptMessage {
  return createUserMessage(`<context source="${source}">\n${text}\n</context>`);
}
