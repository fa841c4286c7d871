import { lstatSync, type Stats, statSync } from "node:fs";
import { dirname } from "node:path";
import { type ReadKind, trackRead } from "./dependencies.ts";
import { encodePath } from "./path-encoding.ts";

/** One tick of the file system's clock, within which a second change may keep a file's ctime. */
const CLOCK_TICK_MS = 15;

/** Like `lstat`, but returns `undefined` if `path` is missing or inaccessible. */
export function tryStat(path: string, stat: typeof lstatSync = lstatSync): Stats | undefined {
  return trackRead(stat === lstatSync ? LSTAT : STAT, path);
}

/** Like `tryStat`, but a `TrackedCache` keeps its result when only the content of the file changes. */
export function getFileType(path: string): "file" | "directory" | "symlink" | "other" | undefined {
  return trackRead(FILE_TYPE, path);
}

/** Returns the inode number of `path`, through symlinks. A `TrackedCache` keeps it when only the content changes. */
export function getInode(path: string): number | undefined {
  return trackRead(INODE, path);
}

/** Returns the nearest proper ancestor of the absolute `path` that exists. */
export function findExistingAncestor(path: string): string {
  const parent = dirname(path);
  return getFileType(parent) ? parent : findExistingAncestor(parent);
}

export function isRecentlyChanged({ ctimeMs }: Stats): boolean {
  return Math.abs(Date.now() - ctimeMs) < CLOCK_TICK_MS;
}

/** The dependency covers a file's content. It does not cover a directory's listing, size or times. */
function defineStatKind(name: string, stat: typeof lstatSync): ReadKind<Stats | undefined> {
  return {
    name,
    read(path) {
      try {
        return stat(encodePath(path), { throwIfNoEntry: false });
      } catch {
        return undefined;
      }
    },
    summarize(stats) {
      if (!stats) return undefined;
      const identity = `${stats.dev} ${stats.ino} ${stats.mode} ${stats.uid}`;
      if (stats.isDirectory()) return identity;
      return isRecentlyChanged(stats) ? Number.NaN : `${identity} ${stats.size} ${stats.ctimeMs}`;
    },
    includesContent: (stats) => stats?.isDirectory() === false,
  };
}

const LSTAT = defineStatKind("lstat", lstatSync);
const STAT = defineStatKind("stat", statSync);

const INODE: ReadKind<number | undefined> = {
  name: "inode",
  read: (path) => STAT.read(path)?.ino,
  summarize: (inode) => inode,
  includesContent: () => false,
};

const FILE_TYPE: ReadKind<ReturnType<typeof getFileType>> = {
  name: "type",
  read(path) {
    const stats = LSTAT.read(path);
    if (stats?.isSymbolicLink()) return "symlink";
    return stats && (stats.isFile() ? "file" : stats.isDirectory() ? "directory" : "other");
  },
  summarize: (type) => type,
  includesContent: () => false,
};
