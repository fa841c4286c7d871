import { statSync } from "node:fs";
import { join } from "node:path";
import { isWithin, resolveRealPath } from "../../../system/paths.ts";
import { tryStat } from "../../../system/stat.ts";
import type { ProjectContext } from "../../discovery/project.ts";
import { REGISTRY_CONFIG_PATHS } from "../package-caches.ts";
import { formatCargoRegistries, formatNpmRegistries, formatUvIndex } from "./registries.ts";
import { CacheSettings } from "./settings.ts";
import { NPM_CACHE, PACKAGE_CACHES, type PackageCache, UV_CACHE } from "./table.ts";

/** A cache that exists at the host path `source`, and that a sandbox sees at `path`. */
export interface HostCache {
  cache: PackageCache;
  source: string;
  path: string;
  /** The config file that names the cache's registries, by its path in a sandbox. */
  config: { path: string; text: string } | undefined;
}

export interface HostCaches {
  settings: CacheSettings;
  caches: HostCache[];
  cargoHome: string;
}

const discoveryCache = new WeakMap<ProjectContext["places"], HostCaches>();

/** Finds the user's package caches. The result is reused until one of them or of their config files changes. */
export function discoverHostCaches({ env, places, project }: ProjectContext, homePath: string): HostCaches {
  const previous = discoveryCache.get(places);
  if (previous?.settings.env === env && !previous.settings.stamps.stale) return previous;

  const settings = new CacheSettings(env, places.home);
  const cargoHome = settings.getPath("CARGO_HOME") ?? join(homePath, ".cargo");
  const getConfig = (cache: PackageCache): HostCache["config"] => {
    if (cache === NPM_CACHE)
      return { path: join(homePath, REGISTRY_CONFIG_PATHS.npm), text: formatNpmRegistries(settings) };
    if (cache === UV_CACHE) return { path: join(homePath, REGISTRY_CONFIG_PATHS.uv), text: formatUvIndex(settings) };
    if (!cache.path.startsWith(".cargo/")) return undefined;
    return { path: join(cargoHome, "config.toml"), text: formatCargoRegistries(settings, cargoHome) };
  };
  const caches = PACKAGE_CACHES.flatMap((cache): HostCache[] => {
    const location = cache.locate(settings);
    const hostPath = location ?? join(places.home, cache.path);
    if (!settings.stamps.has(hostPath) || !tryStat(hostPath, statSync)?.isDirectory()) return [];
    const source = resolveRealPath(hostPath);
    // Sandboxed code may have replaced a directory in the project with a symlink.
    const isRedirected = project.mountable && isWithin(hostPath, project.root) && source !== hostPath;
    if (isRedirected || isWithin(resolveRealPath(places.home), source)) return [];
    const path = (cache.keepsPath && location) || join(homePath, cache.path);
    return [{ cache, source, path, config: getConfig(cache) }];
  });
  const discovered = { settings, caches, cargoHome };
  discoveryCache.set(places, discovered);
  return discovered;
}
