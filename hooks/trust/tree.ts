import { lstatSync, readFileSync, readlinkSync, type Stats, statSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { sha256 } from "../../system/hash.ts";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import { isRecentlyChanged, tryStat } from "../../system/stat.ts";
import { listDirectoryNames } from "../../system/tracked-fs.ts";

/** A regular file to read from `path`, or a symbolic link to preserve. */
export type TreeEntry = { name: string } & ({ path: string; executable: boolean } | { link: string });

/** The files of a pinned directory, or one pinned file. */
export interface Tree {
  entries: TreeEntry[];
  /** A hash of the entries' file stats, used to detect changes without reading contents. */
  stamp: string;
  /**
   * `false` if a file changed in the last 15 ms (one file system clock tick), so that a further change might not alter
   * `stamp`.
   */
  settled: boolean;
  /** Whether a symbolic link points outside the tree, so that a change there can alter a later scan. */
  hasExternalLink: boolean;
}

export interface TreeRules {
  maxFiles: number;
  maxBytes: number;
  /** Tests whether `path` is excluded from the pin and the snapshot. */
  isExcluded(path: string): boolean;
  /** Tests whether a symbolic link to `target`, which is outside the tree, is replaced by the contents of `target`. */
  shouldFollowLink(target: string): boolean;
}

/**
 * Scans `names` in `directory` (default: all entries). Returns `undefined` if the tree exceeds `rules.maxFiles` or
 * `rules.maxBytes`.
 */
export function scanTree(directory: string, rules: TreeRules, names?: readonly string[]): Tree | undefined {
  const entries: TreeEntry[] = [];
  const stamps: string[] = [];
  /** The directories being listed, each with its name in the tree. */
  const ancestors = new Map<string, string>();
  let byteCount = 0;
  let entryCount = 0;
  let settled = true;
  let hasExternalLink = false;

  function addEntry(path: string, name: string, stats: Stats): boolean {
    if (++entryCount > rules.maxFiles) return false;
    if (stats.isDirectory()) {
      const ancestorName = ancestors.get(path);
      if (ancestorName === undefined) return walkDirectory(path, `${name}/`);
      // A cycle of links stays a cycle in the copy.
      addLink(name, relative(dirname(resolve(directory, name)), resolve(directory, ancestorName)) || ".");
    } else if (stats.isFile()) {
      entries.push({ name, path, executable: (stats.mode & 0o111) !== 0 });
      stamps.push(`${name} ${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`);
      byteCount += stats.size;
      settled &&= !isRecentlyChanged(stats);
    } else if (stats.isSymbolicLink()) {
      const target = resolveRealPath(path);
      const isInsideTree = isWithin(target, directory);
      hasExternalLink ||= !isInsideTree || !isWithin(resolve(dirname(path), readlinkSync(path)), directory);
      const targetStats =
        !isInsideTree &&
        rules.shouldFollowLink(target) &&
        !rules.isExcluded(target) &&
        !isWithin(directory, target) &&
        tryStat(target, statSync);
      if (targetStats) return addEntry(target, name, targetStats);
      const link =
        isInsideTree && target !== path
          ? relative(dirname(resolve(directory, name)), target) || "."
          : readlinkSync(path);
      addLink(name, link);
    }
    return byteCount <= rules.maxBytes;
  }

  function addLink(name: string, link: string): void {
    entries.push({ name, link });
    stamps.push(`${name} -> ${link}`);
  }

  function walkDirectory(currentDirectory: string, prefix: string, selectedNames?: readonly string[]): boolean {
    ancestors.set(currentDirectory, prefix);
    const isWithinLimits = (selectedNames ?? listDirectoryNames(currentDirectory).sort()).every((name) => {
      const path = join(currentDirectory, name);
      if (name === ".git" || rules.isExcluded(path)) return true;
      // `lstatSync` throws for an inaccessible entry, which must not be omitted from the tree.
      const stats = tryStat(path) ?? lstatSync(path, { throwIfNoEntry: false });
      return !stats || addEntry(path, prefix + name, stats);
    });
    ancestors.delete(currentDirectory);
    return isWithinLimits;
  }

  if (!walkDirectory(directory, "", names)) return undefined;
  return { entries, stamp: sha256(stamps.join("\0")), settled, hasExternalLink };
}

export interface TreeContents {
  hash: string;
  /** The identifiers in the files that may be environment variable names. */
  names: string[];
}

/** Reads and hashes each file once. `onEntry` receives the same bytes that are hashed. */
export function readTree({ entries }: Tree, onEntry?: (entry: TreeEntry, bytes?: Buffer) => void): TreeContents {
  const names = new Set<string>();
  const lines = entries.map((entry) => {
    if ("link" in entry) {
      onEntry?.(entry);
      return [entry.name, "link", entry.link];
    }
    const bytes = readFileSync(entry.path);
    onEntry?.(entry, bytes);
    if (isCode(entry.name, bytes)) for (const name of findVariableNames(bytes.toString("latin1"))) names.add(name);
    return [entry.name, entry.executable ? "program" : "file", sha256(bytes)];
  });
  return { hash: sha256(JSON.stringify(lines)), names: [...names].sort() };
}

/** Tests whether the file is source code: text under 4 MiB that is neither documentation nor a dependency. */
function isCode(name: string, bytes: Uint8Array): boolean {
  return (
    bytes.length < 4 * 1024 * 1024 &&
    !/\.(mdx?|rst|txt|map|lock|svg|html)$|(^|\/)node_modules\//.test(name) &&
    !bytes.includes(0)
  );
}

export function findVariableNames(code: string): string[] {
  const variablePattern =
    /(?:\$\{?|\benv(?:iron)?(?:\.get\(|\.|\[|\()["']?|[gG]etenv\(["'])([A-Za-z_]\w{0,80})|(?:["'{]|[{,]\s{1,9})([A-Z][A-Z0-9_]{1,80})(?=["',:}]|\s{1,9}[=}])/g;
  return Array.from(code.matchAll(variablePattern), ([, accessedName, quotedName]) => accessedName ?? quotedName ?? "");
}
