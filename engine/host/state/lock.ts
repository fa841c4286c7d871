import { existsSync } from "node:fs";
import { join } from "node:path";
import { tryLock } from "../../../system/database.ts";
import { HookcellError } from "../../../system/errors.ts";

/** Longer than `isThreadLocked` holds the lock in another process. */
const LOCK_TIMEOUT_MS = 100;

/** Locks thread `id` for this session, and returns the function that releases the lock. */
export function lockThread(id: string, directory: string, hint = "Close it there, or fork it."): () => void {
  const release = tryLock(join(directory, "lock"), LOCK_TIMEOUT_MS);
  if (release) return release;
  throw new HookcellError("thread-locked", `Thread ${id} is open in another session.`, hint);
}

/** Returns whether any session holds the lock in `directory`. */
export function isThreadLocked(directory: string): boolean {
  const file = join(directory, "lock");
  if (!existsSync(file)) return false;
  const release = tryLock(file);
  release?.();
  return !release;
}
