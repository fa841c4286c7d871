import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { UserDirectories } from "../../agents/user-directories.ts";
import { skipCaching } from "../../system/dependencies.ts";
import { filterUnusedNames } from "../../system/paths-in-use.ts";
import { tryStat } from "../../system/stat.ts";
import { listDirectoryNames, pathExists } from "../../system/tracked-fs.ts";
import { getSnapshotDirectory } from "./snapshots.ts";

const INDEX_KEYS = ["snapshots", "modules", "files", "builds"] as const;

/**
 * What hookcell has learned about one version of a hook: the hashes of its `snapshots`, the standard `modules` and
 * pinned `files` that its runs loaded, and an identifier for each of the finished `builds`. No sandbox mounts it.
 */
export type CacheIndex = Record<(typeof INDEX_KEYS)[number], string[]>;

export function getCompileCacheDirectory(places: UserDirectories, name = ""): string {
  return join(places.state, "compiled", name);
}

/** Returns the subdirectory that sandboxes mount. */
export function getCompiledCodeDirectory(cacheDirectory: string): string {
  return join(cacheDirectory, "code");
}

/** Creates the cache of the snapshots `hashes`, unless it exists. Returns `false` if that fails, as on a full disk. */
export function ensureCompileCache(cacheDirectory: string, hashes: string[]): boolean {
  if (pathExists(getCompiledCodeDirectory(cacheDirectory))) return true;
  try {
    mkdirSync(getCompiledCodeDirectory(cacheDirectory), { recursive: true, mode: 0o700 });
    writeCacheIndex(cacheDirectory, { snapshots: hashes, modules: [], files: [], builds: [] });
    return true;
  } catch {
    skipCaching();
    return false;
  }
}

/** A missing or corrupt index is empty. */
export function readCacheIndex(cacheDirectory: string): CacheIndex {
  const index: CacheIndex = { snapshots: [], modules: [], files: [], builds: [] };
  try {
    const path = join(cacheDirectory, "index.json");
    // `tryStat` makes the file a dependency of a `TrackedCache`.
    if (!tryStat(path)) return index;
    const stored = JSON.parse(readFileSync(path, "utf8"));
    for (const key of INDEX_KEYS) index[key] = stored[key].filter((item: unknown) => typeof item === "string");
  } catch {
    // Later runs fill the index again.
  }
  return index;
}

export function writeCacheIndex(cacheDirectory: string, index: CacheIndex): void {
  const temporaryPath = join(cacheDirectory, `index.${process.pid}.tmp`);
  writeFileSync(temporaryPath, JSON.stringify(index));
  renameSync(temporaryPath, join(cacheDirectory, "index.json"));
}

/** Deletes each cache that lacks one of its snapshots, unless a running process uses it. */
export function deleteOrphanedCaches(places: UserDirectories): void {
  const root = getCompileCacheDirectory(places);
  const orphanedNames = (pathExists(root) ? listDirectoryNames(root) : []).filter((name) => {
    const { snapshots } = readCacheIndex(join(root, name));
    return snapshots.length === 0 || !snapshots.every((hash) => pathExists(getSnapshotDirectory(places, hash)));
  });
  for (const name of filterUnusedNames(orphanedNames)) {
    try {
      rmSync(join(root, name), { recursive: true, force: true });
    } catch {
      // The decision is already stored, and the next call retries.
    }
  }
}
