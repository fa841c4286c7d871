import { resolveUserDirectories } from "../../agents/user-directories.ts";
import { createSession } from "../../engine/host/index.ts";
import type { MemoriesApi } from "../../extensions/memories/index.ts";
import { findProject } from "../../hooks/runtime/index.ts";
import { HookcellError } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { defineCommand } from "../command.ts";
import { printJson, printLine } from "../terminal.ts";

export default defineCommand({
  usage: "memories list|edit|delete [ID] [TEXT]",
  description:
    "Lists the notes that this project's threads see, replaces the text of one, or deletes one. A deleted text is not learned again.",
  maxArgs: 3,
  options: {
    all: { help: "List the notes of every project" },
    json: { help: "Print the list as JSON" },
  },
  async run({ flags, args }) {
    const [action = "list", id, text] = args;
    const { memories } = await import("../../extensions/memories/index.ts");
    const session = createSession({ extensions: [memories] });
    try {
      const api = session.api(memories);
      if (action === "list" && id === undefined) printNotes(api, flags);
      else if (action === "edit" && id !== undefined && text !== undefined) {
        api.edit(parseNoteId(id), text);
        printLine(`Edited note ${id}.`);
      } else if (action === "delete" && id !== undefined && text === undefined) {
        api.delete(parseNoteId(id));
        printLine(`Deleted note ${id}.`);
      } else throw createUsageError(`Expected "list", "edit ID TEXT" or "delete ID", got "${args.join(" ")}".`);
      return 0;
    } finally {
      await session.close();
    }
  },
});

function printNotes(api: MemoriesApi, { all = false, json = false }): void {
  const { home } = resolveUserDirectories(process.env);
  const notes = api.list({ project: all ? undefined : findProject(process.cwd(), home).root });
  if (json) printJson(notes);
  else if (notes.length === 0) printLine("There are no notes.");
  else {
    for (const { id, project, text } of notes)
      printLine(escapeLine(`${id}  ${project === null ? "user   " : all ? project : "project"}  ${text}`));
  }
}

function parseNoteId(text: string): number {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw createUsageError(`Expected the number of a note, got "${text}".`);
}

function createUsageError(problem: string): HookcellError {
  return new HookcellError("usage", problem, "See: hookcell memories --help");
}
