import { join, relative } from "node:path";
import { resolveRealPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { type AccessRule, findCoveringRule } from "../sandbox/access.ts";
import type { PreparationStep } from "./preparation.ts";

/**
 * A snapshot is mounted read-only, so a mount inside it needs an existing mount point. Returns the steps that create
 * one for `path`, or `undefined` if the snapshot has a symlink or another file type there.
 */
export function planMountPoint(
  access: readonly AccessRule[],
  path: string,
  kind: "file" | "directory",
): PreparationStep[] | undefined {
  const rule = findCoveringRule(path, access);
  if (rule?.kind !== "snapshot") return [];
  const mountPoint = join(resolveRealPath(rule.source), relative(rule.path, path));
  const stats = tryStat(mountPoint);
  if (
    resolveRealPath(mountPoint) !== mountPoint ||
    (stats && (kind === "file" ? !stats.isFile() : !stats.isDirectory()))
  )
    return undefined;
  return [kind === "file" ? { kind, path: mountPoint, mode: 0 } : { kind, path: mountPoint }];
}
