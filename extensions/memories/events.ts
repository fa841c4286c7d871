import { getErrorCode, getErrorMessage } from "../../system/errors.ts";
import type { Capabilities, ThreadInfo } from "../api/index.ts";

/** Emits `learned` on `thread`, and tells the user if there are new notes. */
export function reportLearned(
  { events }: Capabilities,
  thread: ThreadInfo,
  sourceThreadId: string,
  noteCount: number,
): void {
  events.emit("learned", { sourceThreadId, noteCount }, thread.id);
  if (noteCount > 0)
    events.notify(`Learned ${noteCount} note(s) from thread ${sourceThreadId}. See: hookcell memories`, thread.id);
}

/** Emits `failed` and a warning on `thread`. `sourceThreadId` is set if learning from that thread failed. */
export function reportFailure(
  { events }: Capabilities,
  thread: ThreadInfo,
  error: unknown,
  sourceThreadId: string | null = null,
): void {
  const message = getErrorMessage(error);
  events.emit("failed", { sourceThreadId, code: getErrorCode(error) ?? "contributor-failed", message }, thread.id);
  events.warn(sourceThreadId ? `Nothing was learned from thread ${sourceThreadId}. ${message}` : message, thread.id);
}
