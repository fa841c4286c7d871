// Measures every process in the worker's PID namespace, except the worker.
import { dlopen } from "node:ffi";
import { readdirSync, readFileSync, readSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const PERF_EVENT_OPEN = process.arch === "arm64" ? 241n : 298n;
const POLL_INTERVAL_MS = 15;
const IDLE_POLL_COUNT = 2;
const IDLE_TIMEOUT_MS = 60_000;

/**
 * Returns a function that reads the CPU milliseconds of all descendants, or `undefined` if the kernel refuses. `/proc`
 * would omit the processes that die with a sandbox, because no parent waits for them.
 */
export function openCpuCounter(): (() => number) | undefined {
  const attributes = Buffer.alloc(64);
  attributes.writeUInt32LE(1, 0); // PERF_TYPE_SOFTWARE
  attributes.writeUInt32LE(attributes.length, 4);
  attributes.writeUInt32LE(1, 8); // PERF_COUNT_SW_TASK_CLOCK
  // inherit, and exclude_kernel, which an ordinary user needs and which does not affect this clock.
  attributes.writeUInt32LE(0b100010, 40);
  const { functions } = dlopen("libc.so.6", {
    syscall: { arguments: ["i64", "buffer", "i64", "i64", "i64", "i64"], return: "i64" },
  });
  const fd = Number(functions.syscall(PERF_EVENT_OPEN, attributes, 0n, -1n, -1n, 8n)); // PERF_FLAG_FD_CLOEXEC
  if (fd < 0) return undefined;
  const count = Buffer.alloc(8);
  return () => {
    const { user, system } = process.threadCpuUsage();
    readSync(fd, count);
    return Number(count.readBigUInt64LE()) / 1e6 - (user + system) / 1e3;
  };
}

/** Resolves once no process is runnable, so that background work is charged to its event and slows no other. */
export async function waitUntilIdle(): Promise<void> {
  const deadline = performance.now() + IDLE_TIMEOUT_MS;
  for (let idleCount = 0; idleCount < IDLE_POLL_COUNT;) {
    if (performance.now() > deadline) throw new Error(`Processes are still running after ${IDLE_TIMEOUT_MS} ms.`);
    await sleep(POLL_INTERVAL_MS);
    idleCount = readProcessFiles("stat").some((stat) => /\) [RD] /.test(stat)) ? 0 : idleCount + 1;
  }
}

export function measurePssMb(): number {
  const sizes = readProcessFiles("smaps_rollup").map((text) => Number(/^Pss:\s+(\d+)/m.exec(text)?.[1] ?? 0));
  return sizes.reduce((sum, size) => sum + size, 0) / 1024;
}

function readProcessFiles(name: string): string[] {
  const pids = readdirSync("/proc").filter((entry) => Number(entry) > 1 && Number(entry) !== process.pid);
  return pids.flatMap((pid) => {
    try {
      return readFileSync(`/proc/${pid}/${name}`, "utf8");
    } catch {
      return []; // The process has exited.
    }
  });
}
