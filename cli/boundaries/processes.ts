import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { isWithin } from "../../system/paths.ts";

/**
 * Returns the PIDs of other processes whose working directory is within `directory`. Only a probe starts processes
 * there. Unlike the parent, group or session ID, the working directory still identifies a process after a double fork
 * and inside a sandbox.
 */
export function findProcessIds(directory: string): number[] {
  return readdirSync("/proc")
    .map(Number)
    .filter((pid) => {
      try {
        return pid !== process.pid && isWithin(readlinkSync(`/proc/${pid}/cwd`), directory);
      } catch {
        return false;
      }
    });
}

/** Returns the PIDs of the processes that this process's main thread has started. */
export function listChildPids(): number[] {
  return (readFileSync(`/proc/self/task/${process.pid}/children`, "latin1").match(/\d+/g) ?? []).map(Number);
}

/** Counts the processes in `directory`, after waiting up to 2 s for killed processes to exit. */
export async function countRemainingProcesses(directory: string): Promise<number> {
  await waitUntil(() => findProcessIds(directory).length === 0, 2000);
  return findProcessIds(directory).length;
}

export async function killProcesses(directory: string): Promise<void> {
  await waitUntil(() => {
    const remainingPids = findProcessIds(directory);
    for (const pid of remainingPids) {
      try {
        process.kill(pid, "SIGKILL");
      } catch {
        // The process exited after `findProcessIds` listed it.
      }
    }
    return remainingPids.length === 0;
  });
}

/** Polls `condition` every 10 ms. Returns `false` if `timeoutMs` elapses before `condition` returns a truthy value. */
export async function waitUntil(condition: () => unknown, timeoutMs = 15_000): Promise<boolean> {
  for (const deadline = performance.now() + timeoutMs; !condition(); await sleep(10)) {
    if (performance.now() > deadline) return false;
  }
  return true;
}
