import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isProblem, readConfigFile } from "../../system/config-file.ts";
import { isRecord } from "../../system/errors.ts";
import { sha256 } from "../../system/hash.ts";
import { memoizeByObject } from "../../system/memoize.ts";
import { tryStat } from "../../system/stat.ts";
import { listDirectoryNames } from "../../system/tracked-fs.ts";
import type { Pin } from "./code.ts";

/** An npm or uv project in a plugin's root, whose packages are not part of the plugin's pinned files. */
export interface PluginProject {
  manifest: string;
  installDirectory: string;
  /** Matches source text that runs the project's package manager. */
  managerPattern: RegExp;
  /** The lock file that the package manager rewrites, with its initial content. */
  lockFile: { name: string; text: string } | undefined;
  /** The names of the direct dependencies, if a failed import names them. */
  dependencies: string[];
  /** Returns the commands that install the packages of the project at `root`. */
  getInstallCommands(root: string): string[][];
  /** A hash of the manifest and the lock file. */
  hash: string;
}

const MAX_MANIFEST_BYTES = 1024 * 1024;
/** Without package names, `npm rebuild` would also run the plugin's own scripts. `$0` is the plugin's root. */
const REBUILD_DEPENDENCIES =
  'cd "$0" && ls -d node_modules/[!@]* node_modules/@*/* 2>/dev/null | cut -d/ -f2- | xargs -r npm rebuild --prefix .';
/** uv rejects an empty lock file, and replaces an outdated one. */
const OUTDATED_UV_LOCK = 'version = 1\nrequires-python = ">=3.0"\n';

/** Returns the projects of the plugin that `pin` covers, whose files are in `directory`. */
export const readPluginProjects = memoizeByObject((_pin: Pin, directory: string): PluginProject[] =>
  [readNpmProject(directory), readUvProject(directory)]
    .filter((project) => project !== undefined)
    .filter(({ installDirectory }) => !hasEntries(join(directory, installDirectory))),
);

function readNpmProject(directory: string): PluginProject | undefined {
  const manifest = readManifest(join(directory, "package.json"));
  const dependencies = [manifest.dependencies, manifest.optionalDependencies, manifest.devDependencies]
    .filter(isRecord)
    .flatMap(Object.keys);
  if (dependencies.length === 0) return undefined;
  const [npmLock, pnpmLock, bunLock] = ["package-lock.json", "pnpm-lock.yaml", "bun.lock"].map((name) =>
    readText(join(directory, name)),
  );
  const usesNpm = Boolean(npmLock) || (!pnpmLock && !bunLock);
  const frozenFlags = ["install", "--frozen-lockfile", "--ignore-scripts"];
  return {
    manifest: "package.json",
    installDirectory: "node_modules",
    managerPattern: /\b(p?npm|bun)\b.*\b(install|ci|i)\b/,
    lockFile: usesNpm ? { name: "package-lock.json", text: npmLock || "{}" } : undefined,
    dependencies,
    getInstallCommands(root) {
      if (!usesNpm)
        return [pnpmLock ? ["pnpm", "--dir", root, ...frozenFlags] : ["bun", ...frozenFlags, "--cwd", root]];
      return [
        ["npm", "install", "--prefix", root, "--ignore-scripts", "--no-audit", "--no-fund"],
        ["sh", "-c", REBUILD_DEPENDENCIES, root],
      ];
    },
    hash: sha256(JSON.stringify([manifest, npmLock, pnpmLock, bunLock])),
  };
}

function readUvProject(directory: string): PluginProject | undefined {
  const manifest = "pyproject.toml";
  if (!isRecord(readManifest(join(directory, manifest)).project)) return undefined;
  const lock = readText(join(directory, "uv.lock"));
  return {
    manifest,
    installDirectory: ".venv",
    managerPattern: /\buv\b.*\b(run|sync|venv)\b/,
    lockFile: { name: "uv.lock", text: lock || OUTDATED_UV_LOCK },
    dependencies: [],
    getInstallCommands: (root) => [["uv", "sync", "--project", root]],
    hash: sha256(JSON.stringify([readText(join(directory, manifest)), lock])),
  };
}

function readManifest(file: string): Record<string, unknown> {
  const document = tryStat(file)?.isFile() ? readConfigFile(file, MAX_MANIFEST_BYTES) : undefined;
  return !document || isProblem(document) ? {} : document.data;
}

/** Returns "" for a missing file, a symlink or an empty mount point. */
function readText(file: string): string {
  const stats = tryStat(file);
  return stats?.isFile() && stats.size > 0 ? readFileSync(file, "utf8") : "";
}

/** Whether `path` exists as anything other than an empty directory. */
function hasEntries(path: string): boolean {
  const stats = tryStat(path);
  return stats !== undefined && (!stats.isDirectory() || listDirectoryNames(path).length > 0);
}
