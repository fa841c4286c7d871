import type { Stats } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Observation } from "../observation.ts";
import { formatExcess, type LimitedStorage, type ResourceLimits } from "./limits.ts";
import { StorageMeter } from "./storage-meter.ts";

/** A back end's measurements of one sandbox. No method throws once the sandbox has ended. */
export interface SandboxMeter {
  countTasks(): number;
  /** Returns the bytes in the sandbox's own memory-backed file systems. Also works after the sandbox has ended. */
  measureMounts(): { sharedMemoryBytes: number; cacheBytes: number };
  /** Measures what processes hold outside any directory. Its cost grows with the number of processes. */
  scanProcesses(): Promise<{ sharedMemoryBytes: number; unlinkedBytes: number }>;
  /** Returns the bytes that the sandbox's processes have written to any descriptor. */
  countWrittenBytes(): number;
  /** Returns the current metadata of the files that `scanProcesses` found open for writing, and of `paths`. */
  statWrittenFiles(paths: readonly string[]): Stats[];
  kill(): void;
}

/** A run that is shorter than this is never polled. */
const MIN_INTERVAL_MS = 25;
/** A scan takes milliseconds, during which an observed run waits, so the first one comes later than most runs last. */
const FIRST_SCAN_MS = 200;
/** The interval grows to this with the age of the run, so that an idle server costs little. */
const IDLE_INTERVAL_MS = 250;
const MAX_INTERVAL_MS = 2000;
/** A run that wrote less than this is not taken for the cause of shared storage's growth. */
const MIN_WRITER_BYTES = 1024 * 1024;
/** Storage can grow without a write call, so any run is killed after this many increases above the limit. */
const MAX_GROWTH_COUNT = 8;
/** File timestamps come from a coarse clock. */
const TIMESTAMP_TOLERANCE_MS = 20;

/** Kills a running sandbox that exceeds one of its limits, and names that limit. */
export class Watchdog {
  readonly #meter: SandboxMeter;
  readonly #limits: ResourceLimits;
  readonly #storageMeters: StorageMeter[];
  /** The files that walks found. They may be another hook's, so they fail the run without killing it. */
  readonly #oversizedFiles: Stats[] = [];
  readonly #startTime = Date.now();
  readonly #startMark = performance.now();
  readonly #startTimer = setTimeout(() => this.#startPolling(), MIN_INTERVAL_MS).unref();
  #isStopped = false;
  #excess: string | undefined;

  constructor(meter: SandboxMeter, limits: ResourceLimits, storage: readonly LimitedStorage[]) {
    this.#meter = meter;
    this.#limits = limits;
    const recordFile = (stats: Stats): void => {
      if (stats.size > limits.file_bytes) this.#oversizedFiles.push(stats);
    };
    this.#storageMeters = storage.map((entry) => new StorageMeter(entry, limits, recordFile));
  }

  /** Call before the sandbox's remaining processes are killed. */
  checkTasks(): void {
    this.#checkLimit("processes", this.#meter.countTasks());
  }

  /** Resolves to the message for the first limit that the run exceeded, if any. Call once its command has ended. */
  async findExcess(observation: Observation | undefined): Promise<string | undefined> {
    const writtenPaths =
      observation?.paths.flatMap(({ operation, path }) => (operation === "write" ? [path] : [])) ?? [];
    this.#checkMounts(0);
    for (const stats of this.#meter.statWrittenFiles(writtenPaths)) this.#checkFile(stats);
    for (const meter of this.#storageMeters) {
      await meter.update();
      if (meter.isOverLimit) this.#excess ??= meter.formatExcess();
    }
    for (const stats of this.#oversizedFiles) this.#checkFile(stats);
    return this.#excess;
  }

  stop(): void {
    this.#isStopped = true;
    clearTimeout(this.#startTimer);
  }

  /** Each check has its own loop, so that a slow one does not delay the count of processes. */
  #startPolling(): void {
    this.#pollUntilStopped(() => this.checkTasks());
    this.#pollUntilStopped(async () => {
      const { sharedMemoryBytes, unlinkedBytes } = await this.#meter.scanProcesses();
      if (this.#isStopped) return;
      this.#checkMounts(sharedMemoryBytes);
      for (const stats of this.#meter.statWrittenFiles([])) this.#checkFile(stats);
      this.#checkLimit("tmp_bytes", unlinkedBytes);
    }, FIRST_SCAN_MS - MIN_INTERVAL_MS);
    for (const meter of this.#storageMeters) this.#pollUntilStopped(this.#createStorageCheck(meter));
  }

  async #pollUntilStopped(runCheck: () => unknown, delayMs = 0): Promise<void> {
    if (delayMs > 0) await sleep(delayMs, undefined, { ref: false });
    while (!this.#isStopped) {
      const checkMark = performance.now();
      await runCheck();
      if (this.#excess !== undefined && !this.#isStopped) return this.#meter.kill();
      const ageIntervalMs = Math.min((checkMark - this.#startMark) / 50, IDLE_INTERVAL_MS);
      const costIntervalMs = Math.min(4 * (performance.now() - checkMark), MAX_INTERVAL_MS);
      await sleep(Math.max(MIN_INTERVAL_MS, ageIntervalMs, costIntervalMs), undefined, { ref: false });
    }
  }

  /** Hooks share storage, and killing a guard for another hook's writes would lose its refusal. */
  #createStorageCheck(meter: StorageMeter): () => Promise<void> {
    const initialBytes = meter.usedBytes;
    let growthCount = 0;
    return async () => {
      const previousBytes = meter.usedBytes;
      await meter.update();
      if (this.#isStopped || !meter.isOverLimit || meter.usedBytes <= previousBytes) return;
      const writerBytes = Math.max(MIN_WRITER_BYTES, (meter.usedBytes - initialBytes) / 4);
      if (++growthCount >= MAX_GROWTH_COUNT || this.#meter.countWrittenBytes() >= writerBytes)
        this.#excess ??= meter.formatExcess();
    };
  }

  #checkMounts(heldBytes: number): void {
    const { sharedMemoryBytes, cacheBytes } = this.#meter.measureMounts();
    this.#checkLimit("shared_memory_bytes", sharedMemoryBytes + heldBytes);
    this.#checkLimit("cache_bytes", cacheBytes);
  }

  #checkFile({ size, mtimeMs }: Stats): void {
    if (mtimeMs >= this.#startTime - TIMESTAMP_TOLERANCE_MS) this.#checkLimit("file_bytes", size);
  }

  #checkLimit(setting: keyof ResourceLimits, value: number): void {
    if (value > this.#limits[setting]) this.#excess ??= formatExcess(this.#limits, setting);
  }
}
