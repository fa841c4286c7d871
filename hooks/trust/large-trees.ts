import { PathIndex } from "../../system/path-index.ts";
import { scanTree, type Tree, type TreeRules } from "./tree.ts";

/** A larger tree has an inotify watch for each directory, instead of one for each file. */
export const LARGE_TREE_ENTRY_COUNT = 200;
/** Each tree has an inotify instance, of which a user may have only 128. */
const MAX_TREE_COUNT = 16;
/** A directory's watch misses a write through a hard link in another directory. */
const MAX_SCAN_AGE_MS = 10 * 60_000;

export interface TreeScan {
  tree: Tree | undefined;
  /** The `Date.now()` at the start of the scan. */
  scannedAt: number;
}

interface WatchedScan extends TreeScan {
  /** Absent until the second scan, so that a process that handles one event adds no watch. */
  index: PathIndex | undefined;
  /** The version of `index` before the scan. */
  version: number | undefined;
  evictionTimer: NodeJS.Timeout;
}

/** Least recently used first. */
const scans = new Map<string, WatchedScan>();

/** Whether `scan` started after `approvedAt`, and less than `maxAgeMs` ago. */
export function isRecentScan(
  { scannedAt }: Pick<TreeScan, "scannedAt">,
  approvedAt: number,
  maxAgeMs: number,
): boolean {
  return scannedAt > approvedAt && Math.abs(Date.now() - scannedAt) < maxAgeMs;
}

/**
 * Like `scanTree`, but reuses the last scan of a large tree, by any session, if it started after `approvedAt` and inotify
 * has reported no change since. `key` must identify `directory` and `rules`.
 */
export function scanChangedTree(key: string, directory: string, rules: TreeRules, approvedAt: number): TreeScan {
  const previous = scans.get(key);
  if (previous) previous.index ??= openIndex(directory, rules);
  const index = previous?.index;
  index?.refreshSync();
  const isUnchanged =
    previous?.tree?.settled &&
    index?.isFullyWatched &&
    index.version === previous.version &&
    isRecentScan(previous, approvedAt, MAX_SCAN_AGE_MS);
  const scannedAt = isUnchanged ? previous.scannedAt : Date.now();
  const tree = isUnchanged ? previous.tree : scanTree(directory, rules);

  if (tree && tree.entries.length > LARGE_TREE_ENTRY_COUNT && !tree.hasExternalLink) {
    const evictionTimer = previous?.evictionTimer.refresh() ?? setTimeout(evictScan, MAX_SCAN_AGE_MS, key).unref();
    scans.delete(key);
    scans.set(key, { tree, scannedAt, index, version: index?.version, evictionTimer });
    for (const oldestKey of [...scans.keys()].slice(0, -MAX_TREE_COUNT)) evictScan(oldestKey);
  } else evictScan(key);
  return { tree, scannedAt };
}

function evictScan(key: string): void {
  const scan = scans.get(key);
  clearTimeout(scan?.evictionTimer);
  scan?.index?.close();
  scans.delete(key);
}

function openIndex(directory: string, { isExcluded }: TreeRules): PathIndex {
  const isIncluded = (path: string): boolean => !path.endsWith("/.git") && !isExcluded(path);
  const index = new PathIndex(directory, {
    isMatch: (parent, name) => isIncluded(`${parent}/${name}`),
    shouldDescend: isIncluded,
  });
  index.shouldWatch = true;
  // The first refresh may leave watches for the second to add.
  index.refreshSync();
  return index;
}
