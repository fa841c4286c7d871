import { defineTool, type Item, type Threads, type Tool } from "../api/index.ts";
import { formatItem } from "./format.ts";

const MAX_MATCHES = 20;
/** The characters that an excerpt shows on each side of a match. */
const EXCERPT_MARGIN = 120;

export function createSearchTool(threads: Threads): Tool {
  return defineTool({
    name: "history_search",
    description:
      "Searches this conversation's messages, tool calls and results, including those that compaction removed. Returns the first match in each item, latest item first.",
    inputSchema: {
      type: "object",
      properties: {
        query: { type: "string", minLength: 1, maxLength: 200, description: "Literal text. Case is ignored." },
        before: { type: "integer", minimum: 0, description: "Search only the items below this index." },
      },
      required: ["query"],
      additionalProperties: false,
    },
    readOnly: true,
    run: ({ thread, input }) => searchItems(threads.history(thread.id).slice(0, input.before), input.query),
  });
}

function searchItems(items: readonly Item[], query: string): string {
  // A tool's input is JSON, in which quotes, backslashes and newlines are escaped.
  const spellings = [query, JSON.stringify(query).slice(1, -1)];
  const pattern = new RegExp(spellings.map(RegExp.escape).join("|"), "iu");
  const lines: string[] = [];
  for (const [index, item] of [...items.entries()].reverse()) {
    const text = formatItem(item) ?? "";
    const match = pattern.exec(text);
    if (!match) continue;
    if (lines.length === MAX_MATCHES) return [...lines, `For more matches, pass before: ${index + 1}.`].join("\n");
    const offset = Math.max(0, match.index - EXCERPT_MARGIN);
    const excerpt = text.slice(offset, match.index + match[0].length + EXCERPT_MARGIN).toWellFormed();
    lines.push(`index ${index}, offset ${offset}: ${excerpt.replaceAll("\n", " ")}`);
  }
  return lines.join("\n") || "No item matches.";
}
