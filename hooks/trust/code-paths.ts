import { type Dirent, readdirSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join, relative, resolve } from "node:path";
import { collectFromAgents } from "../../agents/index.ts";
import type { UserDirectories } from "../../agents/user-directories.ts";
import { AGENTS } from "../../schemas/dialects.ts";
import { memoizeByObject } from "../../system/memoize.ts";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { isSystemPath } from "../../system/system-directories.ts";
import type { AnyDeclaration } from "../discovery/declaration.ts";
import type { ProjectContext } from "../discovery/project.ts";
import type { ScriptWord } from "../shell/scripts.ts";
import { analyzeHookCommand } from "./command-analysis.ts";
import { expandRootPlaceholder, getPathRoots, type PathRoots } from "./path-roots.ts";

const AGENT_DIRECTORY_NAMES = collectFromAgents(({ locations }) => locations.projectDirectory);

/** Lists the paths of the code of `declaration`, without reading file contents. */
export function listCodePaths(declaration: AnyDeclaration, context: ProjectContext): string[] {
  const { definition, plugin } = declaration;
  const roots = getPathRoots(declaration, context);
  const scripts = selectScripts(analyzeHookCommand(definition, roots.plugin !== undefined).scripts, roots).map((word) =>
    resolveRealPath(expandRootPlaceholder(resolveScriptPath(word, roots), roots)),
  );
  return [
    ...(plugin ? [plugin.root] : []),
    ...scripts.map((script) => (isSharedDirectory(dirname(script), roots, context) ? script : dirname(script))),
    ...expandPinGlobs(declaration, context),
  ];
}

/** Selects the candidates that can run, given the files that exist now. */
export function selectScripts(candidates: readonly ScriptWord[], roots: PathRoots): ScriptWord[] {
  const getStats = (path: string) => tryStat(expandRootPlaceholder(path, roots), statSync);
  const selected = candidates.filter(
    ({ path, optional, isIndirect, missingDirectories }) =>
      !(optional && isIndirect && !getStats(path)) &&
      !missingDirectories.some((directory) => getStats(directory)?.isDirectory()),
  );
  // A word with several candidates cannot be replaced by the path of one copy.
  return selected.map((word) =>
    selected.some(({ at, path }) => path !== word.path && String(at) === String(word.at))
      ? { ...word, at: undefined }
      : word,
  );
}

/**
 * Returns the files that match `definition.pin`. Matches of a project or plugin hook are limited to that project or
 * plugin.
 */
export function expandPinGlobs(
  { definition, plugin, base, file }: AnyDeclaration,
  { places, project }: ProjectContext,
): string[] {
  if (definition.pin.length === 0) return [];
  // Few hooks have globs, and the package takes 10 ms to load.
  const { globSync }: typeof import("tinyglobby") = createRequire(import.meta.url)("tinyglobby");
  const patterns = definition.pin.map((pattern) => pattern.replace(/^~\//, () => `${places.home}/`));
  const boundary = plugin?.root ?? (base ? project.root : "/");
  // Globs are expanded before approval, so limit the search: a repository must not trigger a scan of the whole file
  // system.
  const isSearchable = (directory: string): boolean => isWithin(directory, boundary) || isWithin(boundary, directory);
  const listDirectory = (directory: string): Dirent[] =>
    isSearchable(resolveRealPath(resolve(directory))) ? readdirSync(directory, { withFileTypes: true }) : [];
  const files = globSync(patterns, {
    cwd: plugin?.root ?? base ?? dirname(file),
    absolute: true,
    dot: true,
    followSymbolicLinks: false,
    fs: { readdirSync: listDirectory as unknown as typeof readdirSync },
  });
  return files
    .map(resolveRealPath)
    .filter((path) => isWithin(path, boundary))
    .sort();
}

/**
 * Resolves a relative script path against the plugin root if the file exists there, as some plugins expect for
 * `./scripts/x.sh`.
 */
export function resolveScriptPath(
  { path, relative: isRelative, isIndirect, at }: ScriptWord,
  roots: PathRoots,
): string {
  if (isIndirect && at === undefined) return path;
  const inPlugin = path.replace("{project}", "{plugin}");
  return isRelative && roots.plugin && tryStat(expandRootPlaceholder(inPlugin, roots)) ? inPlugin : path;
}

/** Tests whether `directory` is shared with unrelated files, as HOME, the project root and `PATH` entries are. */
export function isSharedDirectory(
  directory: string,
  roots: PathRoots,
  { places, project, env }: ProjectContext,
): boolean {
  return (
    [roots.project, project.root, places.home, "/tmp", "/etc", "/opt", "/usr/local", "/var/tmp"].some((path) =>
      isWithin(path, directory),
    ) ||
    getConfigDirectories(places).includes(directory) ||
    AGENT_DIRECTORY_NAMES.includes(basename(directory)) ||
    (isSystemPath(directory) && /^s?bin$/.test(basename(directory))) ||
    (env.PATH ?? "").split(":").includes(directory)
  );
}

/**
 * Memoized per session, because `isSharedDirectory` runs for each script at each event and most of these paths do not
 * exist.
 */
const getConfigDirectories = memoizeByObject((directories: UserDirectories): string[] =>
  [...AGENTS.map((agent) => directories[agent]), dirname(directories.config)].map(resolveRealPath),
);

/**
 * Tests whether `path` is hookcell state or a user's dotfile, which a project or plugin must not read by declaring it
 * as a script.
 */
export function isPrivatePath(path: string, context: ProjectContext): boolean {
  const { home, state } = context.places;
  return (
    isWithin(path, state) ||
    (isWithin(path, home) && relative(home, path).startsWith(".") && !isUserScriptDirectory(dirname(path), context))
  );
}

function isUserScriptDirectory(directory: string, { places }: ProjectContext): boolean {
  const scriptDirectories = AGENTS.flatMap((agent) =>
    ["hooks", "scripts", "skills"].map((name) => join(places[agent], name)),
  );
  return [...scriptDirectories, join(places.home, ".local/bin")].some((path) =>
    isWithin(directory, resolveRealPath(path)),
  );
}
