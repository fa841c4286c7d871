import type { Note } from "./notes.ts";

/** About 2,000 tokens of English. */
const MAX_LIST_CHARACTERS = 8000;

/** Formats one line for each of the first `notes` that fit in `MAX_LIST_CHARACTERS`, and counts the rest. */
export function formatNotes(notes: readonly Note[]): string {
  const lines: string[] = [];
  let length = 0;
  for (const { id, project, text } of notes) {
    const line = `${id}. (${project === null ? "user" : "project"}) ${text}`;
    length += line.length + 1;
    if (length > MAX_LIST_CHARACTERS)
      return [...lines, `${notes.length - lines.length} more notes are not shown.`].join("\n");
    lines.push(line);
  }
  return lines.join("\n");
}
