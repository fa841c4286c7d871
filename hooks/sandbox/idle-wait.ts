import { readFileSync, readlinkSync } from "node:fs";
import { basename } from "node:path";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import { tryRead } from "./resources/process-scan.ts";

/** Bounds the wait for a program that is busy with other work. */
const BUSY_TIMEOUT_MS = 50;
/** Bounds the wait for a shell that has yet to send its request, which is slow only under load. */
const SHELL_TIMEOUT_MS = 2000;
const SHELL_OR_WRAPPER = /^((ba|da|z)?sh|busybox|env|nohup|setsid|timeout)$/;

/**
 * Resolves once each process in `listDirectories` (under /proc) has exited or is blocked, so that `notify-send … &` has
 * sent its request. Does not yield if there is no process. `timeoutMs`, if given, bounds the wait for every program.
 */
export async function waitUntilIdle(listDirectories: () => string[], timeoutMs?: number): Promise<void> {
  const startTime = performance.now();
  // A process that waits for the observer is blocked too, but its count of context switches differs in the next scan.
  // Under load, Node can run the next timer before it has polled the observer's listener.
  for (let previousScan = ""; ; await sleep(1).then(() => setImmediate())) {
    const elapsedMs = performance.now() - startTime;
    const directories = listDirectories().filter(
      (path) => elapsedMs < (timeoutMs ?? BUSY_TIMEOUT_MS) || isShellOrWrapper(path),
    );
    const scan = directories.map(readSchedulingState).join("\n");
    // The script that replaces tmux sleeps until it has its reply.
    const isBusy = scan !== previousScan || /^(State:\t[RD]|Name:\ttmux$)/m.test(scan);
    const isWaiting = timeoutMs === undefined && directories.some(isInSupervisedCall);
    if (directories.length === 0 || !(isBusy || isWaiting) || elapsedMs > (timeoutMs ?? SHELL_TIMEOUT_MS)) return;
    previousScan = scan;
  }
}

/** Under load, the write broker can take longer to respond than the interval between two scans. */
function isInSupervisedCall(directory: string): boolean {
  return tryRead(() => readFileSync(`${directory}/wchan`, "latin1").includes("seccomp")) ?? false;
}

function isShellOrWrapper(directory: string): boolean {
  try {
    return SHELL_OR_WRAPPER.test(basename(readlinkSync(`${directory}/exe`)));
  } catch {
    return false;
  }
}

function readSchedulingState(directory: string): string {
  try {
    const status = readFileSync(`${directory}/status`, "utf8");
    return status.match(/^(Name|State|Pid|\w+_ctxt_switches):.*/gm)?.join("\n") ?? "";
  } catch {
    return `${directory} has exited`;
  }
}
