import { join, relative, resolve } from "node:path";
import { AGENTS } from "../../schemas/dialects.ts";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { findProject, listOtherWorktrees, type Project, type ProjectContext } from "../discovery/project.ts";
import type { AccessRule } from "../sandbox/access.ts";
import type { WorkspaceContext } from "./context.ts";

/** Startup time is quadratic in the number of rules. */
const MAX_WORKTREE_COUNT = 32;

/** The directory that the agent is in, and the checkout that contains it. */
export interface AgentLocation {
  /** A real path. */
  directory: string;
  checkout: Project;
  /** Whether `checkout` is the session's project or one of its worktrees. */
  isSameRepository: boolean;
}

/** The checkouts that a sandbox mounts in addition to the session's project. */
export interface Checkouts {
  /** `undefined` if the agent's directory does not exist or must not be mounted. */
  location: AgentLocation | undefined;
  /** The repository's other worktrees, and the agent's checkout unless that is the project. */
  others: Project[];
}

/** Finds the checkouts for a run whose agent is in `cwd`. */
export function findCheckouts(context: ProjectContext, cwd: string | undefined): Checkouts {
  const worktrees = listOtherWorktrees(context.project, context.places.home);
  const location = findAgentLocation(context, cwd);
  const current = location && location.checkout !== context.project ? [location.checkout] : [];
  const remaining = worktrees.filter(({ root }) => root !== location?.checkout.root);
  return { location, others: [...current, ...remaining.slice(0, MAX_WORKTREE_COUNT)] };
}

/**
 * Returns the rules for `others`. Only the agent's checkout can be writable with `project-write`: a worktree for any
 * hook, and an unrelated directory only if `isUserOwned`.
 */
export function getCheckoutRules(
  { project }: ProjectContext,
  { location, others }: Checkouts,
  { grants, isUserOwned = false }: { grants: readonly string[]; isUserOwned?: boolean },
): AccessRule[] {
  return others.flatMap((checkout): AccessRule[] => {
    const { root, git } = checkout;
    const isWritable =
      grants.includes("project-write") &&
      checkout === location?.checkout &&
      (location.isSameRepository || (isUserOwned && !isWithin(project.root, root)));
    const isNested = project.mountable && isWithin(root, project.root);
    return [
      ...(isNested ? [] : [{ kind: isWritable ? "write" : "read", path: root } as const]),
      ...(git && git.common !== project.git?.common ? [{ kind: "read", path: git.common } as const] : []),
    ];
  });
}

/** Returns `context` as if its project were `checkout`, whose copies of the hooks' files are protected too. */
export function rebaseContext(context: WorkspaceContext, checkout: Project): WorkspaceContext {
  const { places, env, project } = context;
  const getHookFiles = (): string[] =>
    context
      .getHookFiles()
      .flatMap((path) => (isWithin(path, project.root) ? join(checkout.root, relative(project.root, path)) : []));
  return { places, env, project: checkout, getHookFiles };
}

/** Returns `undefined` if `cwd` is not a directory or, unless `isUnsandboxed`, must not be mounted. */
export function findAgentLocation(
  context: ProjectContext,
  cwd: string | undefined,
  isUnsandboxed = false,
): AgentLocation | undefined {
  const { project, places } = context;
  const directory = cwd && resolveRealPath(resolve(cwd));
  if (!directory || !tryStat(directory)?.isDirectory()) return undefined;
  const isInProject = project.mountable && isWithin(directory, project.root);
  const checkout = isInProject && directory === project.root ? project : findProject(directory, places.home);
  const isOtherRepositoryRoot = checkout.mountable && checkout.git !== undefined && checkout.root !== project.root;
  if (isOtherRepositoryRoot && checkout.git?.common === project.git?.common)
    return { directory, checkout, isSameRepository: true };
  if (isInProject && !(isOtherRepositoryRoot && isWithin(checkout.root, project.root)))
    return { directory, checkout: project, isSameRepository: true };
  const isAllowed = isUnsandboxed || isInProject || (checkout.mountable && !isPrivateDirectory(checkout.root, context));
  return isAllowed ? { directory, checkout, isSameRepository: false } : undefined;
}

/** Whether `directory` may hold credentials or conversations, as `~/.ssh` and `~/.config` do, or is part of the system. */
function isPrivateDirectory(directory: string, { places }: ProjectContext): boolean {
  const userDirectories = [places.state, places.config, ...AGENTS.map((agent) => places[agent])].map(resolveRealPath);
  return (
    directory.startsWith(`${places.home}/.`) ||
    ["/proc", "/dev", "/sys", "/etc", "/run/user", "/run/hookcell"].some((path) => isWithin(directory, path)) ||
    userDirectories.some((path) => isWithin(directory, path) || isWithin(path, directory))
  );
}
