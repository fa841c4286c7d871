import { closeSync, openSync, readlinkSync } from "node:fs";
import { resolve } from "node:path";
import { defineNativeFunctions, O_CLOEXEC } from "../../../system/ffi.ts";
import type { Notification } from "../seccomp/notification.ts";
import { getSyscallNumber } from "../seccomp/syscalls.ts";

export const O_PATH = 0o10000000;
const RESOLVE_IN_ROOT = 0x10n;
/** A `struct open_how`. */
const OPEN_IN_ROOT = BigUint64Array.of(BigInt(O_PATH | O_CLOEXEC), 0n, RESOLVE_IN_ROOT);

const getNative = defineNativeFunctions({
  syscall: { arguments: ["i64", "i64", "string", "buffer", "u64"], return: "i64" },
});

/**
 * Resolves `path` from the caller's descriptor `directoryFd`, by default its working directory. The result has no `.`
 * or `..` component. Returns `undefined` if `directoryFd` is not a directory.
 */
export function toAbsolutePath(call: Notification, path: string, directoryFd?: number): string | undefined {
  const directory = path.startsWith("/") ? "" : call.readDescriptorPath(directoryFd);
  if (directory === undefined) return undefined;
  const absolutePath = directory ? `${directory}/${path}` : path;
  if (!/\/\.{0,2}(\/|$)/.test(absolutePath)) return absolutePath;
  // `link/..` is the parent of the link's target, so the part up to the last `..` is resolved in the sandbox.
  const [, prefix, suffix] = /^(.*\/\.\.)(\/.*|)$/s.exec(absolutePath) ?? [];
  const realPrefix = prefix && resolveInSandbox(call.pid, prefix);
  return resolve(realPrefix ? `${realPrefix}${suffix}` : absolutePath);
}

/** Returns the real path of `path` for the process `pid`, or `undefined` if `path` does not exist there. */
export function resolveInSandbox(pid: number, path: string): string | undefined {
  using descriptors = new DisposableStack();
  try {
    const rootFd = descriptors.adopt(openSync(`/proc/${pid}/root`, O_PATH), closeSync);
    const fd = getNative().syscall(BigInt(getSyscallNumber("openat2")), BigInt(rootFd), path, OPEN_IN_ROOT, 24n);
    return fd < 0n ? undefined : readlinkSync(`/proc/self/fd/${descriptors.adopt(Number(fd), closeSync)}`);
  } catch {
    return undefined; // The process was killed.
  }
}
