import { buildBrokerRules, buildUnsupportedCallRules } from "../../broker/calls.ts";
import { buildObserverRules, buildPathCallRules } from "../../observer/filter.ts";
import {
  ALLOW,
  branchIfAtLeast,
  branchIfEqual,
  branchIfNotEqual,
  branchIfSyscall,
  type ErrnoName,
  type Instruction,
  loadArgument,
  maskBits,
  NOTIFY,
  returnErrno,
  SUCCEED,
} from "../../seccomp/bpf.ts";
import { assembleSupervisedFilter } from "../../seccomp/installer.ts";
import { AF_INET, AF_INET6, AF_UNIX } from "../../seccomp/sockets.ts";
import { getSyscallNumber, type SyscallName } from "../../seccomp/syscalls.ts";
import type { SandboxSpec } from "../../spec.ts";

const [AF_NETLINK, NETLINK_ROUTE, SOL_SOCKET] = [16, 0, 1];
const [FICLONE, FICLONERANGE] = [0x40049409, 0x4020940d];
const [IOCTL_TYPE_MASK, TERMINAL_IOCTL_TYPE, SOCKET_IOCTL_TYPE] = [0xff00, 0x5400, 0x8900];

/** The calls that the supervisor serves for a sandbox without the host's network. */
export const SUBSTITUTED_SOCKET_CALLS: readonly SyscallName[] = ["bind", "connect", "getpeername", "getsockname"];

/** There is no IPC namespace, so these would reach the objects of the user's other programs. */
const IPC_CALLS: readonly SyscallName[] = [
  ...(["shmget", "shmat", "shmctl", "semget", "semop", "semtimedop", "semctl"] as const),
  ...(["msgget", "msgsnd", "msgrcv", "msgctl", "mq_unlink"] as const),
];
/** Landlock does not restrict these, and the supervisor does not redirect them. */
const ATTRIBUTE_READS: readonly SyscallName[] = ["getxattr", "lgetxattr", "listxattr", "llistxattr"];
/** The calls that change another process, with the index of the argument that is 0 for the caller. */
export const PROCESS_CHANGES: readonly (readonly [SyscallName, number])[] = [
  ["prlimit64", 0],
  ["sched_setaffinity", 0],
  ["sched_setattr", 0],
  ["sched_setparam", 0],
  ["sched_setscheduler", 0],
  ["setpriority", 1],
  ["ioprio_set", 1],
];

/** Returns the filter whose notified calls the supervisor serves, directly or through an observer. */
export function buildSupervisedFilter(network: SandboxSpec["network"], isObserved: boolean): Buffer {
  const denyCalls = (names: readonly SyscallName[], errno: ErrnoName): Instruction[] =>
    names.flatMap((name) => branchIfSyscall(name, returnErrno(errno)));
  return assembleSupervisedFilter([
    // Landlock does not restrict every call that takes a path, such as `file_setattr`, so later ones are disabled.
    ...branchIfAtLeast(getSyscallNumber("setxattrat"), returnErrno("ENOSYS")),
    ...buildUnsupportedCallRules(),
    ...buildIoctlRule(),
    ...denyCalls(IPC_CALLS, "ENOSYS"),
    ...denyCalls(ATTRIBUTE_READS, "EOPNOTSUPP"),
    ...PROCESS_CHANGES.flatMap(([name, index]) =>
      branchIfSyscall(name, loadArgument(index), ...branchIfEqual(0, ALLOW), NOTIFY),
    ),
    ...(network === "host" ? [] : buildOfflineRules(network)),
    ...(isObserved ? buildObserverRules(network) : buildPathCallRules()),
    ...buildBrokerRules(),
  ]);
}

/**
 * A file system's requests can change a file, or take a snapshot of a hidden one, through a descriptor that is open
 * for reading. Landlock does not restrict them, and no mount is read-only.
 */
function buildIoctlRule(): Instruction[] {
  const allowValues = (...values: number[]): Instruction[] => values.flatMap((value) => branchIfEqual(value, ALLOW));
  return branchIfSyscall(
    "ioctl",
    loadArgument(1),
    ...allowValues(FICLONE, FICLONERANGE),
    maskBits(IOCTL_TYPE_MASK),
    ...allowValues(TERMINAL_IOCTL_TYPE, SOCKET_IOCTL_TYPE),
    returnErrno("ENOTTY"),
  );
}

/** `templates/landlock/sockets.pl` substitutes a unix socket for each IP socket. */
function buildOfflineRules(network: SandboxSpec["network"]): Instruction[] {
  return [
    ...branchIfSyscall(
      "socket",
      loadArgument(0),
      ...branchIfEqual(AF_INET, NOTIFY),
      ...branchIfEqual(AF_INET6, NOTIFY),
      ...branchIfEqual(AF_UNIX, network === "none" ? ALLOW : NOTIFY),
      // libc lists the network interfaces with this.
      ...branchIfEqual(AF_NETLINK, loadArgument(2), ...branchIfEqual(NETLINK_ROUTE, ALLOW)),
      returnErrno("EAFNOSUPPORT"),
    ),
    ...SUBSTITUTED_SOCKET_CALLS.flatMap((name) => branchIfSyscall(name, NOTIFY)),
    // A unix socket rejects the options of IP and TCP.
    ...branchIfSyscall("setsockopt", loadArgument(1), ...branchIfNotEqual(SOL_SOCKET, SUCCEED), ALLOW),
  ];
}
