import { constants } from "node:os";
import { getSyscallNumber, type SyscallName } from "./syscalls.ts";

/** A classic BPF instruction. `ifTrue` and `ifFalse` are the numbers of instructions that a jump skips. */
export type Instruction = [code: number, ifTrue: number, ifFalse: number, value: number];
export type ErrnoName = keyof typeof constants.errno;

const loadWord = (offset: number): Instruction => [0x20, 0, 0, offset];
const returnAction = (action: number): Instruction => [0x06, 0, 0, action];

export const LOAD_SYSCALL = loadWord(0);
export const LOAD_ARCHITECTURE = loadWord(4);
export const ALLOW = returnAction(0x7fff0000);
/** Returns 0 without running the call. */
export const SUCCEED = returnAction(0x50000);
/** Suspends the call until the filter's supervisor responds. Without a supervisor, the call fails with ENOSYS. */
export const NOTIFY = returnAction(0x7fc00000);

/** Loads the low 32 bits of the argument at `index`. */
export const loadArgument = (index: number): Instruction => loadWord(16 + 8 * index);
export const maskBits = (bits: number): Instruction => [0x54, 0, 0, bits];
export const returnErrno = (errno: ErrnoName): Instruction => returnAction(0x50000 + constants.errno[errno]);

const defineBranch =
  (code: number, isNegated = false) =>
  (value: number, ...body: Instruction[]): Instruction[] => [
    isNegated ? [code, body.length, 0, value] : [code, 0, body.length, value],
    ...body,
  ];
export const branchIfEqual = defineBranch(0x15);
export const branchIfNotEqual = defineBranch(0x15, true);
export const branchIfAtLeast = defineBranch(0x35);
export const branchIfAnyBit = defineBranch(0x45);

/** Runs `body`, which must return an action, for the system call `name`. Follows `LOAD_SYSCALL`. */
export function branchIfSyscall(name: SyscallName, ...body: Instruction[]): Instruction[] {
  const number = getSyscallNumber(name);
  return number < 0 ? [] : branchIfEqual(number, ...body);
}

export function assembleProgram(program: readonly Instruction[]): Buffer {
  const bytes = Buffer.alloc(program.length * 8);
  program.forEach(([code, ifTrue, ifFalse, value], index) => {
    bytes.set([code, 0, ifTrue, ifFalse], index * 8);
    bytes.writeUInt32LE(value, index * 8 + 4);
  });
  return bytes;
}
