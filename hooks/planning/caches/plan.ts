import { join } from "node:path";
import { trackResult } from "../../../system/dependencies.ts";
import { sha256 } from "../../../system/hash.ts";
import { isWithin, resolveRealPath } from "../../../system/paths.ts";
import { tryStat } from "../../../system/stat.ts";
import { listDirectoryNames, pathExists } from "../../../system/tracked-fs.ts";
import type { ProjectContext } from "../../discovery/project.ts";
import { type AccessRule, isHostPathVisible } from "../../sandbox/access.ts";
import { PREPARED_PATHS } from "../autoload-paths.ts";
import type { HookState } from "../hook-state.ts";
import type { Requirements } from "../preparation.ts";
import type { Workspace } from "../workspace.ts";
import { discoverHostCaches, type HostCache, type HostCaches } from "./discover.ts";
import { mayContainHiddenPath } from "./masked.ts";
import { mayIndexHaveCredentials, NPM_INDEX } from "./npm-index.ts";
import { NPM_CACHE, type PackageCache } from "./table.ts";

interface CacheOptions {
  workspace: Workspace;
  /** The policy's `mask`. */
  masks: readonly string[];
  /** Whether the run has a network grant, and can therefore download packages. */
  isOnline: boolean;
  /** Undefined for a command that is not a hook. */
  state: HookState | undefined;
}

export interface CachePlan extends Requirements {
  variables: Record<string, string>;
  /** Directories from which a package manager loads config, in addition to the fixed autoload paths. */
  toolDirectories: string[];
}

/** The entries that a toolchain manager needs in the directory that a variable names, by that variable. */
const TOOLCHAIN_ENTRIES = { RUSTUP_HOME: ["toolchains", "settings.toml"], UV_PYTHON_INSTALL_DIR: [""] };
const CARGO_SECRET_FILES = ["credentials", "credentials.toml", "config", "config.toml"];

/** Gives a sandbox the user's package caches. Its writes to them are discarded, and it gets none of their credentials. */
export function planPackageCaches(
  context: ProjectContext,
  { workspace, masks, isOnline, state }: CacheOptions,
): CachePlan {
  const host = discoverHostCaches(context, workspace.homePath);
  const isHidden = (directory: string): boolean => mayContainHiddenPath(context, masks, directory);
  const plan = planToolDirectories(host, workspace, isHidden);
  for (const hostCache of host.caches) {
    const { cache, source, path, config } = hostCache;
    const isGranted = workspace.access.some(({ kind, path: root }) => kind === "write" && isWithin(path, root));
    // A granted directory is read-only, so it cannot get a new mount point.
    if (isGranted || (isHostPathVisible(path, workspace.access) && !pathExists(path))) continue;
    if (isHidden(source) || usesOwnCache(cache, isOnline, state)) continue;
    const hiddenEntries = listHiddenEntries(hostCache, context.places.state);
    // Without overlays, a download would fail in a read-only cache, so an online hook uses the one in its own HOME.
    const isOptional = isOnline && !cache.contentPattern && isWithin(path, workspace.homePath);
    const contentEntries = cache.contentPattern && listMatchingEntries(source, cache.contentPattern);
    plan.access.push({ kind: "cache", path, source, hiddenEntries, contentEntries, isOptional });
    Object.assign(plan.variables, cache.getVariables?.(path));
    if (!config?.text || isHostPathVisible(config.path, [...workspace.access, ...plan.access])) continue;
    const directory = join(workspace.privateDirectory, `registries-${sha256(config.text).slice(0, 16)}`);
    plan.preparation.push({ kind: "storage", path: directory, files: { config: config.text } });
    plan.access.push({ kind: "support", path: config.path, source: join(directory, "config") });
  }
  return plan;
}

/** Plans the directories of cargo, rustup and uv that variables relocate. */
function planToolDirectories(
  { settings, cargoHome }: HostCaches,
  workspace: Workspace,
  isHidden: (directory: string) => boolean,
): CachePlan {
  const plan: CachePlan = { access: [], preparation: [], variables: {}, toolDirectories: [] };
  for (const [variable, names] of Object.entries(TOOLCHAIN_ENTRIES)) {
    const directory = settings.getPath(variable);
    const paths = directory ? names.map((name) => join(directory, name)).filter((path) => pathExists(path)) : [];
    if (!directory || paths.length === 0 || isWithin(workspace.homePath, directory)) continue;
    plan.variables[variable] = directory;
    plan.toolDirectories.push(directory);
    for (const path of paths)
      if (!isHostPathVisible(path, workspace.access) && !isHidden(resolveRealPath(path)))
        plan.access.push({ kind: "read", path });
  }
  if (!settings.getPath("CARGO_HOME")) return plan;
  plan.variables.CARGO_HOME = cargoHome;
  plan.toolDirectories.push(cargoHome);
  // A system directory such as /usr/local/cargo is readable by default, so its login files are replaced.
  const isGranted = (file: string): boolean =>
    workspace.access.some(({ path }) => isWithin(file, path) && isWithin(path, cargoHome));
  const secretFiles = CARGO_SECRET_FILES.map((name) => join(cargoHome, name)).filter(
    (file) => tryStat(file)?.isFile() && isHostPathVisible(file, workspace.access) && !isGranted(file),
  );
  const directory = join(workspace.privateDirectory, "empty-config");
  if (secretFiles.length > 0) plan.preparation.push({ kind: "storage", path: directory, files: { config: "" } });
  plan.access.push(
    ...secretFiles.map((path): AccessRule => ({ kind: "support", path, source: join(directory, "config") })),
  );
  return plan;
}

/** Whether a hook keeps its own version of `cache`, because it can download to it or `prepare` has done so. */
function usesOwnCache({ path, downloadPattern }: PackageCache, isOnline: boolean, state?: HookState): boolean {
  if (!downloadPattern || !state) return false;
  const name = PREPARED_PATHS.find((prefix) => `${path}/`.startsWith(prefix)) ?? "";
  const directory = state.findContent(name);
  return (
    isOnline ||
    (!!directory && listMatchingEntries(join(directory, path.slice(name.length)), downloadPattern).length > 0)
  );
}

function listHiddenEntries({ cache, source }: HostCache, stateDirectory: string): readonly string[] {
  if (cache === NPM_CACHE) return trackResult(() => mayIndexHaveCredentials(source, stateDirectory)) ? [NPM_INDEX] : [];
  return cache.hiddenEntries?.filter((name) => tryStat(join(source, name))?.isDirectory()) ?? [];
}

function listMatchingEntries(directory: string, pattern: RegExp): string[] {
  try {
    return listDirectoryNames(directory).filter((name) => pattern.test(name));
  } catch {
    return [];
  }
}
