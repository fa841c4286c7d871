import { close, openSync } from "node:fs";
import { tryRead } from "../../resources/process-scan.ts";
import { readFileSystemUsage } from "../../resources/storage-meter.ts";
import type { SandboxSpec } from "../../spec.ts";
import { listCacheFileSystems } from "./cache-mounts.ts";
import { getLimitations } from "./limitations.ts";

/** A host path of one of the sandbox's file systems, and its usage before the first run. */
interface OpenMount {
  path: string;
  initialBytes: number;
}

/** The file systems that exist only in one sandbox. Open descriptors keep them measurable after it has ended. */
export class SandboxFileSystems {
  /** A host path of the sandbox's /proc, unless that is empty. */
  readonly procDirectory: string | undefined;
  readonly #fds: number[] = [];
  readonly #sharedMemoryMounts: OpenMount[];
  readonly #cacheMounts: OpenMount[];

  /** Construct at the first start barrier. */
  constructor(initPid: number, { access }: SandboxSpec) {
    const openMount = (sandboxPath: string): OpenMount[] => {
      const fd = tryRead(() => openSync(`/proc/${initPid}/root${sandboxPath}`, "r"));
      if (fd === undefined) return [];
      this.#fds.push(fd);
      const path = `/proc/self/fd/${fd}`;
      return [{ path, initialBytes: readFileSystemUsage(path) }];
    };
    this.procDirectory = getLimitations().has("proc") ? undefined : openMount("/proc")[0]?.path;
    this.#sharedMemoryMounts = openMount("/dev/shm");
    this.#cacheMounts = listCacheFileSystems(access).flatMap(openMount);
  }

  measureGrowth(): { sharedMemoryBytes: number; cacheBytes: number } {
    const sumGrowth = (mounts: readonly OpenMount[]): number =>
      mounts.reduce((sum, { path, initialBytes }) => sum + readFileSystemUsage(path) - initialBytes, 0);
    return { sharedMemoryBytes: sumGrowth(this.#sharedMemoryMounts), cacheBytes: sumGrowth(this.#cacheMounts) };
  }

  /** Closing the last reference to a tmpfs frees its pages, so that happens in the thread pool, after the verdict. */
  close(): void {
    for (const fd of this.#fds.splice(0)) setImmediate(close, fd, () => {});
  }
}
