import { statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { collectFromAgents } from "../../agents/index.ts";
import { isEnvFile } from "../../policies/secret-files.ts";
import { HookcellError } from "../../system/errors.ts";
import { readFilePrefix } from "../../system/file-prefix.ts";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { isSystemPath } from "../../system/system-directories.ts";
import { type AnyDeclaration, formatCommandLine, getDeclaredValues } from "../discovery/declaration.ts";
import type { ProjectContext } from "../discovery/project.ts";
import { findEncodingError } from "../shell/encoding-check.ts";
import { SCRIPT_EXTENSION } from "../shell/interpreters.ts";
import type { Place, ScriptWord } from "../shell/scripts.ts";
import { parseShebang } from "../shell/shebang.ts";
import { expandPinGlobs, isPrivatePath, isSharedDirectory, resolveScriptPath, selectScripts } from "./code-paths.ts";
import { analyzeHookCommand } from "./command-analysis.ts";
import { expandRootPlaceholder, getPathRoots, insertRootPlaceholder, type PathRoots } from "./path-roots.ts";
import { listLoadedPaths } from "./script-loads.ts";
import { findVariableNames, type Tree, type TreeContents, type TreeRules } from "./tree.ts";

/**
 * A directory or file that an approval covers. Paths start with a root placeholder such as `{project}` where possible.
 */
export interface Pin {
  path: string;
  isFolder: boolean;
  hash: string;
  /** The path that the command uses, if that path contains a symbolic link. */
  alias?: string | undefined;
}

export interface Script {
  /** The path as written in the command. `path` is the real path. */
  written: string;
  path: string;
  missing: boolean;
  at: Place | undefined;
}

/** The code of one version of a hook. */
export interface CodeManifest {
  pins: Pin[];
  scripts: Script[];
  /** Indirect scripts that add no pin. They are not an input of the digest. */
  extraScripts?: Script[];
  /** Directories that exceed `DIRECTORY_LIMITS`. The hook reads their current, unpinned contents. */
  loose: string[];
  /** The shebang interpreters that are outside the system directories. */
  programs?: string[];
  /** An error message with a hint for each script whose encoding or line endings prevent execution. */
  misSaved?: string[];
  /** Descriptions of the code that the hook runs and that no pin covers. */
  unpinned: string[];
  /** The environment variable names that the code references. */
  names: string[];
  /** Whether the command has a relative script path, which requires the project directory as the working directory. */
  startsAtBase: boolean;
}

/**
 * Hashes `directory`, or only `fileName` in that directory. Returns `undefined` if the tree exceeds the limits in
 * `rules`.
 */
export type TreeHasher = (
  directory: string,
  rules: TreeRules,
  fileName: string | undefined,
  key: string,
) => (TreeContents & { tree: Tree }) | undefined;

/** The files and directories that the agents create inside an installed plugin. */
const PLUGIN_METADATA_ENTRIES = collectFromAgents(({ plugins }) => plugins.metadataEntries);

const DIRECTORY_LIMITS = { maxFiles: 2000, maxBytes: 64 * 1024 * 1024 };
const HARD_LIMITS = { maxFiles: 200_000, maxBytes: 2 * 1024 ** 3 };

/** Finds and hashes the code that a hook would run now. `trees` holds each pin's files, by hash. `ignoredPaths` are left out of the pins. */
export function buildCodeManifest(
  declaration: AnyDeclaration,
  context: ProjectContext,
  hashTree: TreeHasher,
  ignoredPaths: readonly string[] = [],
): { code: CodeManifest; trees: Map<string, Tree> } {
  const { definition, plugin, source } = declaration;
  const { places, project } = context;
  const roots = getPathRoots(declaration, context);
  const analysis = analyzeHookCommand(definition, roots.plugin !== undefined);
  const code: CodeManifest = {
    pins: [],
    scripts: [],
    loose: [],
    unpinned: [...analysis.unpinned],
    names: [],
    startsAtBase: false,
  };
  const trees = new Map<string, Tree>();
  const names = new Set(
    findVariableNames([formatCommandLine(definition), ...Object.values(getDeclaredValues(definition))].join("\n")),
  );

  const isUserOrManaged = source === "user" || source === "managed";
  const isInProject = (path: string): boolean => project.mountable && isWithin(path, project.root);
  // Exclude config files from pins, so that reformatting one does not invalidate the approval.
  const configFiles = [declaration.file, ...["hooks.json", "config.toml"].map((name) => join(places.config, name))].map(
    resolveRealPath,
  );
  const metadataPaths = (plugin ? PLUGIN_METADATA_ENTRIES : [])
    .map((name) => expandRootPlaceholder(`{plugin}/${name}`, roots))
    .filter(
      (path) =>
        !analysis.scripts.some((word) =>
          isWithin(resolveRealPath(expandRootPlaceholder(resolveScriptPath(word, roots), roots)), path),
        ),
    );
  const excludedPaths = [...configFiles, ...metadataPaths, ...ignoredPaths];
  // Exclude `__pycache__`: bytecode can override the source file, cannot be reviewed, and is optional for Python.
  const isExcluded = (path: string): boolean =>
    excludedPaths.includes(path) ||
    path.endsWith("/__pycache__") ||
    path === places.state ||
    (dirname(path) === project.root && isEnvFile(basename(path)));
  const rules = {
    isExcluded,
    shouldFollowLink: (target: string) => isUserOrManaged || (source === "project" && isInProject(target)),
  };

  /** Maps the target of each symbolic link that a snapshot preserves to the link's path. */
  const linkTargets = new Map<string, string>();
  const pinned = new Set<string>();
  const isPinned = (path: string): boolean => pinned.has(path) || (path !== dirname(path) && isPinned(dirname(path)));

  function addPin(
    realPath: string,
    referencePath: string,
    isDirectory: boolean,
    limits = HARD_LIMITS,
    declaredPath = realPath,
  ): boolean {
    if (isPinned(realPath)) return true;
    const [directory, fileName] = isDirectory ? [realPath, undefined] : [dirname(realPath), basename(realPath)];
    const key = [realPath, source, ...excludedPaths.filter((file) => isWithin(file, realPath))].join("\0");
    const hashed = hashTree(directory, { ...rules, ...limits }, fileName, key);
    if (!hashed && limits === HARD_LIMITS) {
      throw new HookcellError(
        "code-too-large",
        `${realPath} is over the limit of ${limits.maxFiles} files or 2 GiB.`,
        "Move the files that the hook does not need to another directory.",
      );
    }
    if (!hashed) return false;
    if (hashed.tree.entries.length === 0 && !isDirectory) return true;
    code.pins.push({
      path: insertRootPlaceholder(realPath, referencePath, roots),
      isFolder: isDirectory,
      hash: hashed.hash,
      alias: declaredPath === realPath ? undefined : insertRootPlaceholder(declaredPath, referencePath, roots),
    });
    pinned.add(realPath);
    trees.set(hashed.hash, hashed.tree);
    for (const entry of hashed.tree.entries) {
      if ("link" in entry)
        linkTargets.set(resolve(directory, dirname(entry.name), entry.link), join(directory, entry.name));
    }
    for (const name of hashed.names) names.add(name);
    return true;
  }

  function pinScript(realPath: string, declaredPath: string, referencePath: string): void {
    if (plugin && isWithin(realPath, plugin.root)) return;
    const directory = dirname(realPath);
    const isShared = isSharedDirectory(directory, roots, context);
    const declaredDirectory = resolveRealPath(dirname(declaredPath)) === directory ? dirname(declaredPath) : directory;
    if (!isShared && addPin(directory, referencePath, true, DIRECTORY_LIMITS, declaredDirectory)) return;
    addPin(realPath, referencePath, false, HARD_LIMITS, declaredPath);
    code.unpinned.push(`whatever ${basename(realPath)} loads from ${directory} (only the script is pinned there)`);
    if (!isShared) code.loose.push(insertRootPlaceholder(directory, referencePath, roots));
  }

  function addScript(word: ScriptWord): void {
    const referencePath = resolveScriptPath(word, roots);
    const declaredPath = expandRootPlaceholder(referencePath, roots);
    const realPath = resolveRealPath(declaredPath);
    const stats = tryStat(realPath, statSync);
    if (word.optional && !stats) return;
    code.startsAtBase ||= word.relative;
    if (hasParentOfLink(referencePath, roots))
      code.unpinned.push(`${declaredPath} (its path has .. after a symbolic link)`);
    const isForbidden =
      !isUserOrManaged &&
      !isInProject(realPath) &&
      !(plugin && isWithin(realPath, plugin.root)) &&
      isPrivatePath(realPath, context);
    if (isForbidden) code.unpinned.push(`${declaredPath} (private to the user, so it needs a read: grant)`);
    else if (stats?.isDirectory() && realPath !== plugin?.root && isSharedDirectory(realPath, roots, context))
      code.unpinned.push(`${declaredPath} (an entire directory)`);
    else {
      const pinCount = code.pins.length;
      if (stats?.isDirectory()) addPin(realPath, referencePath, true);
      else if (stats) pinScript(realPath, declaredPath, referencePath);
      const fileHeader = stats?.isFile() && !word.optional ? readFilePrefix(realPath, 256) : "";
      const encodingError = findEncodingError(realPath, fileHeader, word.direct);
      if (encodingError) code.misSaved = [...(code.misSaved ?? []), `${basename(realPath)} ${encodingError}`];
      const interpreter = word.direct ? parseShebang(fileHeader)?.[0] : undefined;
      if (interpreter?.startsWith("/") && !isSystemPath(interpreter)) {
        code.programs = [...(code.programs ?? []), interpreter];
        code.unpinned.push(`${interpreter} (the interpreter)`);
      }
      // A script that is a symbolic link may also load files from the link's directory.
      const linkDirectory = resolveRealPath(dirname(declaredPath));
      if (
        stats &&
        linkDirectory !== dirname(realPath) &&
        (isUserOrManaged || isInProject(linkDirectory)) &&
        !isSharedDirectory(linkDirectory, roots, context)
      )
        addPin(linkDirectory, referencePath, true, DIRECTORY_LIMITS, dirname(declaredPath));
      const script = {
        written: word.path,
        path: insertRootPlaceholder(realPath, referencePath, roots),
        missing: !stats,
        at: word.at,
      };
      if (word.isIndirect && code.pins.length === pinCount) code.extraScripts = [...(code.extraScripts ?? []), script];
      else code.scripts.push(script);
    }
  }

  if (plugin) addPin(plugin.root, "{plugin}", true);
  const scripts = selectScripts(analysis.scripts, roots);
  for (const word of scripts) if (!word.isIndirect) addScript(word);
  for (const file of expandPinGlobs(declaration, context))
    addPin(file, plugin ? "{plugin}" : isUserOrManaged ? "{home}" : "{project}", false);
  // Add indirect scripts last, so that the order of the other pins, and therefore the digest, is unchanged.
  for (const word of scripts) if (word.isIndirect) addScript(word);

  for (const [target, link] of linkTargets)
    if (!isPinned(target) && !isSystemPath(target)) code.unpinned.push(`${link} (a link to ${target})`);
  for (const { path, label, optional } of analysis.references) {
    const realPath = resolveRealPath(expandRootPlaceholder(path, roots));
    if (!isPinned(realPath) && (!optional || tryStat(realPath))) code.unpinned.push(label);
  }
  for (const { path, missing } of listScripts(code)) {
    const realPath = expandRootPlaceholder(path, roots);
    for (const loaded of listLoadedPaths(realPath).map((path) => expandRootPlaceholder(path, roots)))
      if (!isPinned(loaded) && !isPinned(resolveRealPath(loaded)) && !isSystemPath(loaded))
        code.unpinned.push(`${loaded} (${basename(realPath)} loads code from it)`);
    // A hook may generate its only script in the private HOME or /tmp. A name without an extension may be a subcommand.
    const mayBeGenerated = !isInProject(realPath) && code.scripts.every((script) => script.missing);
    const isUnchecked = analysis.writesFiles || mayBeGenerated || !SCRIPT_EXTENSION.test(realPath);
    if (missing && isUnchecked && !isPinned(realPath))
      code.unpinned.push(`${realPath} (missing now, and found at run time)`);
  }
  return { code: { ...code, unpinned: [...new Set(code.unpinned)], names: [...names].sort() }, trees };
}

export function listScripts({ scripts, extraScripts = [] }: CodeManifest): Script[] {
  return [...scripts, ...extraScripts];
}

/**
 * Tests for `..` after a symbolic link in `path`. The kernel resolves `link/..` from the link's target, whereas
 * `expandRootPlaceholder` removes both segments.
 */
function hasParentOfLink(path: string, roots: PathRoots): boolean {
  return path
    .matchAll(/\/\.\.(?=\/|$)/g)
    .some(({ index }) => tryStat(expandRootPlaceholder(path.slice(0, index), roots))?.isSymbolicLink());
}
