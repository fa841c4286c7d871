import { createSession, type Session } from "../../engine/host/index.ts";
import { HookcellError } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { defineCommand } from "../command.ts";
import { loadBuiltinExtensions } from "../extensions.ts";
import { printJson, printLine } from "../terminal.ts";

const PREVIEW_CHARACTERS = 60;

export default defineCommand({
  usage: "thread list|delete [ID]",
  description:
    "Lists this project's stored threads, or deletes one with its subagents' threads, its goal, its transcript and the extensions' data.",
  maxArgs: 2,
  options: {
    all: { help: "List the threads of every project" },
    json: { help: "Print the threads, or the deleted ids, as JSON" },
  },
  async run({ flags, args: [action = "list", id] }) {
    if (action !== (id === undefined ? "list" : "delete")) {
      const message = `Expected "list" or "delete ID", got "${[action, id ?? []].flat().join(" ")}".`;
      throw new HookcellError("usage", message, "See: hookcell thread --help");
    }
    // No optional extension has data outside its storage, so invalid settings need not prevent a deletion.
    const session = createSession({ extensions: await loadBuiltinExtensions({}) });
    try {
      if (id === undefined) printThreads(session, flags);
      else printDeleted(await session.deleteThread(id), id, flags.json);
      return 0;
    } finally {
      await session.close();
    }
  },
});

function printThreads(session: Session, { all = false, json = false }): void {
  const threads = session.listThreads({ all });
  if (json) printJson(threads);
  else if (threads.length === 0) printLine(all ? "No thread is stored." : "This project has no thread.");
  else {
    for (const { id, updatedAt, project } of threads) {
      const preview = escapeLine(session.readThreadHeader(id).firstMessage, PREVIEW_CHARACTERS);
      const columns = [id, new Date(updatedAt).toISOString(), all ? escapeLine(project) : [], preview];
      printLine(columns.flat().join("  "));
    }
  }
}

function printDeleted(threadIds: readonly string[], id: string, json = false): void {
  const subagentCount = threadIds.length - 1;
  if (json) printJson({ deleted: threadIds });
  else printLine(`Deleted thread ${id}${subagentCount > 0 ? ` and ${subagentCount} subagent thread(s)` : ""}.`);
}
