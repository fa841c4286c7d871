import { constants, statSync } from "node:fs";
import { dirname, relative } from "node:path";
import { isSharedDirectory } from "../../agents/sensitive-paths.ts";
import { isWithin } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import type { AccessRule } from "../sandbox/access.ts";
import type { PathAttempt } from "../sandbox/observation.ts";
import type { ObservedRun } from "./context.ts";
import { isNamedAfterSession, isNamedByCall } from "./named-paths.ts";
import { hasHostAccess } from "./reads.ts";
import { CACHE_PATH, isToolPath } from "./routine.ts";

const PLUGIN_PACKAGE_PATH = /\/(node_modules|\.venv|package-lock\.json|uv\.lock)$/;
const TEMP_PATH = /^(\/var)?\/tmp\//;

/** Whether the write `attempt`, which resolves to `path`, would have changed the host outside the sandbox, and did not inside it. */
export function isDeniedWrite({ entryChange }: PathAttempt, path: string, run: ObservedRun): boolean {
  const { view } = run;
  if (isPackageStorage(view.findRule(path))) return false;
  // A granted path is a mount point, which cannot be removed. The broker can replace it only if it is a file.
  if (view.writesThrough(path))
    return (
      view.findRule(path)?.path === path &&
      (entryChange === "remove" || (entryChange === "replace" && !tryStat(path, statSync)?.isFile()))
    );
  const hostStats = tryStat(path, statSync);
  // `mkdir -p` attempts each existing ancestor.
  if (hostStats?.isDirectory() && entryChange !== "remove") return false;
  // `rm -f` of a file that does not exist changes nothing.
  if (entryChange === "remove" && !tryStat(path)) return false;
  const isPermitted = hostStats && !entryChange ? hasHostAccess(path, constants.W_OK) : canCreateOnHost(path, run);
  if (!isPermitted || isScratchPath(path, run)) return false;
  if (hostStats || view.findRule(path)?.kind !== "private") return true;

  const privateStats = view.statPrivateCopy(path);
  if (privateStats) return !privateStats.isDirectory();
  // With a private parent, the run created the file and removed it again. Without one, the write failed.
  return view.statPrivateCopy(dirname(path)) === undefined && !run.index.isTraversed(path);
}

/** Whether `rule` is a package cache, or holds the packages or the lock file of a plugin's own project. */
function isPackageStorage(rule: AccessRule | undefined): boolean {
  return rule?.kind === "cache" || (rule?.kind === "private" && PLUGIN_PACKAGE_PATH.test(rule.path));
}

function canCreateOnHost(path: string, run: ObservedRun): boolean {
  const parent = dirname(path);
  if (tryStat(parent, statSync)) return hasHostAccess(parent, constants.W_OK);
  const isCreatedByRun = run.index.has("write", parent) || run.view.statPrivateCopy(parent) !== undefined;
  return isCreatedByRun && canCreateOnHost(parent, run);
}

function isScratchPath(path: string, run: ObservedRun): boolean {
  const { places, project } = run.workspace;
  if (project.mountable && isWithin(path, project.root)) return CACHE_PATH.test(path.slice(project.root.length));
  if (isNamedByCall(path, run)) return false;
  if (!isWithin(path, places.home))
    return CACHE_PATH.test(path) || (TEMP_PATH.test(path) && run.view.getVisibility(path) === "hidden");
  const homePath = relative(places.home, path);
  // Only the hook itself can know the name of a file that it keeps for one session among other programs' files.
  const isSessionFile = isNamedAfterSession(path, run) && isSharedDirectory(relative(places.home, dirname(path)));
  return CACHE_PATH.test(`/${homePath}`) || isToolPath(homePath) || isWithin(homePath, ".local/bin") || isSessionFile;
}
