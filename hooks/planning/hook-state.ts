import { constants, cpSync, mkdirSync, renameSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { skipCaching } from "../../system/dependencies.ts";
import { getErrorCode } from "../../system/errors.ts";
import { sha256 } from "../../system/hash.ts";
import { resolveRealPath } from "../../system/paths.ts";
import { quoteShellWord } from "../../system/quote.ts";
import { tryStat } from "../../system/stat.ts";
import { listDirectoryNames, pathExists } from "../../system/tracked-fs.ts";
import type { AccessRule } from "../sandbox/access.ts";
import { PACKAGE_PATHS, PYTHON_USER_LIBRARY } from "./autoload-paths.ts";
import { IMPORT_RULES_DIRECTORY } from "./import-rules.ts";
import { copyInSandbox, isUnwritableError } from "./memory-fallback.ts";
import type { PreparationStep, Requirements } from "./preparation.ts";

export const RULES_FILE = "hookcell.pth";
const RULES_LOADER = `import sys; sys.path.insert(0, "${IMPORT_RULES_DIRECTORY}"); import hookcell_imports; sys.path.pop(0)\n`;
const PYTHON_VERSIONS = Array.from({ length: 10 }, (_, index) => `python3.${index + 8}`);
const PYTHON_STARTUP_FILE = /\/site-packages\/((user|site)customize[^/]*|[^/]*\.pth)$/;

/**
 * Release 0.1.0 stored packages in the shared HOME. Moves them once to `packages` in `privateDirectory`, which no
 * sandbox mounts and from which each hook gets a copy.
 */
export function migrateSharedPackages(privateDirectory: string): void {
  if (isMigrated(privateDirectory)) return;
  try {
    for (const name of PACKAGE_PATHS) {
      const source = join(resolveRealPath(privateDirectory), "home", name.replace(/\/$/, ""));
      const stats = tryStat(source);
      const hasExpectedType = name.endsWith("/") ? stats?.isDirectory() : stats?.isFile();
      if (!hasExpectedType || resolveRealPath(source) !== source || containsOnlyDirectories(source)) continue;
      mkdirSync(join(privateDirectory, "packages"), { recursive: true, mode: 0o700 });
      renameSync(source, getMigratedPath(privateDirectory, name));
    }
    mkdirSync(join(privateDirectory, "hooks"), { recursive: true, mode: 0o700 });
  } catch (error) {
    // The next run resumes the migration. ENOENT means that another process is migrating concurrently.
    if (!isUnwritableError(error) && getErrorCode(error) !== "ENOENT") throw error;
    skipCaching();
  }
}

/** One hook's own versions of the autoload paths. A `name` is relative to HOME, or absolute. */
export class HookState {
  readonly #privateDirectory: string;
  readonly #directory: string;
  readonly #storedKeys: ReadonlySet<string>;
  readonly #migratedKeys: ReadonlySet<string>;

  constructor(privateDirectory: string, hookId: string) {
    this.#privateDirectory = privateDirectory;
    this.#directory = join(privateDirectory, "hooks", hookId);
    this.#storedKeys = new Set(listNames(this.#directory));
    this.#migratedKeys = new Set(listNames(join(privateDirectory, "packages")));
  }

  has(name: string): boolean {
    const key = getStorageKey(name);
    return this.#storedKeys.has(key) || this.#migratedKeys.has(key);
  }

  /** Returns the current host path of `name`, without creating or migrating anything. */
  getStoragePath(name: string): string {
    if (this.#storedKeys.has(getStorageKey(name))) return join(this.#directory, getStorageKey(name), "content");
    if (this.#migratedKeys.has(getStorageKey(name))) return getMigratedPath(this.#privateDirectory, name);
    return join(this.#privateDirectory, "home", name.replace(/\/$/, ""));
  }

  /**
   * Returns the host path of the content for `name`, or `undefined` unless the content is stored or pending migration.
   */
  findContent(name: string): string | undefined {
    const path = this.getStoragePath(name);
    return this.has(name) || (!isMigrated(this.#privateDirectory) && resolveRealPath(path) === path) ? path : undefined;
  }

  /**
   * Provides `name` at `path`. A new directory starts with `files`, if given. The source's parent is never mounted, so no
   * hook can replace the source with a symlink.
   */
  planMount(name: string, path: string, files?: Readonly<Record<string, string>>): Requirements {
    const directory = join(this.#directory, getStorageKey(name));
    const access: AccessRule[] = [{ kind: "private", path, source: join(directory, "content") }];
    if (this.#storedKeys.has(getStorageKey(name))) return { access, preparation: [] };
    const migratedPath = getMigratedPath(this.#privateDirectory, name);
    if (!files) return { access, preparation: [{ kind: "hook-state", path: directory, name, migratedPath }] };
    const contentFiles = Object.fromEntries(Object.entries(files).map(([file, text]) => [`content/${file}`, text]));
    return { access, preparation: [{ kind: "storage", path: directory, files: contentFiles }] };
  }

  planUsageRecord(name: string): PreparationStep {
    return { kind: "usage", path: join(this.#directory, getStorageKey(name)) };
  }

  /** Copies `subpath` of `source` into every other hook's version of `name`, and into the version that new hooks start with. */
  copyToOtherHooks(name: string, source: string, subpath: string): void {
    const initialPath = getMigratedPath(this.#privateDirectory, name);
    mkdirSync(name.endsWith("/") ? initialPath : dirname(initialPath), { recursive: true, mode: 0o700 });
    if (!name.endsWith("/")) writeFileSync(initialPath, "", { flag: "a" });
    const hooksDirectory = dirname(this.#directory);
    const versions = listNames(hooksDirectory).map((hookId) =>
      join(hooksDirectory, hookId, getStorageKey(name), "content"),
    );
    const script = `cp -afT ${quoteShellWord(`/from${subpath}`)} /to`;
    // A failed copy to one hook's version must not prevent the copies to the others.
    const failedPaths = [initialPath, ...versions].filter(
      (path) => path !== source && pathExists(path) && !copyInSandbox(source, path, script),
    );
    if (failedPaths.length > 0) throw new Error(`Cannot copy ${name} to ${failedPaths.join(", ")}.`);
  }
}

/** Creates the initial content of `name` in `directory`, as a copy of `migratedPath` if that exists. */
export function populateHookState(directory: string, name: string, migratedPath: string): void {
  const path = join(directory, "content");
  if (tryStat(migratedPath))
    cpSync(migratedPath, path, {
      recursive: true,
      verbatimSymlinks: true,
      preserveTimestamps: true,
      mode: constants.COPYFILE_FICLONE,
      filter: (source) => isCopyable(source) && !(name === PYTHON_USER_LIBRARY && PYTHON_STARTUP_FILE.test(source)),
    });
  else if (name.endsWith("/")) mkdirSync(path);
  else writeFileSync(path, name.endsWith(".json") ? "{}" : "");
  if (name === PYTHON_USER_LIBRARY) writeRulesLoaders(path);
}

function isMigrated(privateDirectory: string): boolean {
  return pathExists(join(privateDirectory, "hooks"));
}

/** Python runs a `.pth` file even if a command replaces PYTHONPATH or passes -E. */
function writeRulesLoaders(userLibrary: string): void {
  for (const version of PYTHON_VERSIONS) {
    const directory = join(userLibrary, version, "site-packages");
    if ([dirname(directory), directory].some((path) => tryStat(path)?.isDirectory() === false)) continue;
    mkdirSync(directory, { recursive: true });
    writeFileSync(join(directory, RULES_FILE), RULES_LOADER);
  }
}

/** Whether `userLibrary` contains any file that `writeRulesLoaders` did not write. */
export function hasUserPackages(userLibrary: string): boolean {
  return listNames(userLibrary).some((version) => {
    const directory = join(userLibrary, version, "site-packages");
    return listNames(directory).some(
      (name) => name !== RULES_FILE || tryStat(join(directory, name))?.size !== RULES_LOADER.length,
    );
  });
}

const keyCache = new Map<string, string>();

function getStorageKey(name: string): string {
  if (keyCache.size > 10_000) keyCache.clear();
  return keyCache.getOrInsertComputed(name, encodeFileName);
}

function encodeFileName(name: string): string {
  const key = name.replaceAll("+", "++").replaceAll("/", "+");
  return key.length <= 60 ? key : `${sha256(name).slice(0, 32)}-${basename(name).slice(0, 20)}`;
}

function getMigratedPath(privateDirectory: string, name: string): string {
  return join(privateDirectory, "packages", getStorageKey(name));
}

/** Whether the tree at `path` has no files, as when it contains only toolchain mount points. */
function containsOnlyDirectories(path: string): boolean {
  return (
    tryStat(path)?.isDirectory() === true && listNames(path).every((name) => containsOnlyDirectories(join(path, name)))
  );
}

function isCopyable(path: string): boolean {
  const stats = tryStat(path);
  return stats !== undefined && (stats.isFile() || stats.isDirectory() || stats.isSymbolicLink());
}

function listNames(directory: string): string[] {
  return tryStat(directory, statSync)?.isDirectory() ? listDirectoryNames(directory) : [];
}
