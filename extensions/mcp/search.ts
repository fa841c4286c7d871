import { escapeLine } from "../../system/escape.ts";
import { defineTool, type Item, type Tool } from "../api/index.ts";

export const SEARCH_TOOL_NAME = "ToolSearch";

const MAX_RESULTS = 8;

/**
 * Returns the search tool and the `limit` most recently found or called `tools`. The selection derives only from
 * `history`, so it survives compaction, resume and fork.
 */
export function selectSearchableTools(tools: readonly Tool[], history: readonly Item[], limit: number): Tool[] {
  const availableNames = new Set(tools.map(({ name }) => name));
  const loadedNames = new Set<string>();
  for (const item of history.toReversed()) {
    if (loadedNames.size >= limit) break;
    if (item.type !== "tool") continue;
    const names = item.name === SEARCH_TOOL_NAME ? (item.output.match(/^mcp__[\w-]+/gm) ?? []) : [item.name];
    for (const name of names) if (availableNames.has(name) && loadedNames.size < limit) loadedNames.add(name);
  }
  return [createSearchTool(tools, Math.min(MAX_RESULTS, limit)), ...tools.filter(({ name }) => loadedNames.has(name))];
}

function createSearchTool(tools: readonly Tool[], maxResults: number): Tool {
  return defineTool({
    name: SEARCH_TOOL_NAME,
    description:
      "Finds tools of the MCP servers, which are too many to list. What it finds joins your tools from your next reply on.",
    inputSchema: {
      type: "object",
      required: ["query"],
      properties: { query: { type: "string", maxLength: 1000, description: "Keywords, or a tool's exact name." } },
    },
    readOnly: true,
    run({ input }) {
      const results = rankTools(tools, input.query).slice(0, maxResults);
      const lines = results.map(({ name, description }) => `${name}: ${escapeLine(description, 200)}`);
      return lines.join("\n") || "No tool matches. Try other words, or a server's name.";
    },
  });
}

/** Returns the `tools` that match `query`, best first. Words are weighted by inverse frequency, and by 3 in a name. */
function rankTools(tools: readonly Tool[], query: string): Tool[] {
  const exactMatches = tools.filter(({ name }) => query.split(/[^\w-]+/).includes(name));
  if (exactMatches.length > 0) return exactMatches;
  const entries = tools.map((tool) => ({
    tool,
    name: tokenizeText(tool.name),
    text: tokenizeText(tool.description),
    score: 0,
  }));
  for (const word of tokenizeText(query)) {
    const matches = entries.filter(({ name, text }) => name.has(word) || text.has(word));
    const weight = Math.log(1 + entries.length / matches.length);
    for (const entry of matches) entry.score += entry.name.has(word) ? 3 * weight : weight;
  }
  return entries
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ tool }) => tool);
}

/**
 * Splits `text` into lower-case words, including at camelCase boundaries, and strips a plural `s`. Chinese and Japanese
 * have no spaces, so each of their characters is a word.
 */
function tokenizeText(text: string): Set<string> {
  const spaced = text.replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2").replace(/[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}]/gu, " $& ");
  return new Set(
    spaced
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu)
      ?.map((word) => word.replace(/(?<=...)s$/, "")),
  );
}
