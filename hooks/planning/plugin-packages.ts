import { join } from "node:path";
import type { UserDirectories } from "../../agents/user-directories.ts";
import { sha256 } from "../../system/hash.ts";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import type { AccessRule } from "../sandbox/access.ts";
import { type AnyResolved, getEffectiveVersion } from "../session/resolve-hook.ts";
import { type PluginProject, readPluginProjects } from "../trust/plugin-projects.ts";
import { getSnapshotPath } from "../trust/snapshots.ts";
import { HookState } from "./hook-state.ts";
import { planMountPoint } from "./mount-points.ts";
import type { PreparationStep } from "./preparation.ts";

interface PluginPackageOptions {
  places: UserDirectories;
  /** Receives the rules. */
  access: AccessRule[];
  /** The plugin's root in the sandbox. */
  root: string | undefined;
  privateDirectory: string;
  isGuard: boolean;
  /** Whether the run will install the packages of `project`. */
  installsPackages(project: PluginProject): boolean;
}

/** Returns the npm and uv projects in the root of the version of the plugin that `hook` runs. */
export function listPluginProjects(hook: AnyResolved, places: UserDirectories): readonly PluginProject[] {
  const { plugin } = hook.declaration;
  const pin = plugin && getEffectiveVersion(hook).code.pins.find(({ path }) => path === "{plugin}");
  return pin ? readPluginProjects(pin, hook.approval ? getSnapshotPath(places, pin) : plugin.root) : [];
}

/**
 * Mounts writable storage at `node_modules`, `.venv` and their lock files in the plugin's root, and returns the steps
 * that create it. A guard has its own storage, which no other hook can write. The plugin's other hooks share one.
 */
export function planPluginPackages(hook: AnyResolved, options: PluginPackageOptions): PreparationStep[] {
  const { places, access, root, privateDirectory, isGuard } = options;
  const projects = listPluginProjects(hook, places);
  if (!root || projects.length === 0) return [];
  const state = new HookState(privateDirectory, isGuard ? hook.declaration.id : "plugin");
  const preparation: PreparationStep[] = [];
  for (const project of projects) {
    const { installDirectory, lockFile, hash } = project;
    const prefix = `/${sha256(`${root}\0${hash}`).slice(0, 16)}`;
    // A script may test whether `installDirectory` exists, so it appears only once something installs to it.
    if (!state.has(`${prefix}/${installDirectory}/`) && !options.installsPackages(project)) continue;
    if (!hook.approval && preparation.length === 0) preparation.push(...planCurrentSnapshot(hook, root, options));

    const packages = state.planMount(`${prefix}/${installDirectory}/`, join(root, installDirectory));
    preparation.push(
      ...(planMountPoint(access, join(root, installDirectory), "directory") ?? []),
      ...packages.preparation,
      state.planUsageRecord(`${prefix}/${installDirectory}/`),
    );
    access.push(...packages.access);

    const lockSteps = lockFile && planMountPoint(access, join(root, lockFile.name), "file");
    if (!lockFile || !lockSteps) continue;
    const lock = state.planMount(`${prefix}/lock/`, join(root, lockFile.name), { lock: lockFile.text });
    preparation.push(...lockSteps, ...lock.preparation);
    for (const { path, source = "" } of lock.access)
      access.push({ kind: "private", path, source: join(source, "lock") });
  }
  return preparation;
}

/** A plugin that needs no approval runs from a snapshot here, so that no mount point is created in its own directory. */
function planCurrentSnapshot(
  hook: AnyResolved,
  root: string,
  { places, access }: PluginPackageOptions,
): PreparationStep[] {
  const { code, trees } = hook.current;
  const pin = code.pins.find(({ path }) => path === "{plugin}");
  if (!pin) return [];
  const source = getSnapshotPath(places, pin);
  access.push({ kind: "snapshot", path: root, source });
  const steps: PreparationStep[] = [{ kind: "snapshot", path: source, places, trees }];
  const declaringFile = resolveRealPath(hook.declaration.file);
  if (!isWithin(declaringFile, root) || !tryStat(declaringFile)?.isFile()) return steps;
  steps.push(...(planMountPoint(access, declaringFile, "file") ?? []));
  access.push({ kind: "read", path: declaringFile });
  return steps;
}
