import { readlinkSync, rmSync, statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { resolveRealPath } from "../../../../system/paths.ts";
import { tryStat } from "../../../../system/stat.ts";
import { isSystemPath, listRootSecrets, SYSTEM_DIRECTORIES } from "../../../../system/system-directories.ts";
import { type AccessRule, type CacheRule, findCoveringRule, isWritable, lookUpCoveringRule } from "../../access.ts";
import type { MaskSource } from "../../mask-source.ts";
import { buildCacheArguments } from "./cache-mounts.ts";

/** A bind mount of `source` (by default `path`) at `path`, or an empty mount that hides `path`. */
export interface Mount {
  kind: "read" | "write" | "hide";
  path: string;
  source?: string | undefined;
  /** The text of a mask that is added during a run, in place of a `source`. */
  content?: string | undefined;
  maskSource?: MaskSource | undefined;
  /** Set if the mount is a package cache, which is an overlay where possible. */
  cache?: CacheRule;
  /** A `restriction` hides or protects a path below another mount. A `pin` only keeps a directory from being renamed. */
  role?: "restriction" | "pin";
  /** For a mount with a `role`, the path of the mount that it is below. */
  boundary?: string;
}

/** Bubblewrap rereads the mount table for each mount, so it gets no more restrictions and pins than this. */
const MAX_INITIAL_COUNT = 64;

/** Returns the mounts that enforce `access`, with the same precedence. */
export function toMounts(access: readonly AccessRule[]): Mount[] {
  const mounts = new Map<string, Mount>();
  const pins = new Map<string, Mount>();
  for (const rule of access) {
    const { kind, path, source } = rule;
    const mount: Mount = { kind: kind === "deny" ? "hide" : isWritable(rule) ? "write" : "read", path, source };
    if (kind === "protect" || kind === "deny" || (kind === "support" && rule.isMask)) {
      const boundary = lookUpCoveringRule(dirname(path), mounts)?.path ?? dirname(path);
      Object.assign(mount, { role: "restriction", boundary });
      // A mount point cannot be renamed, so each writable ancestor becomes one.
      if (kind === "protect" && !mounts.has(path))
        for (let parent = dirname(path); parent.length > boundary.length; parent = dirname(parent))
          pins.set(parent, { kind: "write", path: parent, role: "pin", boundary });
    }
    if (rule.kind === "cache") mount.cache = rule;
    const maskSource = "maskSource" in rule ? rule.maskSource : mounts.get(path)?.maskSource;
    if (maskSource) mount.maskSource = maskSource;
    mounts.set(path, mount);
  }
  return [...mounts.values(), ...pins.values().filter(({ path }) => !mounts.has(path))];
}

/** Returns the mounts whose mount point is the host's own file, with ancestors first. */
export function listHostMountPoints(mounts: readonly Mount[]): Mount[] {
  const mountsByPath = new Map(mounts.flatMap((mount) => (mount.role === "pin" ? [] : [[mount.path, mount] as const])));
  return mounts
    .filter(({ path }) => isHostPath(path, lookUpCoveringRule(dirname(path), mountsByPath)))
    .sort((a, b) => a.path.length - b.path.length);
}

/** Divides `mounts` into those for bubblewrap, and those to add before the command runs. */
export function splitMounts(mounts: readonly Mount[]): { initial: readonly Mount[]; deferred: Mount[] } {
  const hasFewRoles = mounts.filter(({ role }) => role).length <= MAX_INITIAL_COUNT;
  // Node can pass only UTF-8 as an argument.
  if (hasFewRoles && mounts.every(({ path }) => path.isWellFormed())) return { initial: mounts, deferred: [] };
  // A later mount on a directory would hide the mounts below it.
  const ancestors = new Set<string>();
  for (const mount of mounts)
    if (!mount.role) for (let path = mount.path; !ancestors.has(path); path = dirname(path)) ancestors.add(path);
  const isDeferred = ({ role, path }: Mount): boolean =>
    role !== undefined && !ancestors.has(path) && !(hasFewRoles && path.isWellFormed());
  return {
    initial: mounts.filter((mount) => !isDeferred(mount)),
    deferred: listHostMountPoints(mounts).filter(isDeferred),
  };
}

/** Whether the host's own file at `path` is visible through `coveringMount`. */
export function isHostPath(path: string, coveringMount: Mount | undefined): boolean {
  if (!coveringMount) return isSystemPath(path);
  return coveringMount.kind !== "hide" && coveringMount.source === undefined && coveringMount.content === undefined;
}

/**
 * Returns bubblewrap's arguments for the system directories and `requestedMounts`. Omits mounts whose source is
 * missing, and those that `splitMounts` defers.
 */
export function buildMountArguments(
  requestedMounts: readonly Mount[],
  hasHostNetwork: boolean,
  cacheBytes?: number,
): string[] {
  const { initial } = splitMounts(requestedMounts);
  const symlinks = SYSTEM_DIRECTORIES.filter((path) => tryStat(path)?.isSymbolicLink());
  const allMounts: Mount[] = [
    ...SYSTEM_DIRECTORIES.filter((path) => !symlinks.includes(path)).map((path): Mount => ({ kind: "read", path })),
    ...listRootSecrets().map((path): Mount => ({ kind: "hide", path })),
    // /etc/resolv.conf is often a symlink into /run.
    ...(hasHostNetwork ? [{ kind: "read" as const, path: resolveRealPath("/etc/resolv.conf") }] : []),
    ...initial.filter(({ role }) => role !== "pin"),
  ];
  const sortedMounts = [...new Map(allMounts.map((mount) => [mount.path, mount])).values()].sort(
    (a, b) => a.path.length - b.path.length,
  );

  const appliedMounts: Mount[] = [];
  const args = symlinks.flatMap((path) => ["--symlink", readlinkSync(path), path]);
  const remountArgs: string[] = [];
  for (const mount of sortedMounts) {
    const source = mount.source ?? mount.path;
    const stats = tryStat(source, statSync);
    const coveringMount = findCoveringRule(mount.path, appliedMounts);
    const isVisible = coveringMount !== undefined && isHostPath(mount.path, coveringMount);
    const isRedundant =
      mount.kind === "hide" || (mount.role && mount.source)
        ? !isVisible
        : isVisible && coveringMount.kind === "read" && mount.kind === "read" && !mount.source;
    if (!stats || isRedundant) continue;

    if (coveringMount?.kind === "write" && coveringMount.source)
      removeConflictingEntries(coveringMount.source, relative(coveringMount.path, mount.path), stats.isDirectory());
    appliedMounts.push(mount);
    if (mount.cache) args.push(...buildCacheArguments(mount.cache, cacheBytes));
    else if (mount.kind === "write") args.push(...buildWritableBind(mount, initial));
    else if (mount.kind === "read") args.push("--ro-bind", source, mount.path);
    else if (!stats.isDirectory()) args.push("--ro-bind", "/dev/null", mount.path);
    else {
      args.push("--tmpfs", mount.path);
      remountArgs.push("--remount-ro", mount.path);
    }
  }
  return [...args, ...remountArgs];
}

/**
 * Binds `mount` again over its pins. They still keep their directories from being renamed, but no path leads through
 * them, so moving a file into a pinned directory does not fail with EXDEV.
 */
function buildWritableBind({ path, source }: Mount, mounts: readonly Mount[]): string[] {
  const bind = ["--bind", source ?? path, path];
  const pins = mounts.filter(({ role, boundary }) => role === "pin" && boundary === path && !source);
  const pinArgs = pins
    .map((pin) => pin.path)
    .sort((a, b) => b.length - a.length)
    .flatMap((pinPath) => ["--bind-try", pinPath, pinPath]);
  return pins.length > 0 ? [...bind, ...pinArgs, ...bind] : bind;
}

/**
 * Deletes any component of the mount point `path` in the private `directory` that has the wrong file type. Bubblewrap
 * would otherwise follow a symlink that a hook created there.
 */
function removeConflictingEntries(directory: string, path: string, isDirectory: boolean): void {
  const components = path.split("/");
  for (let depth = 1; depth <= components.length; depth++) {
    const componentPath = join(directory, ...components.slice(0, depth));
    const stats = tryStat(componentPath);
    if (!stats) return;
    if (depth < components.length || isDirectory ? !stats.isDirectory() : !stats.isFile())
      rmSync(componentPath, { recursive: true });
  }
}
