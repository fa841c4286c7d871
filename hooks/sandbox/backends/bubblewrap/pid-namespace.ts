import { closeSync, existsSync, openSync, readdirSync } from "node:fs";
import { constants } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { defineNativeFunctions, getErrno } from "../../../../system/ffi.ts";
import { readProcessStat } from "../../../../system/process-stat.ts";
import { EXIT_TIMEOUT_MS } from "../../backend.ts";
import { tryRead } from "../../resources/process-scan.ts";
import { getSyscallNumber } from "../../seccomp/syscalls.ts";

const BACKGROUND_POLL_MS = 1000;

const getNative = defineNativeFunctions({ syscall: { arguments: ["i32", "i32", "i32", "u64", "u32"], return: "i32" } });

/** Monitors a sandbox's processes from the host. Must be constructed while the sandbox blocks on the start barrier. */
export class PidNamespace {
  readonly #initPid: number;
  readonly #groupId: number;
  /** A descriptor for the sandbox's /proc, which stays valid during sandbox teardown. */
  #procFd: number | undefined;
  /** The processes that existed before the command ran, by their ids in the sandbox. */
  #initialPids: readonly string[] = [];

  /** `initPid` is the host pid of the sandbox's PID 1, and `groupId` is its process group id. */
  constructor(initPid: number, groupId: number) {
    this.#initPid = initPid;
    this.#groupId = groupId;
    try {
      this.#procFd = openSync(`/proc/${initPid}/root/proc`, "r");
      this.#initialPids = this.#listPids();
    } catch {
      // With `#initialPids` empty, `waitUntilStopped` waits for PID 1 to exit.
    }
  }

  /** The highest id, in the sandbox, of the processes that existed before the command ran. */
  get lastInitialPid(): number {
    return Math.max(...this.#initialPids.map(Number));
  }

  /**
   * Resolves once no process of the sandbox can run. Call after sending SIGKILL to the process group. `hasFinished`
   * means that the command has reported its exit code, so only its descendants are awaited.
   */
  async waitUntilStopped(hasFinished: boolean): Promise<void> {
    const isStopped = hasFinished && this.#hasOnlyInitialProcesses();
    this.close();
    const deadline = performance.now() + EXIT_TIMEOUT_MS;
    while (!isStopped && this.#isInitAlive() && performance.now() < deadline) await sleep(1);
  }

  /**
   * Sends SIGKILL to each process except PID 1, unless the command has started another that still exists. Returns
   * whether it did. If `listNewProcessDirectories` is empty afterwards, no process is left that can run or fork.
   */
  killInitialProcesses(): boolean {
    // A sandbox with an empty /proc shows no PID 1.
    if (!this.#initialPids.includes("1") || this.listNewProcessDirectories().length > 0) return false;
    return this.#initialPids.every((pid) => pid === "1" || killProcess(this.#getDirectory(pid)));
  }

  /** Returns the /proc directory of each process that the command started and that still exists. */
  listNewProcessDirectories(): string[] {
    try {
      return this.#listPids()
        .filter((pid) => !this.#initialPids.includes(pid))
        .map((pid) => this.#getDirectory(pid));
    } catch {
      return []; // The sandbox has already ended.
    }
  }

  /** Resolves once all background processes have exited. Does not keep Node's event loop alive. */
  async waitUntilEmpty(): Promise<void> {
    this.close();
    while (this.#isInitAlive()) await sleep(BACKGROUND_POLL_MS, undefined, { ref: false });
  }

  /** The kernel kills and reaps every other process in the namespace before PID 1 becomes a zombie. */
  #isInitAlive(): boolean {
    const stat = readProcessStat(`/proc/${this.#initPid}`);
    return stat?.groupId === this.#groupId && !/[ZX]/.test(stat.state);
  }

  /**
   * Whether only `#initialPids` remain. The run can then skip waiting for interpreter and mount teardown, which takes
   * milliseconds.
   */
  #hasOnlyInitialProcesses(): boolean {
    // A sandbox with an empty /proc shows no PID 1.
    if (!this.#initialPids.includes("1")) return false;
    try {
      // The killed group's leader is outside the namespace, so its group id reads as 0. The group's members can no
      // longer fork, so the result of `#listPids` is complete.
      const hasLeftGroup = (pid: string): boolean => (readProcessStat(this.#getDirectory(pid))?.groupId ?? 0) > 0;
      return !this.#initialPids.some(hasLeftGroup) && this.#listPids().every((pid) => this.#initialPids.includes(pid));
    } catch {
      return false;
    }
  }

  #getDirectory(pid: string): string {
    return `/proc/self/fd/${this.#procFd}/${pid}`;
  }

  #listPids(): string[] {
    return readdirSync(`/proc/self/fd/${this.#procFd}`).filter((name) => /^\d+$/.test(name));
  }

  close(): void {
    if (this.#procFd !== undefined) closeSync(this.#procFd);
    this.#procFd = undefined;
    this.#initialPids = [];
  }
}

/** Returns whether the process of the /proc directory `directory` has been sent SIGKILL, or has already exited. */
function killProcess(directory: string): boolean {
  const fd = tryRead(() => openSync(directory, "r"));
  if (fd === undefined) return !existsSync(directory);
  const result = getNative().syscall(getSyscallNumber("pidfd_send_signal"), fd, constants.signals.SIGKILL, 0n, 0);
  const isKilled = result === 0 || getErrno() === constants.errno.ESRCH;
  closeSync(fd);
  return isKilled;
}
