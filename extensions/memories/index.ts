import { isEnabled, parseExtensionSettings } from "../../schemas/extension-settings.ts";
import { isMemoriesSettings } from "../../schemas/generated/memories.js";
import { defineExtension, defineKey, type ThreadCall } from "../api/index.ts";
import { withDatabase, withTransaction } from "./database.ts";
import { learnFromThreads } from "./learn.ts";
import { collapseWhitespace, deleteNote, editNote, listNotes, type Note } from "./notes.ts";
import { buildNotesContext, createSearchTool } from "./recall.ts";

export type { Note };

/** Works whether or not the extension is enabled. */
export interface MemoriesApi {
  /** Returns the notes that threads in the project with the root `options.project` see. Default: all notes. */
  list(options?: { project?: string | undefined }): Note[];
  /** Replaces the text of note `id`. The earlier text is not learned again. */
  edit(id: number, text: string): void;
  /** Deletes note `id`. Its text is not learned again. */
  delete(id: number): void;
}

const CANCEL_LEARNING = defineKey("thread", (): (() => void) | undefined => undefined);

/** Learns notes from a project's closed threads in the background, and gives them to later main threads. */
export const memories = defineExtension<MemoriesApi>({
  name: "memories",
  optional: true,
  setup(host) {
    const { storage, background, clock, redactSecrets } = host;
    const tools = [createSearchTool(host)];

    function startLearning({ thread, settings, stores }: ThreadCall): void {
      if (thread.kind !== "main" || thread.ephemeral) return;
      const parsedSettings = parseExtensionSettings("memories", isMemoriesSettings, settings);
      stores.set(
        CANCEL_LEARNING,
        background.start((call) => learnFromThreads(host, call, thread, parsedSettings)),
      );
    }

    return {
      api: {
        list: ({ project } = {}) => withDatabase(storage, (database) => listNotes(database, project)),
        edit: (id, text) =>
          withTransaction(storage, (database) =>
            editNote(database, id, collapseWhitespace(redactSecrets(text)), clock.now()),
          ),
        delete: (id) => withTransaction(storage, (database) => deleteNote(database, id)),
      },
      threadStart: startLearning,
      threadResume: startLearning,
      configChange({ settings, stores }) {
        if (!isEnabled(settings)) stores.get(CANCEL_LEARNING)?.();
      },
      worldState: (call) => (call.thread.kind === "main" ? { notes: buildNotesContext(host, call) } : undefined),
      tools: ({ thread }) => (thread.kind === "main" ? tools : []),
    };
  },
});
