import { constants } from "node:os";
import { ALLOW, branchIfEqual, branchIfSyscall, type Instruction, loadArgument, NOTIFY } from "../seccomp/bpf.ts";
import type { Notification } from "../seccomp/notification.ts";

// On a kernel without SECCOMP_FILTER_FLAG_RESTART_BEFORE_RECV, a signal can interrupt a notified call until the
// supervisor receives it. The call then fails with EINTR, unless the handler has SA_RESTART. dash installs its SIGCHLD
// handler without that flag, so `test -f` could fail whenever a background job exits. The supervisor therefore adds the
// flag to SIGCHLD handlers. It leaves other signals alone, because programs use them to interrupt a blocking call.

const SA_RESTART = 0x10000000;
const FLAGS_OFFSET = 8;
const SIG_IGN = 1n;

export function buildChildSignalRule(): Instruction[] {
  return branchIfSyscall("rt_sigaction", loadArgument(0), ...branchIfEqual(constants.signals.SIGCHLD, NOTIFY), ALLOW);
}

/** Sets SA_RESTART in the `struct sigaction` that `call` is about to install. */
export function enableRestart(call: Notification): void {
  const action = call.readMemory(call.getPointer(1), FLAGS_OFFSET + 4);
  if (action.length < FLAGS_OFFSET + 4 || action.readBigUInt64LE() <= SIG_IGN) return;
  const flags = action.readInt32LE(FLAGS_OFFSET);
  if (flags & SA_RESTART) return;
  action.writeInt32LE(flags | SA_RESTART, FLAGS_OFFSET);
  call.writeMemory(call.getPointer(1), action);
}
