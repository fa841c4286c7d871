import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { getErrorCode } from "../../../../system/errors.ts";
import { isKernelAtLeast } from "../../../../system/kernel.ts";

/**
 * A range of pids in which no other running sandbox starts. Sandboxes share /tmp, and scripts name files after `$$`.
 */
export interface PidRange {
  /** The id that precedes the range. */
  lastPid: number;
  /** Whether `pid` is in the first half of the range. A sandbox that has passed it serves no further run. */
  hasRoomAfter(pid: number): boolean;
  release(): void;
}

/** Each skipped id costs a fork, so these ranges are small, and the lowest free one is taken. */
const FORKED_RANGE_SIZE = 8;
const FORKED_RANGE_COUNT = 256;
/** Reserves pids for the threads of the Node process that sends the proxy's listening socket. */
const FORKED_PID_OFFSET = 16;
const FORKED_PID_LIMIT = FORKED_PID_OFFSET + FORKED_RANGE_SIZE * FORKED_RANGE_COUNT;
const PID_MAX_LIMIT = 4 * 1024 * 1024;

let layout: { size: number; count: number } | undefined;

/**
 * Reserves a pid range for one sandbox. With `byForking`, the sandbox cannot write `ns_last_pid` and forks until it
 * reaches the range. Otherwise the search starts at a random index, so that a run is also unlikely to reuse an earlier
 * run's pids.
 */
export async function reservePidRange(byForking: boolean): Promise<PidRange> {
  layout ??= computeLayout();
  const { size, count } = byForking ? { size: FORKED_RANGE_SIZE, count: FORKED_RANGE_COUNT } : layout;
  const offset = byForking ? FORKED_PID_OFFSET : FORKED_PID_LIMIT;
  const randomIndex = Math.floor(Math.random() * count);
  for (let attempt = 0; attempt < count; attempt++) {
    const lastPid = offset + size * (((byForking ? 0 : randomIndex) + attempt) % count);
    // An abstract socket is an inter-process lock that needs no disk space, and that the kernel releases after a crash.
    const lock = createServer((socket) => socket.destroy()).unref();
    try {
      await once(lock.listen({ path: `\0hookcell-pids-${lastPid}`, exclusive: true }), "listening");
      return createRange(lastPid, size, () => void lock.close());
    } catch (error) {
      if (getErrorCode(error) !== "EADDRINUSE") break;
    }
  }
  // Unix sockets are denied, or every range is taken. A collision is then unlikely instead of impossible.
  return createRange(offset + size * randomIndex, size, () => {});
}

function createRange(lastPid: number, size: number, release: () => void): PidRange {
  return { lastPid, hasRoomAfter: (pid) => pid > lastPid && pid <= lastPid + size / 2, release };
}

/** Returns shell code that forks until `lastPid` is allocated. The command must then run in a new process. */
export function skipPidsByForking(lastPid: number): string {
  return `until : & [ $! -ge ${lastPid} ]; do wait; done; wait;`;
}

function computeLayout(): { size: number; count: number } {
  const availablePidCount = readPidMax() - FORKED_PID_LIMIT;
  const size = Math.max(64, Math.floor(availablePidCount / 4096));
  return { size, count: Math.max(1, Math.floor(availablePidCount / size) - 1) };
}

/** Since Linux 6.14, `pid_max` in a new PID namespace is `PID_MAX_LIMIT`, regardless of the host's value. */
function readPidMax(): number {
  if (isKernelAtLeast(6, 14)) return PID_MAX_LIMIT;
  try {
    return Number(readFileSync("/proc/sys/kernel/pid_max", "utf8"));
  } catch {
    return 32_768;
  }
}
