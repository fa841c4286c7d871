import { HookcellError } from "./errors.ts";
import { isOnFileSystem } from "./file-system-types.ts";
import { findMount } from "./mounts.ts";
import { resolveRealPath } from "./paths.ts";

/** Mount options with which one machine does not see another's POSIX locks. */
const LOCAL_LOCK_OPTIONS = ["nolock", "nobrl", "local_lock=all", "local_lock=posix"];

export function isOnNetworkFileSystem(path: string): boolean {
  return isOnFileSystem("network", path);
}

/** Throws if the mount that contains `file` does not share locks between machines. */
export function assertSharedLocks(file: string): void {
  const mount = findMount(resolveRealPath(file));
  const option = mount?.options.find((name) => LOCAL_LOCK_OPTIONS.includes(name));
  if (!option) return;
  throw new HookcellError(
    "database-unusable",
    `Cannot use ${file}: ${mount?.mountPoint} is mounted with "${option}", so two machines could corrupt the database.`,
    "Mount it with locks, or move the state directory to a local disk and set XDG_STATE_HOME to its parent.",
  );
}
