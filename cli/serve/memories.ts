import type { Addon } from "../../engine/serve/index.ts";
import { isRecord } from "../../system/errors.ts";

/** Relays the events of the memories extension as `memories/learned` and `memories/failed`, which Codex lacks. */
export function createMemoriesAddon(): Addon {
  return {
    methods: {},
    toNotification(event) {
      if (event.type !== "extension" || event.extension !== "memories" || !isRecord(event.data)) return undefined;
      return { method: `memories/${event.name}`, params: { threadId: event.threadId, ...event.data } };
    },
  };
}
