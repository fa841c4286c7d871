import { accessSync, constants, statSync } from "node:fs";
import { basename, relative } from "node:path";
import { isSharedDirectory } from "../../agents/sensitive-paths.ts";
import { parseGrant } from "../../policies/grant-coverage.ts";
import { isWithin } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import type { PathAttempt } from "../sandbox/observation.ts";
import { listEntries } from "./attempt-index.ts";
import type { ObservedRun } from "./context.ts";
import { isNamedByCall, isOnCallPath } from "./named-paths.ts";
import { CACHE_PATH, CONFIG_OWNERS, isAncestorLookup, isToolPath, STANDARD_DIRECTORY, STATE_PATH } from "./routine.ts";

/** Whether `attempt`, which resolves to `path`, would have found something else outside the sandbox. */
export function isDeniedRead(attempt: PathAttempt, path: string, run: ObservedRun): boolean {
  const { view, index } = run;
  const { operation } = attempt;
  const isMetadataOnly = operation === "stat" || operation === "lstat";
  const visibility = view.getVisibility(path);
  const hostStats = visibility === "host" ? undefined : tryStat(path, statSync);
  if (!hostStats || (!isMetadataOnly && !hasHostAccess(path, constants.R_OK))) return false;
  if (operation === "execute") return true;
  if (visibility === "redacted") return !isMetadataOnly && needsCredentials(attempt, path, run);

  const privateStats = visibility === "hidden" ? view.statPrivateCopy(path) : undefined;
  if (hostStats.isDirectory()) {
    const isShared = path === "/tmp" || isSharedDirectory(relative(run.workspace.places.home, path));
    if (isShared || view.isMountAncestor(path) || (isMetadataOnly && STANDARD_DIRECTORY.test(path))) return false;
    // `realpath` and `mkdir -p` examine each ancestor. The attempt below `path` is judged by itself.
    if (isMetadataOnly && (privateStats || index.isTraversed(path) || index.has("write", path))) return false;
    if (operation === "read" && privateStats && !hasHiddenEntry(path, run)) return false;
  } else if (isMetadataOnly && (privateStats || index.has("write", path))) return false;

  // A guard resolves the paths of its call with `lstat`, and gets the same answer unless one is a symlink.
  if (operation === "lstat" && isOnCallPath(path, run)) return false;
  if (isNamedByCall(path, run)) return true;
  if (visibility === "hidden" && (isRoutineLookup(path, run) || isOwnState(path, privateStats !== undefined, run)))
    return false;
  if (visibility === "masked" && isBunStartup(path, run))
    return run.hasFailed && (!run.hasRefused || hasLoadedProjectCode(run));
  // Git examines each file in its index with `lstat`. That and a tree walk matter only if the run failed.
  return run.hasFailed || !((visibility === "masked" && operation === "lstat") || index.isEnumerated(attempt));
}

/** Bun loads the env files whenever it starts. */
function isBunStartup(path: string, { index }: ObservedRun): boolean {
  return basename(path).startsWith(".env") && index.hasExecuted(/^bun$/);
}

/** Tells a run of the project's tests from a hook that runs only its own code and packages. */
function hasLoadedProjectCode({ index, view, workspace: { project } }: ObservedRun): boolean {
  return index.hasRead(
    (path) =>
      isWithin(path, project.root) &&
      /\.[cm]?[jt]sx?$/.test(path) &&
      !path.includes("/node_modules/") &&
      view.findRule(path)?.kind !== "snapshot",
  );
}

/** Whether the run may have needed the credentials that are missing from its copy of the config file `path`. */
function needsCredentials(attempt: PathAttempt, path: string, run: ObservedRun): boolean {
  if (isNamedByCall(path, run)) return true;
  // A tool loads its config whenever it starts, and uses the credentials only for a request.
  if (CONFIG_OWNERS.some(([config, programs]) => config.test(path) && run.index.hasExecuted(programs)))
    return run.hasFailed && run.grants.some((grant) => parseGrant(grant)[0] === "network");
  return run.hasFailed || !run.index.isEnumerated(attempt);
}

/** Whether the user has the `mode` permission on `path` outside the sandbox. */
export function hasHostAccess(path: string, mode: number): boolean {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}

function hasHiddenEntry(directory: string, { view }: ObservedRun): boolean {
  const privateNames = new Set(
    view.listPrivatePaths(directory).flatMap((copy) => listEntries(copy).map((entry) => basename(entry))),
  );
  return listEntries(directory).some((entry) => !privateNames.has(basename(entry)));
}

function isRoutineLookup(path: string, { workspace: { places }, spec }: ObservedRun): boolean {
  const homePath = isWithin(path, places.home) ? relative(places.home, path) : undefined;
  if (CACHE_PATH.test(homePath === undefined ? path : `/${homePath}`)) return true;
  if (homePath !== undefined && isToolPath(homePath)) return true;
  return isAncestorLookup(path, [spec.cwd, ...spec.access.map((rule) => rule.path)]);
}

/**
 * Whether `path` is a counter, a log or a scratch file that the hook maintains in its private storage. The host's file
 * is then left over from an unsandboxed run. A hook that writes default rules over the user's hidden ones is different.
 */
function isOwnState(path: string, hasPrivateCopy: boolean, { workspace: { places }, index }: ObservedRun): boolean {
  if (!hasPrivateCopy && !index.has("write", path)) return false;
  return isWithin(path, places.home) ? STATE_PATH.test(relative(places.home, path)) : isWithin(path, "/tmp");
}
