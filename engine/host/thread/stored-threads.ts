import type { StoredThreads } from "../../../extensions/api/index.ts";
import type { Host } from "../state/host.ts";
import { isThreadLocked } from "../state/lock.ts";
import { deepFreeze } from "../state/stores.ts";

/** The `storedThreads` capability. */
export function createStoredThreadsCapability({ store }: Host): StoredThreads {
  return {
    list: (filter = {}) =>
      store
        .listRecords(filter)
        .filter(({ record }) => !record.isolated)
        .map(({ record, ...times }) => deepFreeze({ thread: record.info, ...times })),
    read(id) {
      if (store.readRecord(id)?.isolated ?? true) return undefined;
      return deepFreeze(store.readEvents(id).flatMap((event) => (event.type === "item.completed" ? event.item : [])));
    },
    isOpen: (id) => store.readRecord(id) !== undefined && isThreadLocked(store.getDirectory(id)),
  };
}
