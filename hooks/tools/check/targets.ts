import { statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import {
  type ConfigOwner,
  getProjectConfigPaths,
  getUserConfigPaths,
  getUserDirectory,
  LOCATIONS,
} from "../../../agents/locations.ts";
import type { UserDirectories } from "../../../agents/user-directories.ts";
import { AGENTS, type Agent, DEFAULT_DIALECT } from "../../../schemas/dialects.ts";
import { HookcellError } from "../../../system/errors.ts";
import { isWithin, resolveRealPath } from "../../../system/paths.ts";
import { tryStat } from "../../../system/stat.ts";
import type { Origin } from "../../discovery/declaration.ts";
import { listConfigOwners } from "../../discovery/discover.ts";
import { MANIFESTS } from "../../discovery/plugin.ts";
import { findProject, type Project } from "../../discovery/project.ts";

/** The project, config files and plugin that a path argument resolves to. */
export interface CheckTarget {
  project: Project;
  files: Omit<Origin, "scope">[];
  /** A plugin's root. */
  plugin?: string | undefined;
}

/** Resolves `path` to a check target. If `path` is undefined, uses the plugin or project that contains `cwd`. */
export function resolveCheckTarget(
  path: string | undefined,
  cwd: string,
  directories: UserDirectories,
  selectedAgent: Agent | undefined,
): CheckTarget {
  const absolutePath = resolve(cwd, path ?? ".");
  const stats = tryStat(absolutePath, statSync);
  if (!stats)
    throw new HookcellError("usage", `${absolutePath} does not exist.`, "Name a config file, a plugin or a project.");

  if (!stats.isDirectory()) {
    // Only the directory is resolved, so a symlinked file is classified by the name of the link.
    const directory = resolveRealPath(dirname(absolutePath));
    const file = join(directory, basename(absolutePath));
    const project = findProject(directory, directories.home);
    const origin = inferOrigin(file, directories);
    const plugin = origin ? undefined : findPluginRoot(file);
    const standaloneOrigin = {
      file,
      source: "user",
      owner: "hookcell",
      dialect: selectedAgent ?? DEFAULT_DIALECT,
      named: true,
    } as const;
    return { project, plugin, files: plugin ? [] : [origin ?? standaloneOrigin] };
  }

  const directory = resolveRealPath(absolutePath);
  const project = findProject(directory, directories.home);
  const bases = path === undefined ? project.folders : [directory, dirname(directory)];
  const files = listConfigOwners(selectedAgent)
    .flatMap((owner) => [
      ...([directories.home, resolveRealPath(getUserDirectory(owner, directories))].includes(directory)
        ? getUserConfigPaths(owner, directories)
        : []),
      ...bases
        .flatMap((base) => getProjectConfigPaths(owner, base))
        .filter((file) => !path || isWithin(file, directory)),
    ])
    .filter((file, index, all) => tryStat(file) && all.indexOf(file) === index)
    .flatMap((file) => inferOrigin(file, directories) ?? []);
  const isConfigDirectory = files.some(({ file }) => resolveRealPath(dirname(file)) === directory);
  const candidates = isConfigDirectory ? [] : path === undefined ? [directory, ...bases.toReversed()] : [directory];
  return { project, files, plugin: candidates.find(hasManifest) ?? candidates.find(hasHooksFile) };
}

export function listPluginAgents(root: string): Agent[] {
  return MANIFESTS.flatMap(([agent, name]) => (tryStat(join(root, name)) ? agent : []));
}

function hasManifest(directory: string): boolean {
  return listPluginAgents(directory).length > 0;
}

function hasHooksFile(directory: string): boolean {
  return ["hooks/hooks.json", "hooks.json"].some((name) => tryStat(join(directory, name)));
}

/** Returns the plugin root if `file` is a plugin's manifest or `hooks.json`. */
function findPluginRoot(file: string): string | undefined {
  const directory = dirname(file);
  const isManifest = MANIFESTS.some(([, name]) => file.endsWith(`/${name}`));
  if (!isManifest && basename(file) !== "hooks.json") return undefined;
  if (hasManifest(directory)) return directory;
  return isManifest || basename(directory) === "hooks" ? dirname(directory) : undefined;
}

/** Infers the owner and source of `file` from its path. */
function inferOrigin(file: string, directories: UserDirectories): Omit<Origin, "scope"> | undefined {
  const owners = listConfigOwners(undefined);
  const createOrigin = (owner: ConfigOwner, source: Origin["source"], base?: string) =>
    ({ file, owner, source, base, dialect: owner === "hookcell" ? DEFAULT_DIALECT : owner }) as const;
  const base = dirname(dirname(file));
  for (const owner of owners) {
    const isSameFile = (configPath: string): boolean => resolveRealPath(configPath) === resolveRealPath(file);
    if (getUserConfigPaths(owner, directories).some(isSameFile)) return createOrigin(owner, "user");
    if (getProjectConfigPaths(owner, base).includes(file)) return createOrigin(owner, "project", base);
    if (isWithin(file, LOCATIONS[owner].managedDirectory)) return createOrigin(owner, "managed");
  }
  // Managed files are also recognized by base name, because operators check them in a repository before deploying to
  // /etc.
  const managedFileAgents = AGENTS.filter((agent) => LOCATIONS[agent].managed.includes(basename(file)));
  const owner = managedFileAgents.find((agent) => !LOCATIONS[agent].user.includes(basename(file)));
  return owner && createOrigin(owner, "managed");
}
