import { globSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { filterUnusedNames } from "../../system/paths-in-use.ts";

/** Long enough to return to the previous version of a plugin. */
const GRACE_PERIOD_MS = 7 * 24 * 3600 * 1000;
/** The storage keys of `planPluginPackages`: a hash of the plugin's root and manifest, then the install directory. */
const STORAGE_KEY = /^\+[\da-f]{16}(\+(?:node_modules|\.venv)\+)$/;

/**
 * Returns the package storage in `homesDirectory` that a hook has not used for `GRACE_PERIOD_MS`, and that is not the
 * last one it used. The mtime of the storage is the time of its last use.
 */
export function listSupersededPackages(homesDirectory: string): string[] {
  const storages = globSync("*/hooks/*/+*", { cwd: homesDirectory })
    .filter((path) => STORAGE_KEY.test(basename(path)))
    .map((path) => ({ path, usedAt: statSync(join(homesDirectory, path)).mtimeMs }))
    .sort((a, b) => b.usedAt - a.usedAt);
  const groups = Map.groupBy(storages, ({ path }) => dirname(path) + basename(path).replace(STORAGE_KEY, "$1"));
  const expiredPaths = [...groups.values()]
    .flatMap((group) => group.slice(1))
    .flatMap(({ path, usedAt }) => (Date.now() - usedAt > GRACE_PERIOD_MS ? path : []));
  return filterUnusedNames(expiredPaths).map((path) => join(homesDirectory, path));
}
