import { readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import { PROJECT_CONFIG_DIRECTORIES } from "../../agents/locations.ts";
import type { UserDirectories } from "../../agents/user-directories.ts";
import { type Environment, isWithin, resolveRealPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { listDirectoryNames } from "../../system/tracked-fs.ts";

export interface Project {
  root: string;
  /** The directories from `root` down to the session's working directory. Each may contain config. */
  folders: readonly string[];
  /**
   * Whether `root` can be mounted as a project. `false` for HOME, its ancestors and shared directories such as /tmp.
   */
  mountable: boolean;
  /** Git's common directory, and the Git directory of this worktree. */
  git?: { common: string; own: string };
  /** The directory that scopes approvals: `root`, or the main checkout if `root` is one of its registered worktrees. */
  checkout: string;
}

/** Finds the project that contains `cwd`, without running git or any other program. */
export function findProject(cwd: string, home: string, previousRoot?: string): Project {
  const start = resolveRealPath(resolve(cwd));
  const sharedDirectories = [
    "/tmp",
    "/var/tmp",
    "/run",
    "/proc",
    "/dev",
    "/sys",
    "/etc",
    "/usr",
    resolveRealPath(tmpdir()),
  ];
  const isMountable = (directory: string): boolean =>
    !isWithin(home, directory) && !sharedDirectories.some((path) => isWithin(path, directory));
  const ancestors: string[] = [];
  for (let directory = start; isMountable(directory); directory = dirname(directory)) ancestors.push(directory);

  const findAncestorContaining = (names: readonly string[]) =>
    ancestors.find((directory) => names.some((name) => tryStat(join(directory, name))));
  const root =
    ancestors.find((directory) => directory === previousRoot) ??
    findAncestorContaining([".git"]) ??
    findAncestorContaining(PROJECT_CONFIG_DIRECTORIES) ??
    start;
  return {
    root,
    folders: ancestors.filter((directory) => isWithin(directory, root)).reverse(),
    mountable: ancestors.length > 0 && tryStat(root)?.isDirectory() === true,
    ...findRepository(root),
  };
}

/** A worktree shares the scope of the checkout that lists it. */
export function getProjectScope(project: Project, base: string): string {
  return `project:${join(project.checkout, relative(project.root, base))}`;
}

/**
 * Returns the other checkouts of the repository of `project`. A registration in the Git directory can reference any
 * path, so the checkout must reference the repository in return.
 */
export function listOtherWorktrees({ git, root, checkout, mountable }: Project, home: string): Project[] {
  const registry = git && mountable ? join(git.common, "worktrees") : undefined;
  if (!registry || !tryStat(registry)?.isDirectory()) return [];
  const registeredRoots = listDirectoryNames(registry).flatMap((name) => {
    const dotGit = readPathReference(join(registry, name, "gitdir"), /^(.+)$/m);
    return dotGit ? dirname(dotGit) : [];
  });
  return [...new Set([checkout, ...registeredRoots])]
    .filter((directory) => directory !== root)
    .map((directory) => findProject(directory, home, directory))
    .filter((worktree) => worktree.mountable && worktree.git?.common === git?.common);
}

/**
 * Finds the Git directories of `root`. A `.git` file can reference any path, so its target must reference `root` in
 * return.
 */
function findRepository(root: string): Pick<Project, "git" | "checkout"> {
  const dotGit = join(root, ".git");
  if (tryStat(dotGit)?.isDirectory()) return { git: { common: dotGit, own: dotGit }, checkout: root };
  const gitDirectory = readPathReference(dotGit, /^gitdir: (.*)$/m);
  if (
    gitDirectory &&
    basename(dirname(gitDirectory)) === "worktrees" &&
    readPathReference(join(gitDirectory, "gitdir"), /^(.+)$/m) === dotGit
  ) {
    const common = dirname(dirname(gitDirectory));
    return { git: { common, own: gitDirectory }, checkout: basename(common) === ".git" ? dirname(common) : common };
  }
  if (gitDirectory && readPathReference(join(gitDirectory, "config"), /^\s*worktree = (.*)$/m) === root)
    return { git: { common: gitDirectory, own: gitDirectory }, checkout: root };
  return { checkout: root };
}

/** Returns the path that `pattern` captures in `file` (under 64 KiB), resolved against the directory of `file`. */
function readPathReference(file: string, pattern: RegExp): string | undefined {
  const stats = tryStat(file);
  const path = stats?.isFile() && stats.size < 65_536 ? pattern.exec(readFileSync(file, "utf8"))?.[1] : undefined;
  return path && resolveRealPath(resolve(dirname(file), path.trim()));
}

/** The directories and environment from which a session's sandboxes are planned. */
export interface ProjectContext {
  places: UserDirectories;
  project: Project;
  env: Environment;
}
