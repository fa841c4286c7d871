import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { resolveUserDirectories } from "../../agents/user-directories.ts";
import { tryLock } from "../../system/database.ts";
import { HookcellError } from "../../system/errors.ts";
import type { Environment } from "../../system/paths.ts";

const LOCK_TIMEOUT_MS = 120_000;

/**
 * Calls `callback` while holding the user's install lock. `callback` must both build and apply its plan: all agents'
 * hooks move to one file, so a concurrent writer would overwrite the other's changes.
 */
export async function withInstallLock<T>(env: Environment, callback: () => Promise<T>): Promise<T> {
  const file = join(resolveUserDirectories(env).state, "install.lock");
  for (const deadline = performance.now() + LOCK_TIMEOUT_MS; performance.now() < deadline; await sleep(20)) {
    const release = tryLock(file);
    if (release) return callback().finally(release);
  }
  throw new HookcellError(
    "install-busy",
    `Another install or uninstall holds ${file}.`,
    "Wait for that process to exit, and try again.",
  );
}
