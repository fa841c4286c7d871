import { lstatSync, readFileSync, type Stats, statSync } from "node:fs";
import { findCoveringRule, isWritable } from "../access.ts";
import type { SandboxSpec } from "../spec.ts";
import { scanProcesses, tryRead } from "./process-scan.ts";
import type { SandboxMeter } from "./watchdog.ts";

/** Bounds the number of written files that a long run keeps track of. */
const MAX_WRITTEN_PATHS = 256;

/** The measurements that /proc gives for any back end. */
export abstract class ProcessMeter implements SandboxMeter {
  readonly kill: () => void;
  protected readonly spec: SandboxSpec;
  protected isClosed = false;
  readonly #writtenPaths = new Set<string>();
  /** The counters of a fork server include its earlier runs. */
  readonly #initialWrittenBytes: number;

  /** `initPid` is the sandbox's first process, which is not the command's. */
  constructor(spec: SandboxSpec, initPid: number, kill: () => void) {
    this.kill = kill;
    this.spec = spec;
    this.#initialWrittenBytes = readWrittenBytes(`/proc/${initPid}`);
  }

  abstract measureMounts(): { sharedMemoryBytes: number; cacheBytes: number };

  /** Returns the /proc directory of each of the sandbox's processes, the first one included. */
  protected abstract listProcessDirectories(): string[];

  /** Excludes the first process. A `task` directory has two links, and one more for each thread. */
  countTasks(): number {
    const countThreads = (directory: string): number => tryRead(() => statSync(`${directory}/task`).nlink - 2) ?? 0;
    return this.listProcessDirectories().reduce((count, directory) => count + countThreads(directory), -1);
  }

  async scanProcesses(): Promise<{ sharedMemoryBytes: number; unlinkedBytes: number }> {
    const { writtenPaths, ...sizes } = await scanProcesses(this.listProcessDirectories(), () => this.isClosed);
    for (const path of writtenPaths) this.#writtenPaths.add(path);
    for (const path of this.#writtenPaths)
      if (this.#writtenPaths.size > MAX_WRITTEN_PATHS) this.#writtenPaths.delete(path);
    return sizes;
  }

  /** A process's counters include those of the children that it has reaped. */
  countWrittenBytes(): number {
    return this.listProcessDirectories().reduce(
      (sum, path) => sum + readWrittenBytes(path),
      -this.#initialWrittenBytes,
    );
  }

  statWrittenFiles(paths: readonly string[]): Stats[] {
    return [...this.#writtenPaths, ...paths.slice(-MAX_WRITTEN_PATHS)].flatMap((path) => {
      const rule = findCoveringRule(path, this.spec.access);
      if (!rule || !isWritable(rule)) return [];
      return tryRead(() => lstatSync((rule.source ?? rule.path) + path.slice(rule.path.length))) ?? [];
    });
  }

  close(): void {
    this.isClosed = true;
  }
}

function readWrittenBytes(processDirectory: string): number {
  const text = tryRead(() => readFileSync(`${processDirectory}/io`, "utf8")) ?? "";
  return (text.match(/(?<=^(wchar|write_bytes): )\d+/gm) ?? []).reduce((sum, count) => sum + Number(count), 0);
}
