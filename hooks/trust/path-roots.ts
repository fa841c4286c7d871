import { relative, resolve } from "node:path";
import { PLUGIN_ROOT_VARIABLES, PROJECT_ROOT_VARIABLES } from "../../agents/variables.ts";
import { DIALECTS } from "../../schemas/dialects.ts";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import type { AnyDeclaration } from "../discovery/declaration.ts";
import type { ProjectContext } from "../discovery/project.ts";

/**
 * The root directories of a hook's paths. Approvals store paths as `{project}/guard.py`, so that they remain valid
 * after a plugin moves and in a worktree.
 */
export interface PathRoots {
  project: string;
  repository: string;
  home: string;
  plugin: string | undefined;
}

export const PLACEHOLDERS: PathRoots = {
  project: "{project}",
  repository: "{repository}",
  home: "{home}",
  plugin: "{plugin}",
};

export function getPathRoots(declaration: AnyDeclaration, { project, places, env }: ProjectContext): PathRoots {
  const { base, definition } = declaration;
  const agentDirectory = env[DIALECTS[definition.dialect].projectVariable ?? ""];
  const sessionDirectory =
    (agentDirectory && project.folders.find((directory) => directory === resolveRealPath(agentDirectory))) ||
    project.root;
  return {
    project: base ?? sessionDirectory,
    repository: project.root,
    home: places.home,
    plugin: getPluginRoot(declaration),
  };
}

/** A skill outside a plugin has its own directory as the plugin root. */
export function getPluginRoot({ plugin, activation }: AnyDeclaration): string | undefined {
  return plugin?.root ?? activation?.directory;
}

/** Returns the environment variables in which the agents pass the project and plugin directories to a hook. */
export function getPathVariables({ project, plugin }: PathRoots): [string, string][] {
  const assignValue = (names: string[], value: string | undefined) =>
    value ? names.map((name): [string, string] => [name, value]) : [];
  return [
    ...assignValue([...PROJECT_ROOT_VARIABLES, "HOOKCELL_PROJECT_DIR"], project),
    ...assignValue(PLUGIN_ROOT_VARIABLES, plugin),
  ];
}

export function expandRootPlaceholder(path: string, roots: PathRoots): string {
  const name = parseRootName(path);
  return resolve(name ? `${roots[name] ?? "/nonexistent"}${path.slice(name.length + 2)}` : path);
}

/**
 * Replaces the prefix of `path` with the root placeholder of `referencePath`, or else with `{home}`. Returns `path` if
 * outside both roots.
 */
export function insertRootPlaceholder(path: string, referencePath: string, roots: PathRoots): string {
  for (const name of [parseRootName(referencePath), "home"] as const) {
    const directory = name && roots[name];
    if (directory && isWithin(path, directory)) return `{${name}}/${relative(directory, path)}`.replace(/\/$/, "");
  }
  return path;
}

function parseRootName(path: string): keyof PathRoots | undefined {
  return (["project", "repository", "home", "plugin"] as const).find((name) => path.startsWith(`{${name}}`));
}
