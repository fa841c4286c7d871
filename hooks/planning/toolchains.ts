import { readFileSync, readlinkSync, statSync } from "node:fs";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { TrackedCache } from "../../system/dependencies.ts";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { isSystemPath } from "../../system/system-directories.ts";
import { listDirectoryEntries } from "../../system/tracked-fs.ts";
import type { AccessRule } from "../sandbox/access.ts";

/**
 * The sibling paths that a program directory needs, by its name. Its parent is never mounted, as it may contain
 * credentials.
 */
const SIBLING_PATHS = new Map<string, readonly string[]>(
  Object.entries({
    bin: ["lib", "lib64", "libexec", "pyvenv.cfg", "pkg/tool", "share/uv/python"],
    sbin: ["lib"],
    ".bin": [],
    shims: ["bin", "libexec", "versions", "version", "installs", "plugins", "pyenv.d", "rbenv.d"],
  }),
);

/** The paths, relative to HOME, that a program loads, by program name. */
const HOME_DEPENDENCIES = new Map<string, readonly string[]>(
  Object.entries({
    rustup: [".rustup/toolchains", ".rustup/settings.toml"],
    uv: [".local/share/uv/python"],
    volta: [".volta/tools"],
    asdf: [".tool-versions"],
  }),
);

/** The TLS files that a conda environment's OpenSSL reads instead of the system's. */
const CONDA_TLS_PATHS = ["ssl/openssl.cnf", "ssl/cacert.pem", "ssl/cert.pem"];

/** PATH has hundreds of programs, and some may be on a file system that cannot be watched, so not every event checks them. */
const CHECK_INTERVAL_MS = 10_000;
const ruleCache = new TrackedCache<AccessRule[]>(16);
const checkedRules = new Map<string, { access: AccessRule[]; expiresAt: number }>();

/** Returns `read` rules for the programs on `searchPath`, for `programs`, and for their libraries. */
export function getToolchainRules(
  searchPath: string,
  programs: readonly string[],
  home: string,
  project: string | undefined,
): AccessRule[] {
  const key = [searchPath, home, project, ...programs].join("\0");
  const cached = checkedRules.get(key);
  if (cached && cached.expiresAt > performance.now()) return cached.access;
  if (checkedRules.size > 200) checkedRules.clear();
  const access = ruleCache.get(key, () =>
    findToolchains(searchPath, programs, home, project).map((path): AccessRule => ({ kind: "read", path })),
  );
  checkedRules.set(key, { access, expiresAt: performance.now() + CHECK_INTERVAL_MS });
  return access;
}

/** Returns the paths that programs in `directory` load, relative to its parent. A trailing slash marks a directory. */
export function getToolchainSiblings(directory: string): string[] {
  const names = SIBLING_PATHS.get(basename(directory)) ?? [];
  return names.map((name) => (name === "pyvenv.cfg" || name === "version" ? name : `${name}/`));
}

function findToolchains(
  searchPath: string,
  programs: readonly string[],
  home: string,
  project: string | undefined,
): string[] {
  const toolchainPaths = new Set<string>();
  const visited = new Set<string>();
  const isInProject = (file: string): boolean => project !== undefined && isWithin(file, project);
  const addPath = (file: string): void => {
    if (!isSystemPath(file) && !isInProject(file) && !isWithin(home, file) && tryStat(file, statSync))
      toolchainPaths.add(file);
  };

  function addDirectory(directory: string): void {
    if (visited.has(directory) || isSystemPath(directory)) return;
    visited.add(directory);
    // Ignores a project symlink that resolves outside the project, because sandboxed code may have created it.
    if (isInProject(directory) && !isInProject(resolveRealPath(directory))) return;
    const siblings = SIBLING_PATHS.get(basename(directory));
    if (siblings) for (const name of [basename(directory), ...siblings]) addPath(join(dirname(directory), name));
    if (siblings && tryStat(join(dirname(directory), "conda-meta")))
      for (const name of CONDA_TLS_PATHS) addPath(join(dirname(directory), name));
    const basePython = basename(directory) === "bin" ? findBasePython(dirname(directory)) : undefined;
    if (basePython) addProgram(basePython, true);
    for (const entry of listEntries(directory)) {
      const file = join(directory, entry.name);
      for (const dependency of HOME_DEPENDENCIES.get(entry.name) ?? []) addPath(join(home, dependency));
      if (entry.isSymbolicLink() || (!siblings && toolchainPaths.size < 200)) addProgram(file);
    }
  }

  function addProgram(file: string, mustBeInToolchain = false): void {
    if (visited.has(file)) return;
    visited.add(file);
    const stats = tryStat(file, statSync);
    if (!stats?.isFile() || !(stats.mode & 0o111)) return;
    const nodeModulesPath = /^.*\/node_modules(?=\/)/.exec(file)?.[0];
    if (nodeModulesPath) addPath(nodeModulesPath);
    else if (basename(dirname(file)) === "bin") addDirectory(dirname(file));
    else if (!mustBeInToolchain && !toolchainPaths.has(dirname(file))) addPath(file);
    if (tryStat(file)?.isSymbolicLink()) {
      addProgram(resolve(resolveRealPath(dirname(file)), readlinkSync(file)), mustBeInToolchain || isInProject(file));
    }
  }

  for (const directory of searchPath.split(":")) if (isAbsolute(directory)) addDirectory(resolve(directory));
  for (const program of programs) addProgram(program, true);
  return [...toolchainPaths];
}

/**
 * Reads the base interpreter from `pyvenv.cfg` in `directory`. A virtual environment created with `--copies` has no
 * symlink to it.
 */
function findBasePython(directory: string): string | undefined {
  const file = join(directory, "pyvenv.cfg");
  const stats = tryStat(file);
  try {
    const config = stats?.isFile() && stats.size < 65_536 ? readFileSync(file, "utf8") : "";
    const home = /^home *= *(\/.*)$/m.exec(config)?.[1];
    return home && join(home.trim(), "python3");
  } catch {
    return undefined;
  }
}

function listEntries(directory: string): { name: string; isSymbolicLink(): boolean }[] {
  try {
    return listDirectoryEntries(directory);
  } catch {
    return [];
  }
}
