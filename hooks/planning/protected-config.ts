import { basename, dirname, join } from "node:path";
import { getProjectConfigPaths, LOCATIONS, PROJECT_CONFIG_DIRECTORIES } from "../../agents/locations.ts";
import { listUserConfig, PROJECT_CONFIG } from "../../agents/protection.ts";
import type { UserDirectories } from "../../agents/user-directories.ts";
import { memoizeByObject } from "../../system/memoize.ts";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import type { ProjectContext } from "../discovery/project.ts";
import type { WorkspaceContext } from "./context.ts";
import { listGrantedPaths } from "./granted-paths.ts";
import type { ProtectedPath } from "./protected-paths.ts";

// Entries of a git directory that git loads or executes with the user's privileges.
const GIT_PROTECTED_ENTRIES = ["config", "config.worktree", "commondir", "hooks", "modules"];

/** Returns the config and code paths that a sandbox must not modify. A `write:` grant opens the project config of an agent that it names. */
export function listProtectedPaths(
  context: WorkspaceContext,
  cwd: string | undefined,
  grants: readonly string[],
): ProtectedPath[] {
  const { places, project } = context;
  const writePaths = listGrantedPaths(context, grants, "write");
  // A grant for an agent's directory, at any depth, does not open the config in it.
  const grantedParents = [...writePaths]
    .filter((path) => PROJECT_CONFIG_DIRECTORIES.includes(basename(path)) && isWithin(path, project.root))
    .map((path) => dirname(path));
  const directories = new Set([...project.folders, cwd ?? project.root, ...grantedParents]);
  const dotGit = join(project.root, ".git");
  return [
    ...[...directories].flatMap((directory): ProtectedPath[] => [
      [join(directory, LOCATIONS.hookcell.projectDirectory)],
      // A `write:` grant for the file would be deeper than the rule for its directory.
      ...getProjectConfigPaths("hookcell", directory).map((path): ProtectedPath => [path, undefined, "if present"]),
      ...PROJECT_CONFIG.filter(([name, entries]) => entries || !writePaths.has(join(directory, name))).map(
        ([name, entries]): ProtectedPath => [
          join(directory, name),
          entries?.filter((entry) => !writePaths.has(join(directory, name, entry))),
        ],
      ),
    ]),
    ...(project.git?.common === dotGit ? [] : [[dotGit] as const]),
    ...(project.git
      ? [project.git.common, project.git.own].map((directory): ProtectedPath => [directory, GIT_PROTECTED_ENTRIES])
      : []),
    ...(writePaths.size > 0 ? listUserProtectedPaths(places) : listUserConfigInProject(context)),
    ...context
      .getHookFiles()
      .flatMap((path): ProtectedPath[] => (path === project.root ? [] : [[path, undefined, "if present"]])),
  ];
}

function listUserProtectedPaths(places: UserDirectories): ProtectedPath[] {
  return [[resolveRealPath(places.config)], ...listUserConfig(places), [places.state]];
}

/** Returns the user config paths inside `project.root`, as in a dotfiles repository. */
const listUserConfigInProject = memoizeByObject(({ places, project }: ProjectContext): ProtectedPath[] =>
  listUserProtectedPaths(places).filter(([path]) => isWithin(path, project.root)),
);
