import { join, relative } from "node:path";
import { HookcellError } from "../../system/errors.ts";
import { tryStat } from "../../system/stat.ts";
import { listDirectoryNames } from "../../system/tracked-fs.ts";
import type { ProjectContext } from "../discovery/project.ts";
import { type AccessRule, isHostPathVisible } from "../sandbox/access.ts";
import { type AnyResolved, getEffectiveVersion } from "../session/resolve-hook.ts";
import { findEnclosingPin, findLoadableEntry, isDataPath, resolveGrantedPaths } from "../trust/data-paths.ts";
import { getSnapshotPath } from "../trust/snapshots.ts";
import { planMountPoint } from "./mount-points.ts";
import type { PreparationStep } from "./preparation.ts";
import type { Workspace } from "./workspace.ts";

/**
 * Replaces the rules in `access` for granted paths inside the code of `hook`. A data path is mounted over the
 * approved copy. A grant for code has no effect. Returns the steps that create the mount points.
 */
export function planDataMounts(
  context: ProjectContext,
  hook: AnyResolved,
  { access, workspace, isGuard }: { access: AccessRule[]; workspace: Workspace; isGuard: boolean },
): PreparationStep[] {
  const { declaration, grants, approval } = hook;
  const pinned = { declaration, code: getEffectiveVersion(hook).code, hasSnapshot: approval !== undefined };
  const writablePaths = resolveGrantedPaths(context, grants, "write");
  const preparation: PreparationStep[] = [];
  for (const path of new Set([...writablePaths, ...resolveGrantedPaths(context, grants, "read")])) {
    const { pin, root } = findEnclosingPin(context, pinned, path) ?? {};
    if (!pin || !root || path === root) continue;
    const writable = workspace.access.findLast((rule) => rule.path === path)?.kind === "write";
    const isInaccessible = !isHostPathVisible(path, workspace.access);
    const otherRules = access.filter(
      (rule) => rule.path !== path || !workspace.access.includes(rule) || rule.kind === "deny",
    );
    access.splice(0, access.length, ...otherRules);

    const snapshot = getSnapshotPath(context.places, pin);
    const snapshotRule = access.find((rule) => rule.kind === "snapshot" && rule.source === snapshot);
    // A `read:` grant does not replace approved files with their current content.
    const isApproved = !writable && snapshotRule && hasContent(join(snapshot, relative(root, path)));
    if (isInaccessible || isApproved || !isDataPath(context, pinned, path)) continue;
    const loadableName = isGuard ? findLoadableEntry(path) : undefined;
    if (loadableName) {
      const message = `${join(path, loadableName)} is unapproved code in a data directory of this guard.`;
      throw new HookcellError("not-started", message, "Remove the file.");
    }

    const isDirectory =
      tryStat(path)?.isDirectory() ??
      workspace.preparation.some((step) => step.path === path && step.kind === "directory");
    const runtimePath = join(snapshotRule?.path ?? root, relative(root, path));
    const steps =
      writable || tryStat(path) ? planMountPoint(access, runtimePath, isDirectory ? "directory" : "file") : undefined;
    if (!steps) continue;
    preparation.push(...steps);
    if (runtimePath !== path) access.push({ kind: "alias", path: runtimePath, source: path, writable });
    access.push({ kind: writable ? "write" : "read", path });
  }
  return preparation;
}

/** Whether `path` is more than an empty mount point. */
function hasContent(path: string): boolean {
  const stats = tryStat(path);
  return stats?.isDirectory() ? listDirectoryNames(path).length > 0 : Boolean(stats?.size);
}
