import { constants } from "node:fs";
import type { EntryChange, PathAttempt } from "../observation.ts";
import type { Notification } from "../seccomp/notification.ts";
import type { SyscallName } from "../seccomp/syscalls.ts";
import { O_PATH, toAbsolutePath } from "./absolute-path.ts";

/**
 * A path argument at `pathIndex`, which is relative to the descriptor at `directoryIndex` or else to the working
 * directory. For `open`, the operation depends on the flags in the next argument; for `open-how`, on those that it
 * points to. `fstatat` and `statx` are `stat` or `lstat`, depending on their flags.
 */
export type PathArgument = [
  operation: PathAttempt["operation"] | EntryChange | "open" | "open-how" | "fstatat" | "statx",
  pathIndex: number,
  directoryIndex?: number,
];

const mapCalls = (names: SyscallName[], ...pathArguments: PathArgument[]): [SyscallName, PathArgument[]][] =>
  names.map((name) => [name, pathArguments]);

/** The system calls that take a path. */
export const PATH_CALLS: ReadonlyMap<SyscallName, PathArgument[]> = new Map([
  ...mapCalls(["openat"], ["open", 1, 0]),
  ...mapCalls(["openat2"], ["open-how", 1, 0]),
  ...mapCalls(["open"], ["open", 0]),
  ...mapCalls(["newfstatat"], ["fstatat", 1, 0]),
  ...mapCalls(["statx"], ["statx", 1, 0]),
  ...mapCalls(["faccessat", "faccessat2"], ["stat", 1, 0]),
  ...mapCalls(["stat", "access", "chdir", "statfs", "getxattr", "listxattr"], ["stat", 0]),
  ...mapCalls(["readlinkat"], ["lstat", 1, 0]),
  ...mapCalls(["lstat", "readlink", "lgetxattr", "llistxattr"], ["lstat", 0]),
  ...mapCalls(["inotify_add_watch"], ["stat", 1]),
  ...mapCalls(["execve"], ["execute", 0]),
  ...mapCalls(["execveat"], ["execute", 1, 0]),
  ...mapCalls(["creat", "truncate"], ["write", 0]),
  ...mapCalls(["mkdir"], ["mkdir", 0]),
  ...mapCalls(["mknod"], ["create", 0]),
  ...mapCalls(["rmdir", "unlink"], ["remove", 0]),
  ...mapCalls(["chmod", "chown", "lchown", "utime", "utimes"], ["write", 0]),
  ...mapCalls(["setxattr", "lsetxattr", "removexattr", "lremovexattr"], ["write", 0]),
  ...mapCalls(["mkdirat"], ["mkdir", 1, 0]),
  ...mapCalls(["mknodat"], ["create", 1, 0]),
  ...mapCalls(["unlinkat"], ["remove", 1, 0]),
  ...mapCalls(["fchmodat", "fchmodat2", "fchownat", "futimesat", "utimensat"], ["write", 1, 0]),
  ...mapCalls(["rename"], ["remove", 0], ["replace", 1]),
  ...mapCalls(["renameat", "renameat2"], ["remove", 1, 0], ["replace", 3, 2]),
  ...mapCalls(["link"], ["read", 0], ["create", 1]),
  ...mapCalls(["linkat"], ["read", 1, 0], ["create", 3, 2]),
  ...mapCalls(["symlink"], ["create", 1]),
  ...mapCalls(["symlinkat"], ["create", 2, 1]),
]);

const AT_SYMLINK_NOFOLLOW = 0x100;
const { O_WRONLY, O_RDWR, O_CREAT, O_TRUNC, O_NONBLOCK } = constants;

/** Returns the absolute path in `argument`, or `undefined` if `call` names no path there. */
export function readPath(call: Notification, [, pathIndex, directoryIndex]: PathArgument): string | undefined {
  const path = call.readString(call.getPointer(pathIndex));
  if (!path) return undefined;
  return toAbsolutePath(call, path, directoryIndex === undefined ? undefined : call.getInteger(directoryIndex));
}

export function listOperations(
  call: Notification,
  [operation, pathIndex]: PathArgument,
): (PathAttempt["operation"] | EntryChange)[] {
  if (operation === "open") return listOpenOperations(call.getInteger(pathIndex + 1));
  if (operation === "fstatat" || operation === "statx")
    return [call.getInteger(operation === "statx" ? 2 : 3) & AT_SYMLINK_NOFOLLOW ? "lstat" : "stat"];
  if (operation !== "open-how") return [operation];
  const how = call.readMemory(call.getPointer(pathIndex + 1), 4);
  return how.length === 4 ? listOpenOperations(how.readInt32LE()) : [];
}

function listOpenOperations(flags: number): PathAttempt["operation"][] {
  if (flags & O_PATH) return ["stat"];
  if (flags & O_WRONLY) return ["write"];
  // This is how bash tests for a terminal whenever it starts.
  if (flags === (O_RDWR | O_NONBLOCK)) return ["read"];
  return flags & (O_RDWR | O_CREAT | O_TRUNC) ? ["read", "write"] : ["read"];
}
