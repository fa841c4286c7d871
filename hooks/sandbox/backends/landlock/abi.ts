import { defineNativeFunctions } from "../../../../system/ffi.ts";
import { getSyscallNumber } from "../../seccomp/syscalls.ts";

/** From this version (Linux 6.12), a sandboxed process cannot signal one outside its sandbox. */
export const SIGNAL_SCOPE_ABI = 6;
const CREATE_RULESET_VERSION = 1n;

const getNative = defineNativeFunctions({ syscall: { arguments: ["i64", "i64", "i64", "i64"], return: "i64" } });

/** Returns the version of the kernel's Landlock interface, or -1 if Landlock is missing or disabled. */
export function getLandlockAbi(): number {
  return Number(
    getNative().syscall(BigInt(getSyscallNumber("landlock_create_ruleset")), 0n, 0n, CREATE_RULESET_VERSION),
  );
}
