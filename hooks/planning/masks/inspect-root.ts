import { basename, dirname, relative } from "node:path";
import { type ConfigOwner, getUserConfigPaths, LOCATIONS } from "../../../agents/locations.ts";
import { listUserCredentials } from "../../../agents/protection.ts";
import { type MaskPattern, resolveMasks, toAbsoluteGlob } from "../../../policies/masks.ts";
import { createProtectedPathMatcher, isDependencyPath } from "../../../policies/protected-paths.ts";
import { isEnvFile, type SecretKind } from "../../../policies/secret-files.ts";
import { FileStamps } from "../../../system/file-stamps.ts";
import { compileGlobs } from "../../../system/glob.ts";
import type { IndexEntry, PathIndex } from "../../../system/path-index.ts";
import { isWithin, resolveRealPath } from "../../../system/paths.ts";
import { isSystemPath } from "../../../system/system-directories.ts";
import type { ProjectContext } from "../../discovery/project.ts";
import { findCoveringRule } from "../../sandbox/access.ts";
import { AGENT_CONFIG_PATHS, getProjectIndex, getProjectSecretKind, getSettingsKind } from "./project-index.ts";
import { type Repository, readRepository } from "./repositories.ts";
import { rereadSecretFile, type SecretFile, type StampedSecretFile } from "./secret-file.ts";
import { findTrackedFiles } from "./tracked-files.ts";

/** The existing paths below a root directory that a sandbox must not read or must not change. */
export interface RootInspection {
  /** A grant that names one of these exposes it. */
  secrets: SecretFile[];
  /** The matches of the policy's globs, and directories that cannot be searched for secrets. */
  maskedPaths: string[];
  protectedPaths: string[];
  pipes: string[];
}

/** The view of one running sandbox. Opening one of its masked files would look like an exposure of that file. */
export interface InspectionScope {
  isMasked(path: string): boolean;
  inspections: WeakMap<PathIndex, CachedInspection>;
}

interface CachedInspection {
  key: string;
  repositories: Repository[];
  inspection: RootInspection;
  readFiles: Map<string, StampedSecretFile>;
  /** Stamps of the entries that were read, which inotify makes redundant. */
  entryStamps: FileStamps;
  /** Stamps of the files that the index does not cover, such as git's index and the targets of links. */
  otherStamps: FileStamps;
}

/** More secrets than this of one kind in installed packages are published test fixtures, and each would cost a mount. */
const MAX_DEPENDENCY_SECRETS = 32;

const inspections = new WeakMap<PathIndex, CachedInspection>();
let protectedPathMatcher: ((relativePath: string) => boolean) | undefined;

/** Whether the path `relativePath` of a project later runs with the user's authority. The path need not exist. */
export function isProtectedPath(relativePath: string): boolean {
  protectedPathMatcher ??= createProtectedPathMatcher(AGENT_CONFIG_PATHS);
  return protectedPathMatcher(relativePath);
}

/**
 * Inspects `root`, a real path. While nothing changes, the cost does not depend on the number of files. The result may
 * omit the files that `scope` has masked.
 */
export function inspectRoot(
  context: ProjectContext,
  root: string,
  masks: readonly string[],
  scope?: InspectionScope,
): RootInspection {
  const patterns = listRootPatterns(context, root, masks);
  const index = getProjectIndex(root, patterns);
  const key = JSON.stringify([index.version, context.places, context.env.GIT_CONFIG_GLOBAL]);
  const cached = scope?.inspections.get(index) ?? inspections.get(index);
  if (cached?.key === key && !cached.otherStamps.stale && (index.isFullyWatched || !cached.entryStamps.stale))
    return cached.inspection;

  const [entryStamps, otherStamps] = [new FileStamps(), new FileStamps()];
  const { entries } = index;
  const listPaths = (isSelected: (entry: IndexEntry) => boolean): string[] =>
    entries.filter(isSelected).map(({ path }) => path);
  const repositories = listPaths(({ path }) => basename(path) === ".git").map(
    (path) =>
      cached?.repositories.find(
        ({ worktree, configFiles }) => worktree === dirname(path) && configFiles.some((file) => scope?.isMasked(file)),
      ) ?? readRepository(context, dirname(path), otherStamps),
  );
  const candidates = new Map<string, SecretKind>();
  for (const { path, type } of entries) {
    const kind = getProjectSecretKind(path);
    if (kind && (type === "symlink" ? otherStamps : entryStamps).has(path)) candidates.set(path, kind);
  }
  for (const [path, kind] of listUnconventionalSecrets(context, repositories))
    if (isWithin(path, root) && otherStamps.has(path)) candidates.set(path, kind);
  if (scope) for (const path of candidates.keys()) if (scope.isMasked(resolveRealPath(path))) candidates.delete(path);
  const readFiles = new Map(
    candidates.entries().map(([path, kind]) => [path, rereadSecretFile(path, kind, cached?.readFiles.get(path))]),
  );
  const files = omitFixtures(
    [...readFiles.values()].flatMap(({ file }) => file ?? []),
    root,
  ).filter(
    ({ path, realPath, redactedText }) =>
      // A link must not hide a guard's interpreter, or have another secret file redacted in the wrong format.
      path === realPath ||
      ((isWithin(realPath, root) || !isSystemPath(realPath)) &&
        (redactedText === undefined || !candidates.has(realPath))),
  );
  const trackedFiles = findAllTrackedFiles(files, repositories, otherStamps);
  const maskPattern = compileGlobs(patterns.map(toAbsoluteGlob));
  const inspection: RootInspection = {
    secrets: files.filter((file) => !trackedFiles.has(file)),
    maskedPaths: listPaths(({ path, type }) => type === "unlistable" || maskPattern.test(path)),
    protectedPaths: [
      ...listPaths(
        ({ path }) => isProtectedPath(relative(root, path)) && !isProtectedPath(relative(root, dirname(path))),
      ),
      ...repositories.flatMap(({ gitDirectory, configFiles, executedPaths }) => [
        gitDirectory,
        ...configFiles,
        ...executedPaths,
      ]),
      // A modified env file would be masked in the next run, and break git there.
      ...[...trackedFiles]
        .map(({ path }) => path)
        .filter((path) => dirname(path) === root && isEnvFile(basename(path))),
    ],
    pipes: listPaths(({ type }) => type === "pipe"),
  };
  (scope?.inspections ?? inspections).set(index, {
    key,
    repositories,
    inspection,
    readFiles,
    entryStamps,
    otherStamps,
  });
  return inspection;
}

/** Returns the globs of `masks` that can match below `root`. A relative glob is relative to `root`. */
export function listRootPatterns({ places }: ProjectContext, root: string, masks: readonly string[]): MaskPattern[] {
  return resolveMasks(masks, places.home, root)
    .patterns.map(({ directory, glob }) => ({ directory: resolveRealPath(directory), glob }))
    .filter(({ directory }) => isWithin(directory, root) || isWithin(root, directory));
}

/** Returns the files that hold secrets whatever their name: git's includes, and user files in a dotfiles repository. */
function listUnconventionalSecrets({ places }: ProjectContext, repositories: Repository[]): [string, SecretKind][] {
  const settings = (Object.keys(LOCATIONS) as ConfigOwner[]).flatMap((owner) => getUserConfigPaths(owner, places));
  return [
    ...repositories.flatMap(({ configFiles }) =>
      configFiles.map((path): [string, SecretKind] => [resolveRealPath(path), "lines"]),
    ),
    ...settings.map((path): [string, SecretKind] => [resolveRealPath(path), getSettingsKind(path)]),
    ...listUserCredentials(places).map((path): [string, SecretKind] => [path, "secret"]),
  ];
}

function findAllTrackedFiles(files: SecretFile[], repositories: Repository[], stamps: FileStamps): Set<SecretFile> {
  const worktrees = repositories.map((repository) => ({ path: repository.worktree, repository }));
  const readFiles = files.filter((file): file is SecretFile & { bytes: Buffer } => file.bytes !== undefined);
  const groups = Map.groupBy(readFiles, ({ realPath }) => findCoveringRule(realPath, worktrees)?.repository);
  return new Set(
    [...groups].flatMap(([repository, group]) => (repository ? findTrackedFiles(group, repository, stamps) : [])),
  );
}

function omitFixtures(files: SecretFile[], root: string): SecretFile[] {
  const groups = Map.groupBy(files, ({ path, kind }) => (isDependencyPath(relative(root, path)) ? kind : undefined));
  return [...groups].flatMap(([kind, group]) => (kind && group.length > MAX_DEPENDENCY_SECRETS ? [] : group));
}
