import {
  lstatSync,
  mkdirSync,
  mkdtempSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import type { UserDirectories } from "../../agents/user-directories.ts";
import { getErrorMessage, HookcellError } from "../../system/errors.ts";
import { resolveRealPath } from "../../system/paths.ts";
import { filterUnusedNames } from "../../system/paths-in-use.ts";
import { tryStat } from "../../system/stat.ts";
import { listDirectoryNames, pathExists } from "../../system/tracked-fs.ts";
import type { Pin } from "./code.ts";
import { readTree, type Tree } from "./tree.ts";

/** Returns the directory that stores the approved files with this `hash`. */
export function getSnapshotDirectory(places: UserDirectories, hash: string): string {
  return join(places.state, "code", hash);
}

/** Returns the path of the snapshot of the pinned directory or file. */
export function getSnapshotPath(places: UserDirectories, { hash, isFolder, path }: Pin): string {
  return isFolder ? getSnapshotDirectory(places, hash) : join(getSnapshotDirectory(places, hash), basename(path));
}

/**
 * Returns the path in `snapshotDirectory` at which to mount the unpinned file `name`, or `undefined` if that path
 * contains a symbolic link or is not a regular file. A mount point is an empty file with mode 0, so is never treated as
 * code.
 */
export function findMountPoint(snapshotDirectory: string, name: string): string | undefined {
  const path = join(resolveRealPath(snapshotDirectory), name);
  return resolveRealPath(path) === path && tryStat(path, statSync)?.isFile() !== false ? path : undefined;
}

export function isMountPoint(file: string): boolean {
  return (lstatSync(file).mode & 0o777) === 0;
}

/**
 * Copies each of `trees` into the state directory under its hash. The copied bytes are hashed again to detect
 * concurrent edits.
 */
export function storeSnapshots(places: UserDirectories, trees: ReadonlyMap<string, Tree>): void {
  for (const [hash, tree] of trees) {
    const directory = getSnapshotDirectory(places, hash);
    if (pathExists(directory)) {
      utimesSync(directory, new Date(), new Date());
      continue;
    }
    let temporaryDirectory: string | undefined;
    try {
      mkdirSync(dirname(directory), { recursive: true, mode: 0o700 });
      temporaryDirectory = mkdtempSync(`${directory}.tmp-`);
      if (copyTree(tree, temporaryDirectory) !== hash) throw new Error("the files changed during the copy");
      renameSync(temporaryDirectory, directory);
    } catch (cause) {
      if (temporaryDirectory) rmSync(temporaryDirectory, { recursive: true, force: true });
      if (pathExists(directory)) continue;
      throw new HookcellError(
        "copy-failed",
        `Cannot store a copy of the hook's code in ${dirname(directory)}: ${getErrorMessage(cause)}.`,
        "Nothing was approved. Fix the error, and try again.",
        { cause },
      );
    }
  }
}

/** Returns the entries of the snapshot directory. A complete snapshot's `name` is its hash. */
export function listSnapshots(places: UserDirectories): { name: string; modifiedAt: number }[] {
  const directory = join(places.state, "code");
  return (pathExists(directory) ? listDirectoryNames(directory) : []).map((name) => ({
    name,
    modifiedAt: statSync(join(directory, name), { throwIfNoEntry: false })?.mtimeMs ?? Date.now(),
  }));
}

/** Deletes the snapshots in `names`, except those that a running process uses. */
export function deleteSnapshots(places: UserDirectories, names: readonly string[]): void {
  const directory = join(places.state, "code");
  for (const name of filterUnusedNames(names)) {
    // Rename before deleting: a partially deleted snapshot would be treated as complete if the same code were approved
    // again.
    const pendingDeletePath = join(directory, `${name.split(".")[0]}.old-${crypto.randomUUID()}`);
    try {
      renameSync(join(directory, name), pendingDeletePath);
      rmSync(pendingDeletePath, { recursive: true, force: true });
    } catch {
      // Another process deleted the snapshot, or the disk is full. The decision is already stored, and the next call
      // retries.
    }
  }
}

function copyTree(tree: Tree, directory: string): string {
  // Use fsync, because a power failure could leave an empty guard, which allows every call. Skip fsync above 200
  // entries, which would take minutes.
  const flush = tree.entries.length <= 200;
  let lastCreatedDirectory = directory;
  return readTree(tree, (entry, bytes = Buffer.alloc(0)) => {
    const path = join(directory, entry.name);
    if (dirname(path) !== lastCreatedDirectory) mkdirSync(dirname(path), { recursive: true });
    lastCreatedDirectory = dirname(path);
    if ("link" in entry) symlinkSync(entry.link, path);
    else writeFileSync(path, bytes, { mode: entry.executable ? 0o755 : 0o644, flag: "wx", flush });
  }).hash;
}
