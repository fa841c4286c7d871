import type { SandboxSpec } from "../spec.ts";
import {
  ALLOW,
  assembleProgram,
  branchIfAnyBit,
  branchIfAtLeast,
  branchIfEqual,
  branchIfNotEqual,
  branchIfSyscall,
  LOAD_ARCHITECTURE,
  LOAD_SYSCALL,
  loadArgument,
  NOTIFY,
  returnErrno,
} from "./bpf.ts";
import { AF_UNIX, AF_VSOCK, restrictToStreams } from "./sockets.ts";
import { getAuditArchitecture, type SyscallName } from "./syscalls.ts";

const DISABLED_SYSCALLS: readonly SyscallName[] = [
  "io_uring_setup",
  "clone3",
  // These control another process, such as PID 1, to which the observer's filter does not apply.
  "ptrace",
  "process_vm_writev",
  "pidfd_getfd",
  // A page fault that is never served would block the observer while it reads an argument.
  "userfaultfd",
  "add_key",
  "request_key",
  "keyctl",
  // A POSIX message queue would outlive its run, and cannot be listed without a mount.
  "mq_open",
];
/** These change the process in their first argument. Later runs would inherit a change to a fork server, which is PID 1. */
const PROCESS_SYSCALLS: readonly SyscallName[] = [
  "prlimit64",
  "sched_setaffinity",
  "sched_setattr",
  "sched_setparam",
  "sched_setscheduler",
];
/** These change their second argument, which is a process if the first is `processKind`, and else a group or a user. */
const PRIORITY_SYSCALLS: readonly [name: SyscallName, processKind: number][] = [
  ["setpriority", 0],
  ["ioprio_set", 1],
];
const NAMESPACE_SYSCALLS: readonly SyscallName[] = ["clone", "unshare"];
const CLONE_NEWUSER = 0x10000000;
const X32_SYSCALL_BIT = 0x40000000;

/**
 * Returns a BPF program that denies access to the host's unix sockets, which accept connections even through a
 * read-only bind mount. If `network` is `"none"`, a process may listen on a unix socket (tsx does) but cannot call
 * `connect`; otherwise it cannot create one. Datagram unix sockets send without `connect`, so they are always denied.
 * With `isObserved`, those two denials are left to the observer, because an error takes precedence over its filter.
 * They still fail if there is no observer.
 *
 * The program also denies new user namespaces, which bubblewrap cannot do before 0.8 or with a read-only /proc/sys.
 * Seccomp cannot read the flags of `clone3`, so `clone3` returns ENOSYS and libc falls back to `clone`.
 */
export function buildSeccompFilter(network: SandboxSpec["network"], isObserved: boolean): Buffer {
  const denyConnect = isObserved ? NOTIFY : returnErrno("ENETUNREACH");
  const denyUnixSocket = isObserved ? NOTIFY : returnErrno("EACCES");
  const protectInit = (index: number) => [loadArgument(index), ...branchIfEqual(1, returnErrno("EPERM")), ALLOW];
  return assembleProgram([
    LOAD_ARCHITECTURE,
    ...branchIfNotEqual(getAuditArchitecture(), returnErrno("ENOSYS")),
    LOAD_SYSCALL,
    ...branchIfAtLeast(X32_SYSCALL_BIT, returnErrno("ENOSYS")),
    ...DISABLED_SYSCALLS.flatMap((name) => branchIfSyscall(name, returnErrno("ENOSYS"))),
    ...NAMESPACE_SYSCALLS.flatMap((name) =>
      branchIfSyscall(name, loadArgument(0), ...branchIfAnyBit(CLONE_NEWUSER, returnErrno("EPERM")), ALLOW),
    ),
    ...PROCESS_SYSCALLS.flatMap((name) => branchIfSyscall(name, ...protectInit(0))),
    ...PRIORITY_SYSCALLS.flatMap(([name, processKind]) =>
      branchIfSyscall(name, loadArgument(0), ...branchIfNotEqual(processKind, returnErrno("EPERM")), ...protectInit(1)),
    ),
    ...(network === "none" ? branchIfSyscall("connect", denyConnect) : []),
    ...branchIfSyscall("socketpair", ...restrictToStreams(ALLOW)),
    ...branchIfSyscall(
      "socket",
      loadArgument(0),
      ...branchIfEqual(AF_VSOCK, returnErrno("EACCES")),
      ...branchIfEqual(AF_UNIX, ...restrictToStreams(network === "none" ? ALLOW : denyUnixSocket)),
    ),
    ALLOW,
  ]);
}
