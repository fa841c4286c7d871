import type { ThreadHeader } from "../state/api.ts";
import type { Host } from "../state/host.ts";
import { getRecord } from "./open.ts";

/** Loads no stored event log, which may hold many megabytes of images. */
export function readThreadHeader(host: Host, id: string): ThreadHeader {
  const { info: thread } = getRecord(host, id);
  const times = thread.ephemeral ? undefined : host.store.readTimes(id);
  if (times) return { thread, firstMessage: host.store.readFirstMessage(id), ...times };

  const { openedAt = 0, inMemoryLog: events = [], history } = host.threads.get(id) ?? {};
  const firstMessage = history?.items.find((item) => item.type === "user")?.text ?? "";
  return { thread, firstMessage, createdAt: openedAt, updatedAt: Math.max(openedAt, events.at(-1)?.at ?? 0) };
}
