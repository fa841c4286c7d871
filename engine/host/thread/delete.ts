import { HookcellError } from "../../../system/errors.ts";
import { notifyThreadDelete } from "../contributors/session-dispatch.ts";
import { deleteDirectories, deleteExtensionData } from "../state/extension-storage.ts";
import type { Host } from "../state/host.ts";
import { lockThread } from "../state/lock.ts";
import { Transcript } from "../state/transcript.ts";
import { closeThread } from "./close.ts";
import { getRecord } from "./open.ts";

/**
 * Deletes the main thread `id` and its subagents' threads, and returns their ids. The threads' own rows are deleted
 * last, so that a deletion that fails or crashes can be repeated.
 */
export async function deleteThread(host: Host, id: string): Promise<string[]> {
  requireDeletable(host, id);
  const openThread = host.threads.get(id);
  if (openThread) await closeThread(openThread, 0);

  const directory = host.store.ensureDirectory(id);
  const unlock = lockThread(id, directory, "Close it there first.");
  const threadIds: string[] = [];
  try {
    for (const { record } of host.store.listRecords({ rootId: id })) {
      await notifyThreadDelete(host, record.info);
      threadIds.push(record.info.id);
    }
    deleteExtensionData(host.directories.state, threadIds);
    // `directory` holds the lock, so it is deleted only once no session can resume the thread.
    deleteDirectories(threadIds.flatMap((threadId) => (threadId === id ? [] : host.store.getDirectory(threadId))));
    new Transcript(directory).delete();
    host.store.delete(threadIds);
  } finally {
    unlock();
  }
  deleteDirectories([directory]);
  for (const threadId of threadIds) host.publish({ type: "thread.deleted" }, threadId);
  return threadIds;
}

function requireDeletable(host: Host, id: string): void {
  host.requireOpen();
  const { ephemeral, rootId } = getRecord(host, id).info;
  if (ephemeral)
    throw new HookcellError("thread-not-deletable", `Thread ${id} is ephemeral, so it is not stored.`, "Close it.");
  if (rootId !== id)
    throw new HookcellError(
      "thread-not-deletable",
      `Thread ${id} is a subagent's.`,
      `Delete its main thread, ${rootId}.`,
    );
}
