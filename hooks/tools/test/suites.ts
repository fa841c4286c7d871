import { readdirSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { PROJECT_CONFIG_DIRECTORIES } from "../../../agents/locations.ts";
import { HookcellError } from "../../../system/errors.ts";
import { resolveRealPath } from "../../../system/paths.ts";
import { tryStat } from "../../../system/stat.ts";
import type { HooksOptions } from "../../discovery/hooks-options.ts";
import { findEnclosingPlugin } from "../../discovery/plugin.ts";
import { findProject } from "../../discovery/project.ts";

/** Case files and the hooks under test: those of `configs` and `plugins`, or the project's if both are empty. */
export interface Suite {
  files: string[];
  cwd: string;
  configs: string[];
  plugins: string[];
}

const CASE_FILE = /\.cases\.(jsonc?|toml)$/;

/** Each of `paths` is a case file or a directory. If `paths` is empty, the directories of the hooks are searched. */
export function findSuites(paths: readonly string[], options: HooksOptions, cwd: string, home: string): Suite[] {
  const resolvePaths = (list: readonly string[] = []): string[] => list.map((path) => resolveExistingPath(path, cwd));
  const [configs, plugins, explicitPaths] = [
    resolvePaths(options.configs),
    resolvePaths(options.plugins),
    resolvePaths(paths),
  ];
  if (configs.length + plugins.length > 0) {
    const searchPaths = explicitPaths.length > 0 ? explicitPaths : [...plugins, ...configs.map(dirname)];
    return [{ files: findCaseFiles(searchPaths), cwd, configs, plugins }];
  }
  return (explicitPaths.length > 0 ? explicitPaths : [resolveRealPath(cwd)]).map((path) => {
    const directory = tryStat(path)?.isDirectory() ? path : dirname(path);
    const project = findProject(directory, home);
    const plugin = findEnclosingPlugin(directory, project.git ? project.root : "/");
    const hookDirectories =
      plugin ?? project.folders.flatMap((base) => PROJECT_CONFIG_DIRECTORIES.map((name) => join(base, name)));
    const isNarrowed = explicitPaths.length > 0 && path !== project.root;
    const files = findCaseFiles(isNarrowed ? [path] : [path, hookDirectories].flat());
    // `sessionCwd` must be outside any config directory, because discovery finds those from their parent.
    const sessionCwd = project.folders.findLast(
      (base) => !base.split("/").some((name) => PROJECT_CONFIG_DIRECTORIES.includes(name)),
    );
    return { files, cwd: sessionCwd ?? project.root, configs: [], plugins: plugin ? [plugin] : [] };
  });
}

function resolveExistingPath(path: string, cwd: string): string {
  if (tryStat(resolve(cwd, path), statSync)) return resolveRealPath(resolve(cwd, path));
  throw new HookcellError("usage", `${path} does not exist.`, "Check its path.");
}

function findCaseFiles(searchPaths: readonly string[]): string[] {
  const listCaseFiles = (directory: string): string[] =>
    (tryStat(directory, statSync)?.isDirectory() ? readdirSync(directory).sort() : [])
      .filter((name) => CASE_FILE.test(name))
      .map((name) => join(directory, name));
  const files = searchPaths.flatMap((path) =>
    tryStat(path)?.isFile() ? path : ["", "test", "tests"].flatMap((name) => listCaseFiles(join(path, name))),
  );
  if (files.length > 0) return [...new Set(files)];
  throw new HookcellError(
    "cases-missing",
    `There is no *.cases.json in ${searchPaths.filter((path) => tryStat(path)).join(", ")}, or in a tests subdirectory.`,
    "Specify a case file or a plugin directory, or create one: hookcell init",
  );
}
