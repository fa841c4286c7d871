import type { ContextItem, Item } from "../../../extensions/api/index.ts";
import type { EventBody } from "./events.ts";
import { CHARACTERS_PER_TOKEN, type Prompt, PromptBuilder } from "./prompt.ts";
import { estimateImageTokens, type PromptImages } from "./prompt-images.ts";
import { deepFreeze } from "./stores.ts";

export type Context = Pick<ContextItem, "source" | "text" | "key">;

/** Replaces a `worldState` value after the extension that gave it is turned off or is no longer registered. */
export const RETRACTION_NOTICE = "This extension is now off. Its earlier instructions no longer apply.";

/** State derived from a thread's event log. The cost of `apply` is independent of the log's length. */
export class History {
  readonly items: Item[] = [];
  /** Ids of the messages that are in history, or that a hook or the user rejected before they were added. */
  readonly answeredMessageIds = new Set<string>();
  /** The `worldState` values that were not retracted. Kept across compactions, since a summary may repeat them. */
  readonly worldState = new Map<string, Context>();
  #builder = new PromptBuilder();
  /** The provider's last token count, plus an estimate for the items added since. */
  #reportedTokens = 0;
  #estimatedTokens = 0;
  /** The number of `images` at the provider's last token count. */
  #reportedImageCount = 0;
  #visibleStartIndex = 0;
  #discardedReasoningEnd = 0;
  /** The `messageId` of the latest turn. */
  #messageId: string | null = null;
  readonly #sentContext = new Map<string, string>();

  apply(event: EventBody): void {
    if (event.type === "item.completed") this.#addItem(deepFreeze(event.item));
    if (event.type === "usage" && !event.itemId) {
      this.#reportedTokens = event.usage.input + event.usage.output;
      this.#reportedImageCount = this.images.count;
    }
    if (event.type === "turn.started") this.#messageId = event.turn.messageId;
    if (this.#messageId && isMessageRejection(event)) this.answeredMessageIds.add(this.#messageId);
  }

  /** The prompt built from the items since the last compaction. */
  get prompt(): Prompt {
    return this.#builder.prompt;
  }

  /** The images of the tool results in `prompt`. */
  get images(): PromptImages {
    return this.#builder.images;
  }

  /** Approximate token count of the next request. Some servers silently truncate a long prompt and under-report it. */
  countTokens(acceptsImages: boolean): number {
    const images = this.images.select(acceptsImages);
    return Math.max(
      this.#reportedTokens + estimateImageTokens(images.slice(this.#reportedImageCount)),
      this.#estimatedTokens + estimateImageTokens(images),
    );
  }

  /** The number of leading messages of `prompt` whose reasoning must not be sent. */
  get discardedReasoningEnd(): number {
    return this.#discardedReasoningEnd;
  }

  /** Excludes the reasoning so far from later requests. Returns `false` if all of it is already excluded. */
  discardReasoning(): boolean {
    const previousEnd = this.#discardedReasoningEnd;
    this.#discardedReasoningEnd = this.prompt.length;
    return this.prompt.length > previousEnd;
  }

  /** Whether `prompt` contains `context.text`, as hook output or as the latest world state for `context.key`. */
  hasContext(context: Context): boolean {
    return this.#sentContext.get(getContextKey(context)) === context.text;
  }

  /** Returns the items since the last compaction, from which `prompt` is built. */
  getVisibleItems(): readonly Item[] {
    return this.items.slice(this.#visibleStartIndex);
  }

  getSnapshot(turnId?: string): readonly Item[] {
    if (turnId === undefined) return [...this.items];
    const lastIndex = this.items.findLastIndex((item) => item.turnId === turnId);
    let firstIndex = lastIndex;
    while (this.items[firstIndex - 1]?.turnId === turnId) firstIndex--;
    return lastIndex < 0 ? [] : this.items.slice(firstIndex, lastIndex + 1);
  }

  #addItem(item: Item): void {
    if (item.type === "compaction") {
      this.#visibleStartIndex = this.items.length;
      this.#builder = new PromptBuilder();
      this.#discardedReasoningEnd = 0;
      this.#reportedTokens = 0;
      this.#estimatedTokens = 0;
      this.#reportedImageCount = 0;
      this.#sentContext.clear();
    }
    if (item.type === "user") this.answeredMessageIds.add(item.id);
    if (item.type === "context" && (item.key !== undefined || item.source === "hook")) {
      this.#sentContext.set(getContextKey(item), item.text);
    }
    if (item.type === "context" && item.key !== undefined) {
      if (item.text === RETRACTION_NOTICE) this.worldState.delete(getContextKey(item));
      else this.worldState.set(getContextKey(item), item);
    }
    this.#builder.add(item);
    this.items.push(item);
    const text = item.type === "tool" ? JSON.stringify(item.input) + item.output : item.text;
    this.#reportedTokens += text.length / CHARACTERS_PER_TOKEN;
    this.#estimatedTokens += text.length / CHARACTERS_PER_TOKEN;
  }
}

function getContextKey({ source, key, text }: Context): string {
  return `${source} ${key ?? text}`;
}

function isMessageRejection(event: EventBody): boolean {
  if (event.type === "turn.ended") return event.status === "blocked" || event.reason === "interrupt";
  // A verdict with no `turnId` comes from `threads.reviewPrompt`, and `ask` is not final.
  if (event.type !== "hook.verdict" || event.event !== "UserPromptSubmit" || event.turnId === null) return false;
  return event.outcome === "block" || event.outcome === "stop";
}
