import { accessSync, constants } from "node:fs";
import { dirname } from "node:path";
import { parseGrant } from "../../policies/grant-coverage.ts";
import { createMaskMatcher } from "../../policies/masks.ts";
import { expandPath, isWithin, resolveRealPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import type { ProjectContext } from "../discovery/project.ts";
import { containsCode, findEnclosingPin, isCodeName, isDataPath, type PinnedCode } from "../trust/data-paths.ts";

interface PathContext extends Pick<ProjectContext, "places"> {
  project: Pick<ProjectContext["project"], "root" | "mountable">;
}

interface GrantContext extends ProjectContext {
  /** The real paths of every hook's code and config. */
  getHookFiles?(): readonly string[];
}

/**
 * Returns why the well-formed `grant` cannot work, or `undefined` if it can. `hook` is the code that would get the
 * grant, if known, and `masks` is the policy's `mask`.
 */
export function findGrantError(
  context: GrantContext,
  grant: string,
  { hook, masks = [] }: { hook?: PinnedCode | undefined; masks?: readonly string[] } = {},
): string | undefined {
  const [kind, value] = parseGrant(grant);
  const pathError = findPathError(context, grant, masks);
  if (pathError || kind !== "write" || value === undefined) return pathError;
  const path = resolveRealPath(expandPath(value, context.places.home, context.project.root));
  const cause = findCodeConflict(context, path, hook) ?? findCreationError(path);
  return cause && formatError(grant, path, cause);
}

/** The part of `findGrantError` that applies to every hook, and that needs no existing path. */
export function findPathError(
  { places, project }: PathContext,
  grant: string,
  masks: readonly string[],
): string | undefined {
  const [kind, value] = parseGrant(grant);
  if ((kind !== "read" && kind !== "write") || value === undefined) return undefined;
  const path = expandPath(value, places.home, project.root);
  const realPath = resolveRealPath(path);
  const mask = masks.find((entry) => [path, realPath].some(createMaskMatcher([entry], places.home, project.root)));
  if (mask) return formatError(grant, path, `is hidden by the policy's mask "${mask}"`);
  if (isWithin(realPath, resolveRealPath(places.state)))
    return formatError(grant, path, "is hookcell's state, which no hook can access");
  if (/^\/proc\/(\d+|self)(\/|$)/.test(path)) return formatError(grant, path, "is replaced in every sandbox");
  if (project.mountable && isWithin(path, project.root) && !isWithin(realPath, project.root))
    return formatError(grant, path, `is a symbolic link that leaves the project. Grant its target, ${realPath}`);
  return undefined;
}

function findCodeConflict(context: GrantContext, path: string, hook: PinnedCode | undefined): string | undefined {
  if (tryStat(path)?.isFile() && context.getHookFiles?.().includes(path))
    return "is a hook's code or config, which is read-only";
  const isOtherCode = (root: string): boolean =>
    root !== context.project.root &&
    isWithin(path, root) &&
    (containsCode(path) || path.slice(root.length).split("/").some(isCodeName));
  const isConflict =
    hook && findEnclosingPin(context, hook, path)
      ? !isDataPath(context, hook, path)
      : context.getHookFiles?.().some(isOtherCode);
  return isConflict
    ? "is or contains a hook's code, which is read-only. Grant a data file or a data directory beside the code"
    : undefined;
}

/** hookcell creates a missing `path` before the hook starts. */
function findCreationError(path: string): string | undefined {
  let existingPath = path;
  while (!tryStat(existingPath)) existingPath = dirname(existingPath);
  if (existingPath === path) return undefined;
  if (!tryStat(existingPath)?.isDirectory()) return `cannot be created, because ${existingPath} is not a directory`;
  try {
    accessSync(existingPath, constants.W_OK);
    return undefined;
  } catch {
    return `cannot be created, because ${existingPath} is not writable`;
  }
}

function formatError(grant: string, path: string, cause: string): string {
  return `The grant "${grant}" cannot work: ${path} ${cause}.`;
}
