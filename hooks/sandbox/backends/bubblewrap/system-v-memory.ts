import { readFileSync } from "node:fs";
import { execa } from "execa";
import { tryRead } from "../../resources/process-scan.ts";

const SETNS = process.arch === "arm64" ? 268 : 308;
/** Enters the IPC namespace of the pid in its argument, by way of the user namespace that owns it (NS_GET_USERNS). */
const LIST_SEGMENTS_SCRIPT = `open $ipc, "<", "/proc/$ARGV[0]/ns/ipc" or die; $owner = ioctl $ipc, 0xb701, 0 or die;
syscall(${SETNS}, $_, 0) == 0 or die for $owner + 0, fileno $ipc; open $list, "<", "/proc/sysvipc/shm" or die; print <$list>`;

/**
 * Measures a sandbox's System V segments, including those that no process has attached. Listing them takes a
 * subprocess, which runs only after the machine's shared memory has grown by a quarter of `limitBytes`.
 */
export class SystemVMemory {
  readonly #initPid: number;
  readonly #stepBytes: number;
  #baselineBytes = readMachineSharedMemory();
  #usedBytes = 0;

  constructor(initPid: number, limitBytes: number) {
    this.#initPid = initPid;
    this.#stepBytes = limitBytes / 4;
  }

  async measure(): Promise<number> {
    const machineBytes = readMachineSharedMemory();
    // Once the sandbox has large segments, their removal must be noticed too.
    const isCurrent = this.#usedBytes < this.#stepBytes && machineBytes - this.#baselineBytes < this.#stepBytes;
    this.#baselineBytes = isCurrent ? Math.min(this.#baselineBytes, machineBytes) : machineBytes;
    if (isCurrent) return this.#usedBytes;
    const options = { env: {}, extendEnv: false, reject: false, timeout: 10_000, lines: true } as const;
    const { stdout = [] } = await execa("/usr/bin/perl", ["-e", LIST_SEGMENTS_SCRIPT, String(this.#initPid)], options);
    // The last two columns are the resident and the swapped bytes.
    const sizes = stdout.slice(1).flatMap((line) => line.trim().split(/\s+/).slice(-2));
    this.#usedBytes = sizes.reduce((sum, size) => sum + Number(size), 0);
    return this.#usedBytes;
  }
}

function readMachineSharedMemory(): number {
  const text = tryRead(() => readFileSync("/proc/meminfo", "utf8")) ?? "";
  return Number(/^Shmem: +(\d+)/m.exec(text)?.[1] ?? 0) * 1024;
}
