import type { Item } from "./history.ts";
import type { ThreadInfo } from "./scopes.ts";

/** Read access to the threads on disk, of any session. Excludes ephemeral and isolated threads. */
export interface StoredThreads {
  /** Returns the threads that match every field of `filter`, latest `updatedAt` first. */
  list(filter?: ThreadFilter): readonly StoredThread[];
  /** Returns the committed items, including compacted ones, or `undefined` if `threadId` is not stored. */
  read(threadId: string): readonly Item[] | undefined;
  /** Returns whether any session, in any process, has `threadId` open. */
  isOpen(threadId: string): boolean;
}

export type ThreadFilter = Partial<Pick<ThreadInfo, "kind" | "project" | "rootId">>;

export interface StoredThread {
  readonly thread: ThreadInfo;
  readonly createdAt: number;
  /** When the thread was last opened or started a turn, in epoch milliseconds. */
  readonly updatedAt: number;
}
