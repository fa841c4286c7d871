import { join, relative } from "node:path";
import type { Policy } from "../../policies/policy.ts";
import { isWithin } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import type { AnyDeclaration } from "../discovery/declaration.ts";
import type { Pin } from "../trust/code.ts";
import { findLoadableEntry, isDataPath, resolveGrantedPaths } from "../trust/data-paths.ts";
import { computeDigest } from "../trust/digest.ts";
import type { CodeReader } from "../trust/hash-cache.ts";
import { expandRootPlaceholder, getPathRoots } from "../trust/path-roots.ts";
import { readPluginProjects } from "../trust/plugin-projects.ts";
import { getSnapshotDirectory, isMountPoint } from "../trust/snapshots.ts";
import type { Approval } from "../trust/store.ts";
import { readTree, scanTree, type Tree } from "../trust/tree.ts";
import type { ConfigSnapshot } from "./snapshot.ts";

type CodeScan = ReturnType<CodeReader>;

interface ReadOptions {
  snapshot: ConfigSnapshot;
  policy: Policy;
  approvals: readonly Approval[];
  /** Reads the current code of the declaration, without `ignoredPaths`. */
  readCode(ignoredPaths?: readonly string[]): CodeScan;
}

/** The grants of all of a snapshot's hooks, which are collected only once a hook appears to be modified. */
const sharedGrantCache = new WeakMap<ConfigSnapshot, string[]>();

/**
 * Reads the code of `declaration`. If it differs from an approved version only in data that a hook may write, or in
 * packages installed in a plugin's root, returns that version. Its snapshot runs, so those files do not load.
 */
export function readCodeIgnoringData(declaration: AnyDeclaration, options: ReadOptions): CodeScan {
  const { snapshot, policy, approvals, readCode } = options;
  const listGrants = (approval: Approval): string[] => [
    ...approval.grants,
    ...(policy.allow.get(approval.digest) ?? []),
  ];
  const findApproved = (grants: readonly string[]): CodeScan | undefined =>
    approvals
      .values()
      .map((approval) =>
        matchApproval(declaration, approval, { ...options, grants: listGrants(approval), sharedGrants: grants }),
      )
      .find((scan) => scan !== undefined);

  const approved = findApproved(sharedGrantCache.get(snapshot) ?? []);
  if (approved) return approved;
  const scan = readCode();
  if (approvals.length === 0) return scan;
  const currentDigest = computeDigest(declaration, scan.code);
  if (approvals.some(({ digest }) => digest === currentDigest)) return scan;
  // Another hook in the same directory may have the grant.
  const sharedGrants = snapshot.declarations
    .flatMap((other) => snapshot.guards.getApprovals(other))
    .flatMap(listGrants);
  sharedGrantCache.set(snapshot, [...new Set(sharedGrants)]);
  return findApproved(sharedGrants) ?? scan;
}

function matchApproval(
  declaration: AnyDeclaration,
  { code, digest }: Approval,
  options: ReadOptions & { grants: readonly string[]; sharedGrants: readonly string[] },
): CodeScan | undefined {
  const { snapshot, policy, readCode, grants, sharedGrants } = options;
  const roots = getPathRoots(declaration, snapshot);
  const pinned = { declaration, code, hasSnapshot: true };
  const ignoredPaths = resolveGrantedPaths(snapshot, [...new Set([...grants, ...sharedGrants])], "write").filter(
    (path) => isDataPath(snapshot, pinned, path) && !findLoadableEntry(path),
  );
  // An unsandboxed hook runs from its original path, where it would load the installed packages.
  const isSandboxed = !grants.includes("unsandboxed") && policy.settings.sandbox !== "off";
  const pluginPin = isSandboxed ? code.pins.find(({ path }) => path === "{plugin}") : undefined;
  if (pluginPin && roots.plugin) ignoredPaths.push(...listInstalledPaths(snapshot, pluginPin, roots.plugin));
  if (ignoredPaths.length === 0 || computeDigest(declaration, code) !== digest) return undefined;

  const current = readCode(ignoredPaths);
  const trees = new Map(current.trees);
  const pins = current.code.pins.map((pin, index) => {
    const approvedPin = code.pins[index];
    if (approvedPin?.path !== pin.path || approvedPin.hash === pin.hash) return pin;
    const root = expandRootPlaceholder(pin.path, roots);
    const names = ignoredPaths.filter((path) => isWithin(path, root)).map((path) => relative(root, path));
    const stored = names.length > 0 ? scanSnapshot(snapshot, approvedPin, names) : undefined;
    if (stored?.codeHash !== pin.hash) return pin;
    trees.delete(pin.hash);
    trees.set(approvedPin.hash, stored.tree);
    return approvedPin;
  });
  const approvedCode = { ...current.code, pins };
  return computeDigest(declaration, approvedCode) === digest ? { code: approvedCode, trees } : undefined;
}

/** Returns the paths that a package manager has created in the plugin at `root`, and that `pin` does not cover. */
function listInstalledPaths({ places }: ConfigSnapshot, pin: Pin, root: string): string[] {
  const directory = getSnapshotDirectory(places, pin.hash);
  if (!tryStat(directory)) return [];
  return readPluginProjects(pin, directory)
    .flatMap(({ installDirectory, lockFile }) =>
      lockFile && !tryStat(join(directory, lockFile.name))?.size ? [installDirectory, lockFile.name] : installDirectory,
    )
    .map((name) => join(root, name))
    .filter((path) => tryStat(path));
}

const snapshotScanCache = new WeakMap<Pin, Map<string, { tree: Tree; codeHash: string } | undefined>>();

/** Returns the files of the snapshot of `pin`, and their hash without the entries below `ignoredNames`. */
function scanSnapshot({ places }: ConfigSnapshot, pin: Pin, ignoredNames: readonly string[]) {
  return snapshotScanCache.getOrInsert(pin, new Map()).getOrInsertComputed(ignoredNames.join("\0"), () => {
    const directory = getSnapshotDirectory(places, pin.hash);
    const limits = { maxFiles: Number.POSITIVE_INFINITY, maxBytes: Number.POSITIVE_INFINITY };
    const rules = { ...limits, isExcluded: isMountPoint, shouldFollowLink: () => false };
    const tree = tryStat(directory) && scanTree(directory, rules);
    if (!tree) return undefined;
    const entries = tree.entries.filter(({ name }) => !ignoredNames.some((ignored) => isWithin(name, ignored)));
    return { tree, codeHash: readTree({ ...tree, entries }).hash };
  });
}
