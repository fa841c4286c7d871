import { branchIfEqual, type Instruction, loadArgument, maskBits, returnErrno } from "./bpf.ts";

export const [AF_UNIX, AF_INET, AF_INET6, AF_VSOCK] = [1, 2, 10, 40];
export const [SOCK_STREAM, SOCK_SEQPACKET] = [1, 5];

/** Returns `action` for a `socket` or `socketpair` call of a connection-oriented type, and EACCES for any other. */
export function restrictToStreams(action: Instruction): Instruction[] {
  return [
    loadArgument(1),
    maskBits(0xf),
    ...branchIfEqual(SOCK_STREAM, action),
    ...branchIfEqual(SOCK_SEQPACKET, action),
    returnErrno("EACCES"),
  ];
}
