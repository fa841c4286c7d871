import { statSync } from "node:fs";
import { type Dependency, isAnyStale, PathDependency } from "../../../../system/dependencies.ts";
import { tryStat } from "../../../../system/stat.ts";
import type { SandboxSpec } from "../../spec.ts";
import { listHostMountPoints, toMounts } from "./mounts.ts";

/**
 * Records the inode of `cwd` and of each mount source and mount point of `access`. Returns a function that is `false`
 * once any has changed, or one of `otherDependencies` is stale. A bind mount or a Landlock rule keeps referring to a
 * replaced source, and Linux detaches a mount whose mount point is deleted, which exposes the underlying path.
 */
export function createMountValidator(
  { access, cwd }: SandboxSpec,
  otherDependencies: readonly Dependency[] = [],
): () => boolean {
  const mounts = toMounts(access);
  const sources = mounts.map((mount) => mount.source ?? mount.path);
  const mountPoints = new Set(listHostMountPoints(mounts).map(({ path }) => path));
  const paths = [...new Set([...sources, ...mountPoints, cwd])];

  function getFileIdentity(path: string): string {
    const stats = tryStat(path, statSync);
    // No mount references a deleted mount point's inode, so a new file can reuse its number.
    return `${stats?.ino} ${stats?.uid} ${mountPoints.has(path) && (stats?.birthtimeMs || stats?.ctimeMs)}`;
  }
  const pathDependencies = paths.map(
    (path) => new PathDependency(path, false, getFileIdentity(path), () => getFileIdentity(path)),
  );
  const dependencies = [...pathDependencies, ...otherDependencies];
  return () => !isAnyStale(dependencies);
}
