import { relative } from "node:path";
import { createMaskMatcher, resolveMasks } from "../../../policies/masks.ts";
import { isWithin, resolveRealPath } from "../../../system/paths.ts";
import type { ProjectContext } from "../../discovery/project.ts";

/** Whether `masks` or hookcell's state may cover any part of `directory`. A cache is too large to search for matches. */
export function mayContainHiddenPath(
  { places, project }: ProjectContext,
  masks: readonly string[],
  directory: string,
): boolean {
  const root = project.mountable ? project.root : "/nonexistent";
  const { paths, patterns } = resolveMasks(masks, places.home, root);
  const overlaps = (path: string): boolean => isWithin(path, directory) || isWithin(directory, path);
  if ([places.state, ...paths.map(resolveRealPath)].some(overlaps)) return true;
  return patterns.some(({ directory: base, glob }) => {
    if (!overlaps(base)) return false;
    if (isWithin(base, directory) || glob.includes("**")) return true;
    // Only the leading segments of `glob` decide whether it reaches `directory`.
    const prefix = glob.split("/").slice(0, relative(base, directory).split("/").length);
    return createMaskMatcher([[base, ...prefix].join("/")], places.home, root)(directory);
  });
}
