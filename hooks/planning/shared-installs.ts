import { readdirSync } from "node:fs";
import { join } from "node:path";
import { getErrorMessage } from "../../system/errors.ts";
import { tryStat } from "../../system/stat.ts";
import { type AccessRule, findCoveringRule } from "../sandbox/access.ts";
import { TMP_PATHS } from "./autoload-paths.ts";
import { type HookState, RULES_FILE } from "./hook-state.ts";

/** A ctime comes from a clock that lags behind `Date.now()` by up to one kernel tick. */
const CLOCK_TICK_MS = 10;

/** The paths at which a run may install packages for the other hooks that share its HOME. */
export interface InstallTargets {
  state: HookState;
  homePath: string;
  /** Paths in the sandbox, by the name that identifies each to `state`. */
  paths: ReadonlyMap<string, string>;
}

/**
 * Copies the autoload paths that a run changed after `startTime` to the other hooks of its HOME. Caches and git's config
 * stay separate. Returns a warning for each path that could not be copied.
 */
export function shareInstalls(
  { state, homePath, paths }: InstallTargets,
  access: readonly AccessRule[],
  startTime: number,
): string[] {
  return [...paths].flatMap(([name, path]) => {
    // A path that did not exist before the run had no rule, so the run created it in the shared HOME or /tmp.
    const rule = findCoveringRule(path, access);
    if (rule?.kind !== "private" || ![path, homePath, "/tmp"].includes(rule.path) || isCachePath(name)) return [];
    const subpath = path.slice(rule.path.length);
    const stats = tryStat(rule.source + subpath);
    if (!(name.endsWith("/") ? stats?.isDirectory() : stats?.isFile())) return [];
    try {
      if (hasFileChangedSince(rule.source + subpath, startTime - CLOCK_TICK_MS))
        state.copyToOtherHooks(name, rule.source, subpath);
      return [];
    } catch (error) {
      return [`installed ${path}, which the other hooks cannot see: ${getErrorMessage(error)}`];
    }
  });
}

function isCachePath(name: string): boolean {
  return name === ".npm/" || name.startsWith(".cache/") || TMP_PATHS.some((path) => name === `/tmp/${path}`);
}

/** Ignores `RULES_FILE`, which hookcell writes just before a first run. */
function hasFileChangedSince(path: string, time: number): boolean {
  const stats = tryStat(path);
  if (!stats?.isDirectory()) return stats !== undefined && stats.ctimeMs >= time;
  return readdirSync(path).some((name) => name !== RULES_FILE && hasFileChangedSince(join(path, name), time));
}
