import { existsSync, readFileSync, renameSync, type Stats, statfsSync, writeFileSync } from "node:fs";
import { measureDirectories } from "./directory-usage.ts";
import { formatExcess, type LimitedStorage, type ResourceLimits } from "./limits.ts";
import { tryRead } from "./process-scan.ts";

/**
 * Measures persistent storage during one run. The storage cannot have grown by more than its file system has, so it is
 * walked only once the file system's usage has changed by more than the space that remained at the last walk.
 */
export class StorageMeter {
  /** The size at the last walk, by any process. */
  usedBytes: number;
  readonly #storage: LimitedStorage;
  readonly #limits: ResourceLimits;
  readonly #onFile: (stats: Stats) => void;
  readonly #initialDiskBytes: number;
  #lastDiskBytes: number;
  /** The sum of the absolute changes in the file system's usage since the last walk. NaN if there has been none. */
  #changeBytes: number;
  #walk: Promise<void> | undefined;

  /** `onFile` is called for each file of a walk. */
  constructor(storage: LimitedStorage, limits: ResourceLimits, onFile: (stats: Stats) => void = () => {}) {
    this.#storage = storage;
    this.#limits = limits;
    this.#onFile = onFile;
    this.#initialDiskBytes = readDiskUsage(storage.directories);
    this.#lastDiskBytes = this.#initialDiskBytes;
    const { usedBytes, diskBytes } = readUsageRecord(storage);
    this.usedBytes = usedBytes;
    this.#changeBytes = Math.abs(this.#initialDiskBytes - diskBytes);
  }

  get isOverLimit(): boolean {
    return this.usedBytes > this.#limitBytes;
  }

  get #limitBytes(): number {
    return this.#limits[this.#storage.setting];
  }

  formatExcess(): string {
    return formatExcess(this.#limits, this.#storage.setting, this.#storage.directories);
  }

  /** Updates `usedBytes` if the storage, or a file in it, may be over its limit. */
  async update(): Promise<void> {
    while (this.#walk) await this.#walk;
    const diskBytes = readDiskUsage(this.#storage.directories);
    // A deletion elsewhere must not cancel out growth, so changes in both directions add up.
    this.#changeBytes += Math.abs(diskBytes - this.#lastDiskBytes);
    this.#lastDiskBytes = diskBytes;
    const isWithinLimits = this.#changeBytes <= Math.min(this.#limitBytes - this.usedBytes, this.#limits.file_bytes);
    if (!this.isOverLimit && (isWithinLimits || diskBytes === this.#initialDiskBytes)) return;
    this.#walk = this.measure();
    await this.#walk;
  }

  /** Walks the storage, and records the result for later runs. */
  async measure(): Promise<void> {
    const { directories, recordPath } = this.#storage;
    this.#lastDiskBytes = readDiskUsage(directories);
    this.#changeBytes = 0;
    this.usedBytes = await measureDirectories(directories, this.#onFile);
    this.#walk = undefined;
    try {
      const temporaryPath = `${recordPath}.${process.pid}`;
      writeFileSync(temporaryPath, `${this.usedBytes} ${this.#lastDiskBytes}`);
      renameSync(temporaryPath, recordPath);
    } catch {
      // On a full or read-only disk, the next run walks again.
    }
  }
}

/** Returns the result of the last walk. Without one, `diskBytes` is NaN, so the file system's first change causes a walk. */
export function readUsageRecord({ recordPath }: LimitedStorage): { usedBytes: number; diskBytes: number } {
  // `existsSync` is faster than catching ENOENT.
  const text = existsSync(recordPath) ? tryRead(() => readFileSync(recordPath, "utf8")) : undefined;
  const [usedBytes, diskBytes] = text?.split(" ") ?? [];
  return { usedBytes: Number(usedBytes) || 0, diskBytes: Number(diskBytes) };
}

/** Returns the bytes in use on the file system of `path`. An inode counts as 1 KiB, as it does in a walk. */
export function readFileSystemUsage(path: string): number {
  try {
    const { blocks, bfree, bsize, files, ffree } = statfsSync(path);
    return (blocks - bfree) * bsize + (files - ffree) * 1024;
  } catch {
    return 0;
  }
}

/** A file system counts once for each of its directories, which can only cause an earlier walk. */
function readDiskUsage(directories: readonly string[]): number {
  return directories.reduce((sum, directory) => sum + readFileSystemUsage(directory), 0);
}
