import type { Item } from "../api/index.ts";

/**
 * Returns the text that the model saw for `item`. Returns `undefined` for reasoning, for `worldState` values, which may
 * be outdated, and for this extension's own searches and reads, which only repeat other items.
 */
export function formatItem(item: Item): string | undefined {
  if (item.type === "reasoning" || (item.type === "context" && item.key !== undefined)) return undefined;
  if (item.type !== "tool") return `[${item.type}] ${item.text}`;
  if (item.source === "history" && item.name.startsWith("history_")) return undefined;
  return `[${item.name} ${JSON.stringify(item.input)}: ${item.outcome}] ${item.output}`;
}
