import {
  ALLOW,
  branchIfAnyBit,
  branchIfEqual,
  branchIfSyscall,
  type Instruction,
  loadArgument,
  NOTIFY,
} from "../seccomp/bpf.ts";
import { HANDOFF_MARKER } from "../seccomp/installer.ts";
import { AF_UNIX } from "../seccomp/sockets.ts";
import type { SandboxSpec } from "../spec.ts";
import { buildChildSignalRule } from "./child-signal.ts";
import { PATH_CALLS } from "./path-calls.ts";
import { SOCKET_CALLS } from "./socket-calls.ts";

const AT_EMPTY_PATH = 0x1000;

/** Returns the filter rules that select the observed calls. */
export function buildObserverRules(network: SandboxSpec["network"]): Instruction[] {
  const unixSocketRule = network === "none" ? [] : [loadArgument(0), ...branchIfEqual(AF_UNIX, NOTIFY)];
  return [
    ...buildPathCallRules(),
    ...branchIfSyscall("socket", ...unixSocketRule, ALLOW),
    ...branchIfSyscall("sendmsg", loadArgument(3), ...branchIfEqual(HANDOFF_MARKER, ALLOW), NOTIFY),
    ...[...SOCKET_CALLS.keys()].flatMap((name) => branchIfSyscall(name, NOTIFY)),
    ...buildChildSignalRule(),
  ];
}

/** Returns the filter rules that select the calls with a path. */
export function buildPathCallRules(): Instruction[] {
  return [
    // With AT_EMPTY_PATH, these are `fstat`.
    ...branchIfSyscall("newfstatat", loadArgument(3), ...branchIfAnyBit(AT_EMPTY_PATH, ALLOW), NOTIFY),
    ...branchIfSyscall("statx", loadArgument(2), ...branchIfAnyBit(AT_EMPTY_PATH, ALLOW), NOTIFY),
    ...[...PATH_CALLS.keys()].flatMap((name) => branchIfSyscall(name, NOTIFY)),
  ];
}
