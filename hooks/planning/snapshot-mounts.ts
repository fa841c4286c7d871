import { readFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import type { UserDirectories } from "../../agents/user-directories.ts";
import { HookcellError } from "../../system/errors.ts";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import { quoteShellWord } from "../../system/quote.ts";
import { tryStat } from "../../system/stat.ts";
import { listDirectoryNames, pathExists } from "../../system/tracked-fs.ts";
import { formatHookSelector, getProcessCommand } from "../discovery/declaration.ts";
import { type AccessRule, findCoveringRule, isHostPathVisible, isWritable } from "../sandbox/access.ts";
import { type AnyResolved, getEffectiveVersion } from "../session/resolve-hook.ts";
import { listScripts, type Pin } from "../trust/code.ts";
import { expandPathSeparators } from "../trust/command-analysis.ts";
import { expandRootPlaceholder, type PathRoots } from "../trust/path-roots.ts";
import { findMountPoint, getSnapshotPath } from "../trust/snapshots.ts";
import { needsSnapshotPath } from "./executable-snapshots.ts";
import { listStorageCopies } from "./memory-fallback.ts";
import type { PreparationStep } from "./preparation.ts";

/** The location of a hook's code in one run. */
export interface CodeLocation {
  /** The command and its `args`, with the paths of relocated scripts rewritten. */
  words: string[];
  roots: PathRoots;
  /** For each script, the host path of the content that will run. */
  sources: string[];
  /** Path of a pinned file that a script references but that is not mounted at its original path, if any. */
  missingDependency: string | undefined;
  /** The further paths at which snapshots are mounted, in the directory in which the hook starts. */
  mirroredPaths: string[];
  preparation: PreparationStep[];
}

/**
 * Appends rules to `access` that mount the approved snapshot at the code's original path. If that path is missing or
 * has changed type, mounts the snapshot under /run/hookcell/code. If `access` is undefined, the hook is unsandboxed and
 * runs from its original path, or from the snapshot if its code was modified. `startRoots` are the roots as the
 * command resolves them from its working directory, where another checkout may have its own version of the code.
 */
export function planCodeMounts(
  hook: AnyResolved,
  roots: PathRoots,
  startRoots: PathRoots,
  directories: UserDirectories,
  access: AccessRule[] | undefined,
): CodeLocation {
  const { definition, code } = getEffectiveVersion(hook);
  const createStartError = (message: string): Error =>
    new HookcellError("not-started", message, `Review it: hookcell trust ${formatHookSelector(hook.declaration)}`);
  for (const directory of code.loose.map((path) => expandRootPlaceholder(path, roots))) {
    if (access && !isHostPathVisible(directory, access) && resolveRealPath(directory) === directory)
      access.push({ kind: "read", path: directory });
  }

  const { file, source: declarationSource } = hook.declaration;
  // Only project and plugin config is mounted, because user config may contain credentials.
  const declaringFile =
    (declarationSource === "project" || declarationSource === "plugin") && tryStat(file)?.isFile()
      ? resolveRealPath(file)
      : undefined;
  const baseAccess = access && [...access];
  const preparation: PreparationStep[] = [];
  const mirroredPaths: string[] = [];
  const mountedPins = code.pins.map((pin) => {
    const path = expandRootPlaceholder(pin.path, roots);
    const source = hook.approval ? getSnapshotPath(directories, pin) : path;
    if (!pathExists(source)) throw createStartError(`The approved copy of ${path} is missing from ${source}.`);
    if (!access || !baseAccess) return { path, source, runtimePath: hook.trust === "modified" ? source : path };

    const isIntact = hasPinType(path, pin);
    const isPathUnoccupied = (mountPath: string): boolean =>
      !isHostPathVisible(mountPath, baseAccess) && findCoveringRule(mountPath, baseAccess)?.kind !== "deny";
    const runtimePath =
      isIntact || isPathUnoccupied(path) ? path : join("/run/hookcell/code", pin.hash.slice(0, 12), basename(path));
    access.push(
      source === runtimePath ? { kind: "read", path: runtimePath } : { kind: "snapshot", path: runtimePath, source },
    );
    // Snapshots exclude `declaringFile`. A plugin may read its manifest, and git would report the file as deleted.
    if (declaringFile && pin.isFolder && source !== path && isIntact && isWithin(declaringFile, path)) {
      const mountPoint = findMountPoint(source, relative(path, declaringFile));
      if (mountPoint) {
        preparation.push({ kind: "file", path: mountPoint, mode: 0 });
        access.push({ kind: "read", path: declaringFile });
      }
    }
    const alias = pin.alias && expandRootPlaceholder(pin.alias, roots);
    if (alias && isPathUnoccupied(alias)) access.push({ kind: "snapshot", path: alias, source });
    const mirroredPath = expandRootPlaceholder(pin.path, startRoots);
    if (mirroredPath !== path && hasPinType(mirroredPath, pin) && isHostPathVisible(mirroredPath, baseAccess)) {
      access.push({ kind: "snapshot", path: mirroredPath, source });
      mirroredPaths.push(mirroredPath);
    }
    return { path, source, runtimePath: needsSnapshotPath(hook, roots, path, source) ? source : runtimePath };
  });
  const translatePath = (path: string, field: "source" | "runtimePath"): string => {
    const pin = mountedPins.find((candidate) => isWithin(path, candidate.path));
    return pin ? pin[field] + path.slice(pin.path.length) : path;
  };

  const relocatedRoots = { ...roots, plugin: roots.plugin && translatePath(roots.plugin, "runtimePath") };
  const { command, args = [] } = getProcessCommand(definition);
  const words = [command, ...args].map(expandPathSeparators);
  const scripts = listScripts(code);
  // An approval from release 0.1.0 does not record that a path derived from `$(pwd)` depends on the working directory.
  const needsAbsolutePaths = hook.current.code.startsAtBase && !code.startsAtBase;
  const rewrittenOffsets = new Set<number>();
  const scriptsByOffsetDescending = scripts.toSorted((a, b) => getStartOffset(b.at) - getStartOffset(a.at));
  for (const { written, path, missing, at } of scriptsByOffsetDescending) {
    const originalPath = expandRootPlaceholder(path, roots);
    const runtimePath = translatePath(originalPath, "runtimePath");
    const startPath = expandRootPlaceholder(written, startRoots);
    const isRebased = startPath !== expandRootPlaceholder(written, roots);
    const isMirrored = mirroredPaths.some((mirroredPath) => isWithin(resolveRealPath(startPath), mirroredPath));
    if (isRebased && !isMirrored && (missing ? tryStat(startPath) : at === undefined))
      throw createStartError(`The command would run ${startPath} instead of the approved ${originalPath}.`);
    if (missing) {
      const isInSnapshot = hook.approval && translatePath(originalPath, "source") !== originalPath;
      const isLabelled = hook.current.code.unpinned.some((label) => label.startsWith(originalPath));
      if (
        !isInSnapshot &&
        (tryStat(expandRootPlaceholder(written, relocatedRoots)) ||
          (!isLabelled && existsInPrivateDirectory(originalPath, baseAccess ?? [])))
      )
        throw createStartError(`${originalPath} did not exist when the hook was approved.`);
    } else if (expandRootPlaceholder(written, relocatedRoots) === runtimePath && !needsAbsolutePaths && !isRebased)
      continue;
    else if (typeof at === "number") words[at] = runtimePath;
    else if (at) {
      // Several commands can resolve to the same offset, through a variable that contains a file's content.
      if (!rewrittenOffsets.has(at[0]))
        words[0] = `${words[0]?.slice(0, at[0])}${quoteShellWord(runtimePath)}${words[0]?.slice(at[1])}`;
      rewrittenOffsets.add(at[0]);
    } else if (runtimePath !== originalPath || resolveRealPath(expandRootPlaceholder(written, roots)) !== originalPath)
      throw createStartError(
        `${originalPath} has moved, and the command cannot be rewritten to use its approved copy.`,
      );
  }
  const sources = scripts.map(({ path }) => translatePath(expandRootPlaceholder(path, roots), "source"));
  const relocatedPins = access
    ? mountedPins.filter(({ path, source, runtimePath }) => runtimePath !== path && runtimePath !== source)
    : [];
  return {
    words,
    roots: relocatedRoots,
    sources,
    mirroredPaths,
    preparation,
    missingDependency: findMissingDependency(relocatedPins, sources, roots.project),
  };
}

/** Whether `path` is a real path with the file type of `pin`. */
function hasPinType(path: string, pin: Pin): boolean {
  return resolveRealPath(path) === path && tryStat(path)?.isDirectory() === pin.isFolder;
}

/** Whether `path` exists in a directory that hooks write, such as the private HOME. */
function existsInPrivateDirectory(path: string, access: readonly AccessRule[]): boolean {
  const rule = findCoveringRule(path, access);
  if (rule?.source === undefined || !isWritable(rule)) return false;
  return listStorageCopies(rule.source).some((root) => pathExists(join(root, relative(rule.path, path))));
}

function getStartOffset(position: readonly number[] | number | undefined): number {
  return typeof position === "object" ? (position[0] ?? 0) : 0;
}

/** Pinned code that is missing from `path`, and whose snapshot `source` is mounted at another path. */
interface RelocatedPin {
  path: string;
  source: string;
}

/**
 * Returns a file of `relocatedPins` that `scripts` appear to reference at its original path in `project`, where the
 * snapshot is not mounted. A guard often exits 0 when its library or rules file is missing.
 */
export function findMissingDependency(
  relocatedPins: readonly RelocatedPin[],
  scripts: readonly string[],
  project: string,
): string | undefined {
  const projectPins = relocatedPins.filter(({ path }) => isWithin(path, project));
  if (projectPins.length === 0) return undefined;
  const text = scripts.flatMap((script) => (tryStat(script)?.isFile() ? readFileSync(script, "utf8") : [])).join("\n");
  for (const { path, source } of projectPins) {
    if (!text.includes(relative(project, path))) continue;
    const names = tryStat(source)?.isDirectory() ? listDirectoryNames(source) : [""];
    const referencedName = names.find(
      (name) => !scripts.includes(join(source, name)) && text.includes(basename(join(path, name))),
    );
    if (referencedName !== undefined) return join(path, referencedName);
  }
  return undefined;
}
