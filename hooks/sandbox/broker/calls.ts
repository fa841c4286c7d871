import { constants } from "node:fs";
import { O_PATH } from "../observer/absolute-path.ts";
import { buildChildSignalRule } from "../observer/child-signal.ts";
import {
  ALLOW,
  branchIfAnyBit,
  branchIfSyscall,
  type Instruction,
  loadArgument,
  NOTIFY,
  returnErrno,
} from "../seccomp/bpf.ts";
import type { Notification } from "../seccomp/notification.ts";
import { getSyscallNumber, type SyscallName } from "../seccomp/syscalls.ts";

const WRITE_FLAGS = constants.O_WRONLY | constants.O_RDWR | constants.O_CREAT | constants.O_TRUNC;

const CALLS_WITHOUT_FLAGS: readonly SyscallName[][] = [
  ["creat", "mkdir", "mkdirat", "mknod", "mknodat", "symlink", "symlinkat"],
  ["link", "linkat", "rename", "renameat", "renameat2", "unlink", "unlinkat", "rmdir"],
  ["truncate", "chmod", "fchmod", "fchmodat", "fchmodat2", "chown", "lchown", "fchown", "fchownat"],
  ["utime", "utimes", "futimesat", "utimensat"],
  ["setxattr", "lsetxattr", "fsetxattr", "removexattr", "lremovexattr", "fremovexattr"],
];

/** The calls that the broker performs. An open is one of them only if the argument at `flagsIndex` allows a change. */
const BROKERED_CALLS: readonly (readonly [name: SyscallName, flagsIndex?: number])[] = [
  ["openat", 2],
  ["open", 1],
  ...CALLS_WITHOUT_FLAGS.flat().map((name) => [name] as const),
];

const FLAGS_INDEXES = new Map(BROKERED_CALLS.map(([name, flagsIndex]) => [getSyscallNumber(name), flagsIndex]));

/** Returns the filter rules that select the calls for a broker that receives them itself. */
export function buildBrokerRules(): Instruction[] {
  const selectWrites = [...branchIfAnyBit(O_PATH, ALLOW), ...branchIfAnyBit(WRITE_FLAGS, NOTIFY), ALLOW];
  return [
    ...BROKERED_CALLS.flatMap(([name, flagsIndex]) =>
      branchIfSyscall(name, ...(flagsIndex === undefined ? [NOTIFY] : [loadArgument(flagsIndex), ...selectWrites])),
    ),
    ...buildChildSignalRule(),
  ];
}

/**
 * Returns the filter rules for calls that cannot coexist with a broker. Programs fall back as on an older kernel.
 * A filter cannot read the flags of `openat2`, and a process's own Landlock rules would not bind the broker. The broker
 * implements only the older calls for extended attributes.
 */
export function buildUnsupportedCallRules(): Instruction[] {
  return (["openat2", "landlock_create_ruleset", "setxattrat", "removexattrat"] as const).flatMap((name) =>
    branchIfSyscall(name, returnErrno("ENOSYS")),
  );
}

/** Whether `buildBrokerRules` selects the file call `call`. Depends only on registers, which the caller cannot change. */
export function isBrokeredCall(call: Notification): boolean {
  const flagsIndex = FLAGS_INDEXES.get(call.syscallNumber);
  if (flagsIndex === undefined) return FLAGS_INDEXES.has(call.syscallNumber);
  const flags = call.getInteger(flagsIndex);
  return (flags & O_PATH) === 0 && (flags & WRITE_FLAGS) !== 0;
}
