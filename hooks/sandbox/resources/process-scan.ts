import { lstatSync, readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { createTimeSlicer } from "./time-slicer.ts";

export interface ProcessScan {
  /** The size of memfd files and of shared anonymous mappings, each counted once. */
  sharedMemoryBytes: number;
  /** The size of the files on disk that were deleted while open for writing. */
  unlinkedBytes: number;
  /** The paths, in the sandbox, of the other files that are open for writing. */
  writtenPaths: Set<string>;
}

const SHARED_MAPPING = /^(\w+)-(\w+) ...s (\w+) \S+ (\d+) +(?:\/dev\/zero|\/memfd:|\[anon_shmem:)/gm;

/** Inspects the descriptors and mappings of the processes in `directories` (under /proc), until `isClosed`. */
export async function scanProcesses(directories: readonly string[], isClosed: () => boolean): Promise<ProcessScan> {
  const yieldIfDue = createTimeSlicer();
  const sharedSizes = new Map<number, number>();
  const mappedSizes = new Map<number, number>();
  const unlinkedSizes = new Map<number, number>();
  const writtenPaths = new Set<string>();

  function inspectDescriptor(link: string): void {
    const path = readlinkSync(link);
    if (!path.startsWith("/") || path.startsWith("/dev/")) return;
    const isMemfd = path.startsWith("/memfd:");
    // The link's permission bits are the descriptor's access mode.
    if (!isMemfd && (lstatSync(link).mode & 0o200) === 0) return;
    const { ino, blocks, nlink } = statSync(link);
    if (isMemfd) sharedSizes.set(ino, blocks * 512);
    else if (nlink === 0) unlinkedSizes.set(ino, blocks * 512);
    else writtenPaths.add(path);
  }

  for (const directory of directories) {
    for (const name of tryRead(() => readdirSync(`${directory}/fd`)) ?? []) {
      await yieldIfDue();
      if (isClosed()) break;
      tryRead(() => inspectDescriptor(`${directory}/fd/${name}`));
    }
    if (isClosed()) break;
    const maps = tryRead(() => readFileSync(`${directory}/maps`, "latin1")) ?? "";
    for (const [, start, end, offset, inode] of maps.matchAll(SHARED_MAPPING)) {
      const extentBytes = Number(`0x${end}`) - Number(`0x${start}`) + Number(`0x${offset}`);
      mappedSizes.set(Number(inode), Math.max(extentBytes, mappedSizes.get(Number(inode)) ?? 0));
    }
  }
  const sumSizes = (sizes: Map<number, number>): number => sizes.values().reduce((sum, size) => sum + size, 0);
  return {
    // An open memfd counts by its allocated pages, because runtimes map far more of one than they use.
    sharedMemoryBytes: sumSizes(new Map([...mappedSizes, ...sharedSizes])),
    unlinkedBytes: sumSizes(unlinkedSizes),
    writtenPaths,
  };
}

/** Returns `undefined` if `read` throws, as it does for a process that has exited. */
export function tryRead<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
