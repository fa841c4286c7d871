import { defineExtension, defineKey, type Item } from "../api/index.ts";
import { createNotesTool, formatNotes, replayNotes } from "./notes.ts";
import { createReadTool } from "./read.ts";
import { createSearchTool } from "./search.ts";

/** Caches the result of `describeCompaction`, which reads the whole history. */
const COMPACTION_CONTEXT = defineKey("turn", (): string | undefined => undefined);

/**
 * Lets the model search and read its thread's compacted items, and keep notes that outlast compaction. All state is
 * derived from the thread's history, so it is resumed, forked and deleted with the thread.
 */
export const history = defineExtension({
  name: "history",
  optional: true,
  setup({ threads }) {
    const tools = [createSearchTool(threads), createReadTool(threads), createNotesTool(threads)];
    return {
      tools: () => tools,
      worldState: ({ thread, stores }) => ({
        notes: stores.getOrInit(COMPACTION_CONTEXT, () => describeCompaction(threads.history(thread.id))),
      }),
      compaction: ({ stores }) => stores.set(COMPACTION_CONTEXT, undefined),
    };
  },
});

/** Omits the notes written since the last compaction, since the model still sees those calls. */
function describeCompaction(items: readonly Item[]): string {
  const index = items.findLastIndex(({ type }) => type === "compaction");
  if (index < 0) return "";
  const hint = `Compaction replaced items 0 to ${index - 1} with a summary. history_search and history_read still reach them.`;
  const notes = replayNotes(items.slice(0, index));
  return notes.size > 0 ? `${hint}\n\nThe notes that you saved with notes_write:\n\n${formatNotes(notes)}` : hint;
}
