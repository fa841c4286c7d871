import { isKernelAtLeast } from "../../../system/kernel.ts";
import type { SandboxSpec } from "../spec.ts";

// The kernel enforces a value slightly above each limit. A run that reaches that value is measurably over the limit, so
// the watchdog can name the setting even if the run ignores the error.

/**
 * Returns the shell code that sets the rlimits of `spec`. The shell's `ulimit -f` counts units of `blockBytes`.
 * Without a user namespace, RLIMIT_NPROC also counts up to `otherTaskCount` tasks outside the sandbox.
 */
export function formatUlimitCommands(
  { heapBytes, limits, isDeleteOnly }: SandboxSpec,
  blockBytes: number,
  otherTaskCount = 0,
): string {
  const commands = ["ulimit -c 0", `ulimit -d ${Math.ceil(heapBytes / 1024)}`];
  if (limits) commands.push(`ulimit -f ${isDeleteOnly ? 0 : Math.floor(limits.file_bytes / blockBytes) + 1}`);
  // Before Linux 5.14, RLIMIT_NPROC counts the user's processes outside the sandbox too. It never applies to root.
  if (limits && isKernelAtLeast(5, 14)) {
    const taskCount = Math.ceil(limits.processes * 1.25) + 16 + otherTaskCount;
    // The option is -u in bash, and -p in dash.
    commands.push(`ulimit -u ${taskCount} || ulimit -p ${taskCount}`);
  }
  return `{ ${commands.join("; ")}; } 2>/dev/null;`;
}
