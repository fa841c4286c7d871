import { basename, dirname, join, relative } from "node:path";
import { PROJECT_CONFIG_DIRECTORIES } from "../../../agents/locations.ts";
import { createMaskMatcher, resolveMasks, toAbsoluteGlob } from "../../../policies/masks.ts";
import { isDependencyPath } from "../../../policies/protected-paths.ts";
import { trackResult } from "../../../system/dependencies.ts";
import { sha256 } from "../../../system/hash.ts";
import { isWithin, resolveRealPath } from "../../../system/paths.ts";
import { SYSTEM_DIRECTORIES } from "../../../system/system-directories.ts";
import type { Project, ProjectContext } from "../../discovery/project.ts";
import { type AccessRule, isHostPathVisible } from "../../sandbox/access.ts";
import { listGrantedPaths } from "../granted-paths.ts";
import type { Requirements } from "../preparation.ts";
import type { ProtectedPath } from "../protected-paths.ts";
import { type InspectionScope, inspectRoot, listRootPatterns } from "./inspect-root.ts";
import { getPatternIndex, type RefreshOptions, refreshProjectIndex } from "./project-index.ts";
import type { SecretFile } from "./secret-file.ts";
import { listSystemSecrets } from "./system-secrets.ts";

export interface MaskOptions {
  /** The checkouts that the sandbox mounts. Relative masks apply to each. */
  checkouts: readonly Project[];
  grants: readonly string[];
  masks: readonly string[];
  /** The sandbox's rules before masking. */
  access: readonly AccessRule[];
  privateDirectory: string;
}

/** `access` has the rules that replace a config file with a copy without credentials. */
export interface MaskPlan extends Requirements {
  /** The real paths to deny. */
  hiddenPaths: string[];
  protectedPaths: ProtectedPath[];
}

/** Plans the masks and the read-only paths below `options.checkouts` and in the system's config. */
export function planMasks(context: ProjectContext, options: MaskOptions): MaskPlan {
  const { checkouts, privateDirectory } = options;
  const { writePaths, inspections, maskedPaths, secrets, hiddenPaths, redactedSecrets } = findMaskedFiles(
    context,
    options,
  );
  const pipes = inspections.flatMap(({ pipes }) => pipes).filter((path) => !writePaths.has(path));
  // `listProtectedPaths` covers these, of which `git-write` opens a part.
  const gitDirectories = checkouts.flatMap(({ git }) => (git ? [git.common, git.own] : []));
  const executedPaths = inspections
    .flatMap(({ protectedPaths }) => protectedPaths)
    .filter((path) => !isExplicitlyWritable(path, writePaths) && !gitDirectories.includes(path));
  const secretPaths = [
    // Otherwise a hook could rename a parent directory in one run, and read the file in the next.
    ...maskedPaths,
    ...secrets.map(({ path }) => path).filter((path) => !isDependencyPath(relative(context.project.root, path))),
  ];
  return {
    ...planRedactedCopies(redactedSecrets, privateDirectory),
    hiddenPaths: [...new Set([...hiddenPaths, ...pipes])],
    protectedPaths: [
      ...[...new Set(executedPaths)].map((path): ProtectedPath => [path]),
      ...[...new Set(secretPaths)].map((path): ProtectedPath => [path, undefined, "if present"]),
    ],
  };
}

/** Returns the real paths to hide and the files to redact, and the results from which they follow. */
export function findMaskedFiles(context: ProjectContext, options: MaskOptions, scope?: InspectionScope) {
  const { checkouts, grants, masks, access } = options;
  const writePaths = listGrantedPaths(context, grants, "write");
  // A relative `read:` grant names the same file in each worktree of the repository.
  const worktrees = checkouts.filter(({ checkout }) => checkout === context.project.checkout);
  const readPaths = [context.project, ...worktrees].flatMap((project) => [
    ...listGrantedPaths({ places: context.places, project }, grants, "read"),
  ]);
  const grantedPaths = [...readPaths, ...writePaths];
  const roots = listRoots(context, checkouts, masks);
  const inspections = roots.map((root) => trackResult(() => inspectRoot(context, root, masks, scope)));
  const maskedPaths = [
    ...listPolicyPaths(context, roots, options),
    ...inspections.flatMap(({ maskedPaths }) => maskedPaths),
  ];
  const realMaskedPaths = [...new Set(maskedPaths.map(resolveRealPath))];
  const secrets = [...inspections.flatMap(({ secrets }) => secrets), ...listSystemSecrets()].filter(
    ({ realPath }) => !grantedPaths.some((path) => isWithin(path, realPath)) && isHostPathVisible(realPath, access),
  );
  const hiddenSecrets = secrets.filter(({ redactedText }) => redactedText === undefined);
  const redactedSecrets = secrets.filter(
    ({ redactedText, realPath }) =>
      redactedText !== undefined && !realMaskedPaths.some((masked) => isWithin(realPath, masked)),
  );
  const hiddenPaths = [...realMaskedPaths, ...hiddenSecrets.map(({ realPath }) => realPath)];
  return { writePaths, inspections, maskedPaths, secrets, hiddenPaths, redactedSecrets };
}

/**
 * Updates the indexes that `planMasks` reads. Returns a promise if that takes long, as in the first event of a large
 * project. Never rejects: `planMasks` repeats a step that failed, and reports its error.
 */
export function refreshMasks(
  context: ProjectContext,
  { checkouts, masks, ...options }: Pick<MaskOptions, "checkouts" | "masks"> & RefreshOptions,
): Promise<unknown> | undefined {
  const refreshes = listRoots(context, checkouts, masks).flatMap(
    (root) => refreshProjectIndex(root, listRootPatterns(context, root, masks), options) ?? [],
  );
  return refreshes.length > 0 ? Promise.allSettled(refreshes) : undefined;
}

/** Returns the directories to index. The git directory of a linked worktree or a submodule is outside its checkout. */
export function listRoots(context: ProjectContext, checkouts: readonly Project[], masks: readonly string[]): string[] {
  const roots = checkouts.map(({ root }) => root);
  const isNested = (path: string): boolean => roots.some((root) => root !== path && isWithin(path, root));
  const gitDirectories = checkouts.flatMap(({ git }) => (git && !isNested(git.common) ? git.common : []));
  // A nested checkout needs its own index only for relative globs.
  const indexedRoots = roots.filter((root) => !isNested(root) || listRootPatterns(context, root, masks).length > 0);
  return [...new Set([...indexedRoots, ...gitDirectories])];
}

/** Whether a grant names `path`, or the config directory that contains it, as `write:.vscode` does for `tasks.json`. */
function isExplicitlyWritable(path: string, writePaths: ReadonlySet<string>): boolean {
  if (writePaths.size === 0) return false;
  const parentName = basename(dirname(path));
  // Hooks keep logs and state in an agent's directory, so a grant for it does not open the agent's settings.
  const isConfigDirectory = parentName.startsWith(".") && !PROJECT_CONFIG_DIRECTORIES.includes(parentName);
  return writePaths.has(resolveRealPath(path)) || (isConfigDirectory && writePaths.has(dirname(path)));
}

/** Returns the literal paths of `masks`, and the matches of their globs in the readable directories outside `roots`. */
function listPolicyPaths(
  { places, project }: ProjectContext,
  roots: readonly string[],
  { checkouts, masks, access }: MaskOptions,
): string[] {
  if (masks.length === 0) return [];
  const paths = [project, ...checkouts].flatMap(({ root }) => resolveMasks(masks, places.home, root).paths);
  const hostPaths = access.flatMap(({ path, source }) => (source === undefined ? path : []));
  const matches = resolveMasks(masks, places.home, project.root).patterns.flatMap(({ directory, glob }) => {
    const base = resolveRealPath(directory);
    const searchDirectories = [...SYSTEM_DIRECTORIES, ...hostPaths]
      .flatMap((path) => (isWithin(base, path) ? base : isWithin(path, base) ? path : []))
      .filter((path) => !roots.some((root) => isWithin(path, root)));
    const isMasked = createMaskMatcher([toAbsoluteGlob({ directory: base, glob })], places.home, project.root);
    return [...new Set(searchDirectories)].flatMap((path) =>
      isMasked(path)
        ? path
        : trackResult(() => getPatternIndex(path, { directory: base, glob }).entries)
            .map((entry) => entry.path)
            .filter(isMasked),
    );
  });
  return [...paths, ...matches];
}

function planRedactedCopies(files: readonly SecretFile[], privateDirectory: string): Requirements {
  if (files.length === 0) return { access: [], preparation: [] };
  const texts = files.map(({ redactedText = "" }) => redactedText);
  const directory = join(privateDirectory, `redacted-${sha256(JSON.stringify(texts)).slice(0, 16)}`);
  return {
    access: files.map(({ realPath }, index) => ({
      kind: "support",
      path: realPath,
      source: join(directory, String(index)),
      isMask: true,
    })),
    preparation: [{ kind: "storage", path: directory, files: Object.fromEntries(texts.entries()) }],
  };
}
