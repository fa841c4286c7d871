import { closeSync, constants, openSync, readFileSync, statSync } from "node:fs";
import { getErrorCode } from "./errors.ts";

/**
 * Tests whether `uid`, the owner of `path`, is how root appears in a user namespace that maps only the current user, as
 * an agent's bubblewrap sandbox does. The kernel reports every other owner there as the overflow uid, so root cannot be
 * told apart from a third user. A path of the current user never passes, even if that user is `nobody`.
 */
export function isUnmappedRoot(path: string, uid: number): boolean {
  return uid === getUnmappedRootUid() && !isOwnedByCurrentUser(path);
}

/** Returns `undefined` if root is mapped, or if the namespace maps several users, of whom one could be the real `nobody`. */
function getUnmappedRootUid(): number | undefined {
  try {
    if (!/^\s*\d+\s+\d+\s+1\s*$/.test(readFileSync("/proc/self/uid_map", "utf8"))) return undefined;
    // The initial namespace's root owns this file in every namespace.
    return statSync("/proc/sys/kernel/overflowuid").uid || undefined;
  } catch {
    return undefined;
  }
}

/** Only the owner can open a file with O_NOATIME, and the kernel compares the uids before mapping them. */
function isOwnedByCurrentUser(path: string): boolean {
  if (statSync(path).uid !== process.getuid?.()) return false;
  try {
    closeSync(openSync(path, constants.O_RDONLY | constants.O_NOATIME | constants.O_NONBLOCK));
    return true;
  } catch (error) {
    return getErrorCode(error) !== "EPERM";
  }
}
