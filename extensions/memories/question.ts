import { readFileSync } from "node:fs";
import type { MemoriesSettings } from "../../schemas/generated/memories.js";
import { resolvePackagePath } from "../../system/package.ts";
import { cutToTokens } from "../../system/tokens.ts";
import type { Capabilities, Item, ModelQuestion } from "../api/index.ts";
import { formatNotes } from "./format.ts";
import type { Note } from "./notes.ts";

/** The characters kept of a tool call's input, and of its result. */
const TOOL_TEXT_CHARACTERS = 500;

/** Builds the request that learns from `items`. Each text is redacted before it is cut, since a fragment would not match. */
export async function buildQuestion(
  { redactSecrets }: Capabilities,
  items: readonly Item[],
  existingNotes: readonly Note[],
  { model, max_input_tokens = 16_000 }: MemoriesSettings,
): Promise<ModelQuestion> {
  const formatToolText = (text: string): string => redactSecrets(text).slice(0, TOOL_TEXT_CHARACTERS).toWellFormed();
  // Context items are omitted, since they include earlier notes. So are summaries, which may repeat those.
  const entries = items.flatMap((item): object[] => {
    if (item.type === "user" || item.type === "assistant") return [{ [item.type]: redactSecrets(item.text) }];
    if (item.type !== "tool" || item.source === "memories") return [];
    const { name, input, updatedInput = input, outcome, output } = item;
    return [
      { tool: name, input: formatToolText(JSON.stringify(updatedInput)), outcome, result: formatToolText(output) },
    ];
  });
  // One JSON object per line, so that a tool's result cannot imitate a message of the user.
  const lines = entries.map((entry) => JSON.stringify(entry)).join("\n");
  const record = await cutToTokens(lines, max_input_tokens, () => "the middle is left out");
  return {
    instructions: readFileSync(resolvePackagePath("templates/memories/instructions.md"), "utf8"),
    prompt: `Existing notes:\n${formatNotes(existingNotes) || "None."}\n\nThe record:\n${record}`,
    model,
  };
}
