import { TrackedCache, trackResult } from "../../system/dependencies.ts";
import { memoizeByObject } from "../../system/memoize.ts";
import { isWithin } from "../../system/paths.ts";
import type { Project } from "../discovery/project.ts";
import { type AccessRule, isHostPathVisible, isWritable } from "../sandbox/access.ts";
import type { WriteProtection } from "../sandbox/spec.ts";
import { type Checkouts, findCheckouts, getCheckoutRules, rebaseContext } from "./checkouts.ts";
import type { WorkspaceContext } from "./context.ts";
import { planGitSettings } from "./git-settings.ts";
import { planGrantedPaths } from "./granted-paths.ts";
import { addLiveMasks } from "./masks/live-masks.ts";
import { planMasks, refreshMasks } from "./masks/plan-masks.ts";
import type { RefreshOptions } from "./masks/project-index.ts";
import type { Requirements } from "./preparation.ts";
import { getPrivateDirectory, planSharedDirectories } from "./private-directory.ts";
import { listProtectedPaths } from "./protected-config.ts";
import { type ProtectedPath, protectPaths } from "./protected-paths.ts";
import { getToolchainRules } from "./toolchains.ts";
import { planWriteProtection } from "./write-protection.ts";

export interface WorkspaceOptions {
  /** The key of the private HOME and /tmp. */
  home: string;
  grants: readonly string[];
  masks: readonly string[];
  /** Interpreters that the command names by path. */
  programs?: readonly string[];
  /** The value of PATH. Default: the session's. */
  searchPath?: string | undefined;
  /** The directory in which to start. Outside the project, its checkout is mounted too. */
  cwd: string | undefined;
  /** Whether the process is a managed or user hook. */
  isUserOwned?: boolean;
}

export interface Workspace extends Requirements {
  cwd: string;
  writeProtection: WriteProtection | undefined;
  privateDirectory: string;
  /** HOME, as a path in the sandbox. */
  homePath: string;
}

const getWorkspaceCache = memoizeByObject((_: WorkspaceContext) => new TrackedCache<Workspace>(64));
const getCheckoutCache = memoizeByObject((_: WorkspaceContext) => new TrackedCache<Project[]>(8));

/** Like `planWorkspace`, but hooks with equal `options` share the result, which must not be modified. */
export function planSharedWorkspace(context: WorkspaceContext, options: WorkspaceOptions): Workspace {
  return getWorkspaceCache(context).get(JSON.stringify(options), () => planWorkspace(context, options));
}

/** Computes the access rules of a sandbox. Blocks while it indexes the project, unless `refreshWorkspace` just did. */
export function planWorkspace(context: WorkspaceContext, options: WorkspaceOptions): Workspace {
  const { home, grants, masks, programs = [], searchPath = context.env.PATH ?? "", cwd } = options;
  const { places, project } = context;
  const root = project.mountable ? project.root : undefined;
  const privateDirectory = getPrivateDirectory(context, home);
  const homePath = places.home === "/" ? "/root" : places.home;
  const shared = planSharedDirectories(privateDirectory, homePath, project.root);
  const gitSettings = planGitSettings(context, privateDirectory, grants.includes("git-write"));
  const checkouts = findCheckouts(context, cwd);
  const startDirectory = checkouts.location?.directory ?? root;
  const otherContexts = checkouts.others.map((checkout) => rebaseContext(context, checkout));
  const checkoutRules = getCheckoutRules(context, checkouts, options);

  // Sandboxed code may have replaced a toolchain in another checkout with a symlink to any path.
  const toolchainRules = trackResult(() => getToolchainRules(searchPath, programs, places.home, root)).filter(
    ({ path }) => !checkoutRules.some((rule) => isWithin(path, rule.path)),
  );
  const baseAccess: AccessRule[] = [...toolchainRules, ...checkoutRules];
  if (root) baseAccess.push({ kind: grants.includes("project-write") ? "write" : "read", path: root });
  if (root && project.git)
    baseAccess.push({ kind: grants.includes("git-write") ? "write" : "read", path: project.git.common });
  const { access: grantedAccess, preparation: newPaths } = planGrantedPaths(context, grants, baseAccess);

  const maskOptions = {
    checkouts: listMountedCheckouts(context, checkouts),
    grants,
    masks,
    access: [...shared.access, ...grantedAccess],
    privateDirectory,
  };
  const maskPlan = planMasks(context, maskOptions);
  const hiddenPaths = [places.state, ...maskPlan.hiddenPaths];
  const access: AccessRule[] = [
    ...shared.access,
    ...gitSettings.access,
    ...grantedAccess.filter((rule) => !hiddenPaths.some((path) => isWithin(rule.source ?? rule.path, path))),
  ];
  const denyRules = hiddenPaths
    .filter((path) => isHostPathVisible(path, access))
    .map((path): AccessRule => ({ kind: "deny", path }));
  const listPathsToProtect = (): ProtectedPath[] => [
    ...listProtectedPaths(context, startDirectory, grants),
    ...otherContexts.flatMap((checkoutContext) => listProtectedPaths(checkoutContext, undefined, [])),
    ...maskPlan.protectedPaths,
  ];
  const writeProtection = grantedAccess.some(isWritable)
    ? planWriteProtection(protectPaths(listPathsToProtect(), access, newPaths), places.state)
    : undefined;
  access.push(...maskPlan.access, ...denyRules);
  const preparation = [...shared.preparation, ...newPaths, ...gitSettings.preparation, ...maskPlan.preparation];
  return {
    access: addLiveMasks(access, context, maskOptions),
    preparation,
    cwd: startDirectory ?? homePath,
    writeProtection,
    privateDirectory,
    homePath,
  };
}

/** Updates the indexes that `planWorkspace` reads. Returns a promise if that would block other sessions. */
export function refreshWorkspace(
  context: WorkspaceContext,
  { cwd, ...options }: Pick<WorkspaceOptions, "cwd" | "masks"> & RefreshOptions,
): Promise<unknown> | undefined {
  const checkouts = getCheckoutCache(context).get(cwd ?? "", () =>
    listMountedCheckouts(context, findCheckouts(context, cwd)),
  );
  return refreshMasks(context, { ...options, checkouts });
}

function listMountedCheckouts({ project }: WorkspaceContext, { others }: Checkouts): Project[] {
  return [project, ...others].filter(({ mountable }) => mountable);
}
