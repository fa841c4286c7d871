import { readlinkSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { listDirectoryEntries } from "../../system/tracked-fs.ts";
import { type AccessRule, findCoveringRule, lookUpCoveringRule } from "../sandbox/access.ts";

/**
 * A `path` that must not be modified or created. `entries` limits the protection to those children. The `condition`
 * `"if present"` allows a missing `path` to be created.
 */
export type ProtectedPath = readonly [path: string, entries?: readonly string[] | undefined, when?: "if present"];

const MIN_GROUP_SIZE = 16;

/**
 * Appends `protect` rules for `paths` to `access`, and returns those that no rule can cover, because they are missing
 * or are symlinks. `newPaths` will be created before the run, with their ancestors.
 */
export function protectPaths(
  paths: readonly ProtectedPath[],
  access: AccessRule[],
  newPaths: readonly { path: string }[],
): string[] {
  const rules = new Map(access.map((rule) => [rule.path, rule]));
  const isWritablePath = (path: string): boolean => lookUpCoveringRule(path, rules)?.kind === "write";
  const fixedPaths = new Set<string>();
  const existingPaths: string[] = [];

  function classifyPath([path, entries, condition]: ProtectedPath): void {
    if (!isWritablePath(path)) return;
    const stats = tryStat(path);
    const exists = stats !== undefined || newPaths.some((created) => isWithin(created.path, path));
    if (!exists && condition) return;
    if (stats?.isSymbolicLink()) {
      if (fixedPaths.has(path)) return;
      fixedPaths.add(path);
      // The target may be missing, or be another symlink.
      const target = resolve(resolveRealPath(dirname(path)), readlinkSync(path));
      classifyPath([join(resolveRealPath(dirname(target)), basename(target)), entries, condition]);
    } else if (entries) for (const entry of entries) classifyPath([join(path, entry)]);
    else if (exists) existingPaths.push(path);
    else fixedPaths.add(path);
  }
  for (const entry of paths) classifyPath(entry);

  const groupDirectories = findGroupDirectories(existingPaths).filter(
    (directory) => findCoveringRule(directory, access)?.path !== directory,
  );
  for (const path of [...groupDirectories, ...existingPaths].sort((a, b) => a.length - b.length)) {
    if (!isWritablePath(path)) continue;
    const rule: AccessRule = { kind: "protect", path };
    access.push(rule);
    rules.set(path, rule);
  }
  return [...fixedPaths];
}

/**
 * Returns the directories that have at least `MIN_GROUP_SIZE` subdirectories, all of them in `paths`. One rule covers
 * each such directory, because sandbox startup time is quadratic in the number of rules.
 */
function findGroupDirectories(paths: readonly string[]): string[] {
  if (paths.length < MIN_GROUP_SIZE) return [];
  const uniquePaths = new Set(paths);
  const counts = new Map<string, number>();
  for (const path of uniquePaths) counts.set(dirname(path), (counts.get(dirname(path)) ?? 0) + 1);
  return [...counts].flatMap(([parent, count]) => {
    const subdirectories =
      count < MIN_GROUP_SIZE || !tryStat(parent)
        ? []
        : listDirectoryEntries(parent).filter((entry) => entry.isDirectory());
    return subdirectories.length >= MIN_GROUP_SIZE &&
      subdirectories.every(({ name }) => uniquePaths.has(join(parent, name)))
      ? parent
      : [];
  });
}
