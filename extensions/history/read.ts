import { defineTool, HookcellError, type Item, type Threads, type Tool } from "../api/index.ts";
import { formatItem } from "./format.ts";

/** Fits the default limit on a tool result's tokens, even at more than one token per character. */
const PAGE_CHARACTERS = 6000;

export function createReadTool(threads: Threads): Tool {
  return defineTool({
    name: "history_read",
    description: `Reads up to ${PAGE_CHARACTERS} characters of this conversation from one item on, including items that compaction removed.`,
    inputSchema: {
      type: "object",
      properties: {
        index: { type: "integer", minimum: 0, description: "The first item. The conversation starts at 0." },
        offset: { type: "integer", minimum: 0, description: "The characters to skip in that item." },
      },
      required: ["index"],
      additionalProperties: false,
    },
    readOnly: true,
    run: ({ thread, input }) => readPage(threads.history(thread.id), input.index, input.offset ?? 0),
  });
}

function readPage(items: readonly Item[], startIndex: number, startOffset: number): string {
  if (startIndex >= items.length)
    throw new HookcellError("past-end", `Expected an index below ${items.length}, got ${startIndex}.`, "");
  let page = "";
  for (const [index, item] of items.entries().drop(startIndex)) {
    const text = formatItem(item);
    if (text === undefined) continue;
    const offset = index === startIndex ? startOffset : 0;
    let end = offset + Math.max(0, PAGE_CHARACTERS - page.length);
    // Keeps a surrogate pair on one page.
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end--;
    if (end > offset) page += `index ${index}: ${text.slice(offset, end).toWellFormed()}\n`;
    if (end < text.length) return `${page}To continue, pass index: ${index}, offset: ${end}.`;
  }
  return `${page}End of the history.`;
}
