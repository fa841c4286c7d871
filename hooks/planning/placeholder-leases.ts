// A placeholder in a private directory is a real entry, which concurrent runs share. Each run records a lease on it in
// a directory that no sandbox mounts. The last lease to end removes the placeholder, and so does the next run after a crash.

import fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { skipCaching } from "../../system/dependencies.ts";
import { getErrorCode } from "../../system/errors.ts";
import { tryStat } from "../../system/stat.ts";
import { listDirectoryNames, pathExists } from "../../system/tracked-fs.ts";
import { type AccessRule, findCoveringRule } from "../sandbox/access.ts";
import type { PathEntry } from "./call-paths.ts";

/** Expires a lease whose pid has been reused. */
const MAX_LEASE_AGE_MS = 60 * 60_000;

interface Lease {
  file: string;
  /** `entry.path` is relative to the private directory. */
  entry: PathEntry;
}

/** Creates each of `entries` in `root`, unless a hook's own file is at its path. Parents must come first. */
export function leasePlaceholders(root: string, entries: readonly PathEntry[]): Disposable {
  const leasedPaths = new Set(readLeases(root).map(({ entry }) => entry.path));
  const files = new Set<string>();
  fs.mkdirSync(getLeaseDirectory(root), { recursive: true, mode: 0o700 });
  for (const entry of entries) {
    tryAtPath(root, entry.path, (path) => {
      const exists = tryStat(path) !== undefined;
      if (exists && !leasedPaths.has(entry.path)) return;
      const file = join(getLeaseDirectory(root), `${process.pid}-${Date.now()}-${crypto.randomUUID()}`);
      // Unlike a file, a symlink appears atomically with its content.
      fs.symlinkSync(JSON.stringify(entry), file);
      files.add(file);
      if (!exists) createPlaceholder(path, entry);
    });
  }
  return { [Symbol.dispose]: () => endLeases(root, ({ file }) => files.has(file)) };
}

/** A placeholder has no content, and opening a file fails with EACCES. */
export function createPlaceholder(path: string, entry: PathEntry): void {
  if (entry.type === "symlink") fs.symlinkSync(entry.target, path);
  else if (entry.type === "directory") fs.mkdirSync(path);
  else fs.writeFileSync(path, "", { mode: 0, flag: "wx" });
}

/**
 * Removes the placeholders that a crashed process left in the private directories of `access`. One at the path of a rule
 * becomes permanent instead, because removing a mount point would detach its mount.
 */
export function reclaimPlaceholders(access: readonly AccessRule[]): void {
  for (const rule of access) {
    if (rule.kind !== "private" || readLeases(rule.source).length === 0) continue;
    endLeases(rule.source, isStale);
    for (const { file, entry } of readLeases(rule.source)) {
      const path = join(rule.path, entry.path);
      if (findCoveringRule(path, access)?.path === path) fs.rmSync(file, { force: true });
    }
  }
}

/** Returns the host paths of the placeholders in `root` that no hook has modified. */
export function listPlaceholderPaths(root: string): Set<string> {
  const paths = new Set<string>();
  for (const { entry } of readLeases(root)) {
    tryAtPath(root, entry.path, (path) => {
      if (!isUnmodified(path, entry)) return;
      const names = entry.type === "directory" ? fs.readdirSync(path) : [];
      if (names.every((name) => paths.has(join(root, entry.path, name)))) paths.add(join(root, entry.path));
    });
  }
  return paths;
}

function endLeases(root: string, shouldEnd: (lease: Lease) => boolean): void {
  const { ending = [], remaining = [] } = Object.groupBy(readLeases(root), (lease) =>
    shouldEnd(lease) ? "ending" : "remaining",
  );
  for (const { file, entry } of ending) {
    if (!remaining.some((lease) => lease.entry.path === entry.path)) {
      // `rmdirSync` fails on a directory in which a hook has stored something.
      const removeEntry = entry.type === "directory" ? fs.rmdirSync : fs.unlinkSync;
      tryAtPath(root, entry.path, (path) => isUnmodified(path, entry) && removeEntry(path));
    }
    fs.rmSync(file, { force: true });
  }
}

/** Returns the leases in `root`, with children before their parents. */
function readLeases(root: string): Lease[] {
  const directory = getLeaseDirectory(root);
  if (!pathExists(directory)) return [];
  const leases = listDirectoryNames(directory).flatMap((name): Lease[] => {
    // A lease can expire without any change to a file.
    skipCaching();
    const file = join(directory, name);
    try {
      return [{ file, entry: JSON.parse(fs.readlinkSync(file)) }];
    } catch {
      // Another process has just ended the lease.
      return [];
    }
  });
  return leases.sort((a, b) => b.entry.path.length - a.entry.path.length);
}

function getLeaseDirectory(root: string): string {
  return `${root}.leases`;
}

function isStale({ file }: Lease): boolean {
  const [pid, createdAt] = basename(file).split("-");
  try {
    process.kill(Number(pid), 0);
  } catch (error) {
    return getErrorCode(error) === "ESRCH";
  }
  return Date.now() - Number(createdAt) > MAX_LEASE_AGE_MS;
}

function isUnmodified(path: string, entry: PathEntry): boolean {
  const stats = fs.lstatSync(path);
  if (entry.type === "symlink") return stats.isSymbolicLink() && fs.readlinkSync(path) === entry.target;
  return entry.type === "directory" ? stats.isDirectory() : stats.isFile() && stats.size === 0 && !(stats.mode & 0o777);
}

/**
 * Calls `operation` with a path for `relativePath` whose parent is held open. A running hook can replace any directory in
 * `root` with a symlink, which must not resolve on the host. It can also make any step fail, so errors are ignored.
 */
function tryAtPath(root: string, relativePath: string, operation: (path: string) => unknown): void {
  using descriptors = new DisposableStack();
  const { O_DIRECTORY, O_NOFOLLOW } = fs.constants;
  try {
    let parent = root;
    for (const name of dirname(relativePath).split("/")) {
      const descriptor = descriptors.adopt(fs.openSync(`${parent}/${name}`, O_DIRECTORY | O_NOFOLLOW), fs.closeSync);
      parent = `/proc/self/fd/${descriptor}`;
    }
    operation(`${parent}/${basename(relativePath)}`);
  } catch {
    // The entry at `relativePath` is left unchanged.
  }
}
