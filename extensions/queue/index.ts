import { type Database, defineExtension, defineKey, type Message, type ThreadInfo } from "../api/index.ts";

const MIGRATIONS = [
  `create table messages (position integer primary key, thread_id text not null, id text not null, text text not null);
   create index messages_by_thread on messages (thread_id, position)`,
];

const LAST_ATTEMPTED_MESSAGE_ID = defineKey("thread", () => "");

export interface QueueApi {
  /** Returns the queued messages of an open thread, oldest first. */
  list(threadId: string): Message[];
  /** Deletes the queued messages of `threadId`. Returns the number deleted. */
  clear(threadId: string): number;
}

/**
 * Queues messages sent during a turn, and delivers one whenever the thread is idle. Register `queue` before other
 * extensions.
 */
export const queue = defineExtension<QueueApi>({
  name: "queue",
  setup({ storage, threads, events }) {
    const getDatabase = (thread: ThreadInfo): Database =>
      storage.database({ migrations: MIGRATIONS, inMemory: thread.ephemeral });

    function listMessages(threadId: string): Message[] {
      const openThread = threads.get(threadId);
      if (!openThread) return [];
      return getDatabase(openThread.thread)
        .prepare<[string], Message>("select id, text from messages where thread_id = ? order by position")
        .all(threadId)
        .filter(({ id }) => id !== openThread.turn?.messageId);
    }

    function deleteMessage(thread: ThreadInfo, id: string): void {
      getDatabase(thread).prepare("delete from messages where thread_id = ? and id = ?").run(thread.id, id);
    }

    function clearMessages(threadId: string): number {
      const openThread = threads.get(threadId);
      const messages = listMessages(threadId);
      if (openThread) for (const { id } of messages) deleteMessage(openThread.thread, id);
      events.status(null, threadId);
      return messages.length;
    }

    function updateStatusLine(threadId: string): void {
      const { length } = listMessages(threadId);
      events.status(length > 0 ? `${length} queued` : null, threadId);
    }

    return {
      api: { list: listMessages, clear: clearMessages },
      busyMessage({ thread, message }) {
        getDatabase(thread)
          .prepare("insert into messages (thread_id, id, text) values (?, ?, ?)")
          .run(thread.id, message.id, message.text);
        updateStatusLine(thread.id);
        return true;
      },
      async threadIdle({ thread, stores, cause }) {
        for (const message of listMessages(thread.id)) {
          // Delete `message` only after the thread's log records it, so that a crash neither loses nor duplicates a
          // message.
          if (threads.answered(thread.id, message.id)) {
            deleteMessage(thread, message.id);
            continue;
          }
          const warnUndelivered = (reason: string): void =>
            events.warn(`A queued message was not delivered: ${reason}`, thread.id);
          if (stores.get(LAST_ATTEMPTED_MESSAGE_ID) === message.id && (cause === "failed" || cause === "stopped")) {
            warnUndelivered(`its turn ended with status "${cause}".`);
          } else {
            stores.set(LAST_ATTEMPTED_MESSAGE_ID, message.id);
            const result = await threads.startIfIdle(thread.id, { message });
            if (!result.started && result.reason === "not-admitted") warnUndelivered(result.detail);
          }
          return updateStatusLine(thread.id);
        }
      },
      commands: {
        queue: {
          usage: "[clear]",
          description: "Show or clear the queued messages",
          run({ thread, args }) {
            if (args === "clear") return `Dropped ${clearMessages(thread.id)}.`;
            const lines = listMessages(thread.id).map(({ text }, index) => `${index + 1}. ${text}`);
            return lines.join("\n") || "The queue is empty.";
          },
        },
      },
    };
  },
});
