import { isNoteWrite, type NoteWrite } from "../../schemas/generated/history.js";
import { defineTool, HookcellError, type Item, type Threads, type Tool } from "../api/index.ts";

/** Note texts by name. */
type Notes = Map<string, string>;

const TOOL_NAME = "notes_write";
/** Every note is sent after each compaction, so their total length is limited. */
const MAX_TOTAL_CHARACTERS = 16_000;

/** The tool only validates: its completed call in the thread's history is the stored note. */
export function createNotesTool(threads: Threads): Tool {
  return defineTool({
    name: TOOL_NAME,
    description:
      "Saves a note that you are shown verbatim after each compaction of this conversation. In a long task, record decisions, exact values and remaining work as you go.",
    inputSchema: {
      type: "object",
      properties: {
        name: { type: "string", pattern: "^[\\w ./-]{1,80}$" },
        text: { type: "string", description: "Replaces the note of this name. Empty text deletes it." },
        append: { type: "boolean", description: "Add text to the note as a new line instead." },
      },
      required: ["name", "text"],
      additionalProperties: false,
    },
    readOnly: true,
    run({ thread, input }) {
      const { length } = formatNotes(applyWrite(replayNotes(threads.history(thread.id)), input));
      if (length <= MAX_TOTAL_CHARACTERS) return `The notes now use ${length} of ${MAX_TOTAL_CHARACTERS} characters.`;
      const problem = `Not saved: the notes would have ${length} characters, and the limit is ${MAX_TOTAL_CHARACTERS}.`;
      throw new HookcellError("notes-full", problem, "Shorten this note, or delete another.");
    },
  });
}

/** Returns the notes that the completed calls in `items` wrote, after any rewrite by a hook. */
export function replayNotes(items: readonly Item[]): Notes {
  return items
    .filter((item) => item.type === "tool")
    .filter(({ source, name, outcome }) => source === "history" && name === TOOL_NAME && outcome === "completed")
    .map(({ input, updatedInput }) => updatedInput ?? input)
    .filter((input) => isNoteWrite(input))
    .reduce(applyWrite, new Map());
}

export function formatNotes(notes: Notes): string {
  return [...notes].map(([name, text]) => `## ${name}\n${text}`).join("\n\n");
}

function applyWrite(notes: Notes, { name, text, append }: NoteWrite): Notes {
  const nextText = append ? [notes.get(name), text].filter(Boolean).join("\n") : text;
  if (nextText) notes.set(name, nextText);
  else notes.delete(name);
  return notes;
}
