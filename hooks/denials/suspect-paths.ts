import { dirname } from "node:path";
import { TrackedCache } from "../../system/dependencies.ts";
import { memoizeByObject } from "../../system/memoize.ts";
import { isWithin } from "../../system/paths.ts";
import { isSystemPath } from "../../system/system-directories.ts";
import { type AccessRule, isMaskRule } from "../sandbox/access.ts";
import type { PathAttempt } from "../sandbox/observation.ts";
import type { DenialContext } from "./context.ts";
import { SYSTEM_RUNTIME_PATH } from "./routine.ts";
import { SandboxView } from "./sandbox-view.ts";

/** Each cached attempt can cost an inotify watch. */
const MAX_CACHED_ATTEMPT_COUNT = 500;

/** Most runs of a hook repeat the attempts of an earlier one. A spec that has `symlinks` has its own `access`. */
const getCache = memoizeByObject((_: readonly AccessRule[]) => new TrackedCache<(string | undefined)[]>(4));

/** Returns the path that each of `attempts` resolves to, or `undefined` for an attempt that cannot have been denied. */
export function getSuspectPaths(attempts: readonly PathAttempt[], context: DenialContext): (string | undefined)[] {
  const resolvePaths = () => resolveSuspectPaths(attempts, context);
  if (attempts.length > MAX_CACHED_ATTEMPT_COUNT) return resolvePaths();
  return getCache(context.spec.access).get(JSON.stringify(attempts), resolvePaths);
}

function resolveSuspectPaths(attempts: readonly PathAttempt[], { spec, workspace: { places } }: DenialContext) {
  const view = new SandboxView(spec, places.state);
  const systemMasks = spec.access.filter((rule) => isMaskRule(rule) && isSystemPath(rule.path));
  return attempts.map((attempt): string | undefined => {
    const isWrite = attempt.operation === "write";
    if (SYSTEM_RUNTIME_PATH.test(attempt.path)) return undefined;
    // Most attempts are for libraries. Among system files, only a program is likely to be a symlink to a hidden file.
    const isLibrary = !isWrite && isSystemPath(attempt.path) && !dirname(attempt.path).endsWith("bin");
    if (isLibrary && !systemMasks.some((mask) => isWithin(attempt.path, mask.path))) return undefined;

    const path = view.resolvePath(attempt.path, attempt.operation !== "lstat" && !attempt.entryChange);
    if (SYSTEM_RUNTIME_PATH.test(path) || isWithin(path, places.state)) return undefined;
    return isWrite || view.getVisibility(path) !== "host" ? path : undefined;
  });
}
