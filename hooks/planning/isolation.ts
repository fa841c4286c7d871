import type { Stats } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { tryStat } from "../../system/stat.ts";
import { listDirectoryNames } from "../../system/tracked-fs.ts";
import { type AccessRule, findCoveringRule } from "../sandbox/access.ts";
import { ANCESTOR_PATHS, HOME_PATHS, PYTHON_USER_LIBRARY, TMP_PATHS } from "./autoload-paths.ts";
import { GLOBAL_GIT_CONFIG } from "./git-settings.ts";
import type { HookState } from "./hook-state.ts";
import { listStorageCopies } from "./memory-fallback.ts";
import { listPlaceholderPaths } from "./placeholder-leases.ts";
import type { Requirements } from "./preparation.ts";
import { getToolchainSiblings } from "./toolchains.ts";
import type { Workspace } from "./workspace.ts";

/** Git replaces its config by a rename, which fails on a mount point, so the file is in a mounted directory. */
const GIT_CONFIG_DIRECTORY = "/run/hookcell/git-global";
export const ISOLATION_VARIABLES = { GIT_CONFIG_GLOBAL: `${GIT_CONFIG_DIRECTORY}/config` } as const;

type StatReader = (path: string) => Stats | undefined;

interface AutoloadOptions {
  workspace: Pick<Workspace, "homePath" | "cwd">;
  /** The value of PATH. */
  searchPath: string;
  pinnedPaths: readonly string[];
  /** Directories that variables name, and from which package managers load config. */
  toolDirectories?: readonly string[];
}

interface IsolationOptions extends AutoloadOptions {
  state: HookState;
  /** Autoload paths to mount even if they do not exist yet, because this run will write them. */
  requiredNames: readonly string[];
}

/**
 * Hooks share HOME and /tmp for data. Returns the rules that give one hook its own version of each path there from
 * which programs load code. A path that exists in neither version needs no rule.
 */
export function isolateAutoloadPaths(access: readonly AccessRule[], options: IsolationOptions): Requirements {
  const { state, workspace } = options;
  const requiredNames = new Set([PYTHON_USER_LIBRARY, ...options.requiredNames]);
  const isolated = state.planMount(`${GIT_CONFIG_DIRECTORY}/`, GIT_CONFIG_DIRECTORY, { config: GLOBAL_GIT_CONFIG });
  const sharedRoots = new Map<AccessRule, string[]>();
  for (const rule of access)
    if (rule.kind === "private" && (rule.path === workspace.homePath || rule.path === "/tmp"))
      sharedRoots.set(rule, listStorageCopies(rule.source));
  const placeholderPaths = [...sharedRoots.values()].flat().flatMap((root) => [...listPlaceholderPaths(root)]);
  // The groups' directories are ancestors of each other.
  const statsByPath = new Map<string, Stats | undefined>();
  const getStats: StatReader = (path) => statsByPath.getOrInsertComputed(path, tryStat);
  const mayExist = createExistenceCheck(new Set(placeholderPaths), getStats);
  // The back end is about to create these directories, and the next run must get the same spec.
  const mountAncestors = listAncestors(access.map(({ path }) => path));

  for (const { directory, candidates } of getCandidateGroups(options)) {
    const sharedRule = findCoveringRule(directory, access);
    const roots = sharedRule && sharedRoots.get(sharedRule);
    if (!roots) continue;
    const subpath = directory.slice(sharedRule.path.length);
    const sources = roots.map((root) => root + subpath);
    const isRedirected = roots.some((root) => hasSymlinkComponent(root, root + subpath, getStats));
    for (const { name, path, components } of candidates) {
      const isNeeded =
        isRedirected ||
        requiredNames.has(name) ||
        state.has(name) ||
        (name.endsWith("/") && mountAncestors.has(path)) ||
        sources.some((source) => mayExist(source, components));
      if (!isNeeded || findCoveringRule(path, [...access, ...isolated.access]) !== sharedRule) continue;
      const planned = state.planMount(name, path);
      isolated.access.push(...planned.access);
      isolated.preparation.push(...planned.preparation);
    }
  }
  return isolated;
}

/** Every path that `isolateAutoloadPaths` may isolate, by name. */
export function listAutoloadPaths(options: AutoloadOptions): Map<string, string> {
  return new Map(
    getCandidateGroups(options).flatMap(({ candidates }) => candidates.map(({ name, path }) => [name, path] as const)),
  );
}

interface CandidateGroup {
  directory: string;
  /** `name` is the `HookState` name of `path`; `components` are the segments of `path` relative to `directory`. */
  candidates: { name: string; path: string; components: string[] }[];
}

const candidateCache = new Map<string, CandidateGroup[]>();

function getCandidateGroups(options: AutoloadOptions): CandidateGroup[] {
  const { homePath, cwd } = options.workspace;
  const key = [homePath, cwd, options.searchPath, ...options.pinnedPaths, ...(options.toolDirectories ?? [])].join(
    "\0",
  );
  if (candidateCache.size > 200) candidateCache.clear();
  return candidateCache.getOrInsertComputed(key, () =>
    listCandidates(options).map(([directory, relativeNames]) => ({
      directory,
      candidates: relativeNames.map((relativeName) => {
        const fullName = `${directory}/${relativeName}`;
        const name = fullName.startsWith(`${homePath}/`) ? fullName.slice(homePath.length + 1) : fullName;
        return { name, path: fullName.replace(/\/$/, ""), components: relativeName.split("/").filter(Boolean) };
      }),
    })),
  );
}

function listAncestors(paths: readonly string[]): Set<string> {
  const ancestors = new Set<string>();
  for (const path of paths)
    for (let parent = dirname(path); parent !== "/" && !ancestors.has(parent); parent = dirname(parent))
      ancestors.add(parent);
  return ancestors;
}

/** Pairs of a directory in the sandbox and the autoload paths relative to it. */
function listCandidates({
  workspace,
  searchPath,
  pinnedPaths,
  toolDirectories = [],
}: AutoloadOptions): [string, readonly string[]][] {
  const { homePath, cwd } = workspace;
  const ancestors = listAncestors([cwd, ...pinnedPaths])
    .add(homePath)
    .add("/tmp");
  const searchDirectories = searchPath
    .split(":")
    .filter((entry) => entry.startsWith("/"))
    .map((entry) => resolve(entry));
  return [
    [homePath, HOME_PATHS],
    ["/tmp", TMP_PATHS],
    ...Array.from(ancestors, (directory): [string, string[]] => [directory, ANCESTOR_PATHS]),
    ...toolDirectories.map((directory): [string, string[]] => [dirname(directory), [`${basename(directory)}/`]]),
    ...searchDirectories.map((directory): [string, string[]] => [
      dirname(directory),
      [`${basename(directory)}/`, ...getToolchainSiblings(directory)],
    ]),
  ];
}

/**
 * Returns a function that tests whether a path may exist, and caches directory listings. A symlinked ancestor counts as
 * existing, because its target resolves in the sandbox. A path in `placeholderPaths` does not, because isolating
 * another run's placeholder would make it permanent.
 */
function createExistenceCheck(
  placeholderPaths: ReadonlySet<string>,
  getStats: StatReader,
): (directory: string, components: readonly string[]) => boolean {
  const listings = new Map<string, Set<string> | undefined>();
  const readListing = (directory: string): Set<string> | undefined => listDirectory(directory, getStats(directory));
  return (directory, components) => {
    let parent = directory;
    for (const component of components) {
      const listing = listings.getOrInsertComputed(parent, readListing);
      if (!listing) return true;
      if (!listing.has(component)) return false;
      parent = `${parent}/${component}`;
      if (placeholderPaths.has(parent)) return false;
    }
    return true;
  };
}

/** Undefined if `directory` is a symlink or cannot be listed, in which case any entry may exist. */
function listDirectory(directory: string, stats: Stats | undefined): Set<string> | undefined {
  try {
    return stats?.isSymbolicLink() ? undefined : new Set(stats?.isDirectory() ? listDirectoryNames(directory) : []);
  } catch {
    return undefined;
  }
}

function hasSymlinkComponent(root: string, path: string, getStats: StatReader): boolean {
  return (
    path !== root && (getStats(path)?.isSymbolicLink() === true || hasSymlinkComponent(root, dirname(path), getStats))
  );
}
