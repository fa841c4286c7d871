import { chmodSync, closeSync, constants, fstatSync, lstatSync, opendirSync, openSync, type Stats } from "node:fs";
import { getErrorCode } from "../../../system/errors.ts";
import { createTimeSlicer } from "./time-slicer.ts";

/** An empty file counts too, so that the limit also bounds the number of inodes. */
const MIN_ENTRY_BYTES = 1024;
const O_PATH = 0o10000000;
const MAX_DEPTH = 256;
const UNMEASURABLE_BYTES = 2 ** 53;

/**
 * Returns the space that the trees at `directories` occupy, and calls `onFile` for each regular file. A tree that
 * cannot be measured counts as `UNMEASURABLE_BYTES`.
 */
export async function measureDirectories(
  directories: readonly string[],
  onFile: (stats: Stats) => void,
): Promise<number> {
  const yieldIfDue = createTimeSlicer();
  const linkedInodes = new Set<string>();
  let totalBytes = 0;

  async function visitEntry(path: string | Buffer, depth: number): Promise<void> {
    try {
      const stats = lstatSync(path);
      if (stats.isFile()) onFile(stats);
      if (stats.isFile() && stats.nlink > 1) {
        if (linkedInodes.has(`${stats.dev}:${stats.ino}`)) return;
        linkedInodes.add(`${stats.dev}:${stats.ino}`);
      }
      totalBytes += Math.max(stats.blocks * 512, MIN_ENTRY_BYTES);
      if (stats.isDirectory()) await visitDirectory(path, depth);
    } catch (error) {
      // A running hook can delete or replace an entry. A directory of another user is not the hook's data.
      if (!/^(ENOENT|ENOTDIR|ELOOP|ESTALE|EPERM|EMFILE|ENFILE)$/.test(getErrorCode(error) ?? ""))
        totalBytes = UNMEASURABLE_BYTES;
    }
  }

  /** Resolves entries through a descriptor, so that a symlink swapped in by a hook is never followed. */
  async function visitDirectory(path: string | Buffer, depth: number): Promise<void> {
    if (depth > MAX_DEPTH) throw new RangeError(`Expected at most ${MAX_DEPTH} nested directories.`);
    using resources = new DisposableStack();
    const fd = resources.adopt(openSync(path, O_PATH | constants.O_DIRECTORY | constants.O_NOFOLLOW), closeSync);
    const directory = `/proc/self/fd/${fd}/`;
    const { mode } = fstatSync(fd);
    if ((mode & 0o500) !== 0o500 && process.getuid?.() !== 0) {
      chmodSync(directory.slice(0, -1), mode | 0o500);
      resources.defer(() => chmodSync(directory.slice(0, -1), mode));
    }
    // latin1 preserves a name that is not valid UTF-8.
    const entries = resources.use(opendirSync(directory, { encoding: "latin1" }));
    for (let entry = entries.readSync(); entry && totalBytes < UNMEASURABLE_BYTES; entry = entries.readSync()) {
      await visitEntry(Buffer.from(directory + entry.name, "latin1"), depth + 1);
      await yieldIfDue();
    }
  }

  for (const directory of directories) await visitEntry(directory, 0);
  return totalBytes;
}
