import { join } from "node:path";
import type { CacheSettings } from "./settings.ts";

/** A package cache of the user. Its directory holds packages and indexes, and none of its tool's login files. */
export interface PackageCache {
  /** The path in a sandbox, relative to HOME. */
  path: string;
  /** Returns the host path, if the user's settings or the tool's defaults put it elsewhere than `path`. */
  locate(settings: CacheSettings): string | undefined;
  /** Set if the tool records the cache's path in its output, so that the host path replaces `path`. */
  keepsPath?: true;
  /** Returns the variables with which the tool uses the cache at `path`. */
  getVariables?(path: string): Record<string, string>;
  /** Entries that can contain credentials. */
  hiddenEntries?: readonly string[];
  /** Without overlays, only the matching entries are mounted, and the tool can create others. Default: all entries. */
  contentPattern?: RegExp;
  /** Set if `prepare` fills a hook's own version of this cache. Matches the entries that a download creates. */
  downloadPattern?: RegExp;
}

const joinIfSet = (directory: string | undefined, name: string): string | undefined =>
  directory && join(directory, name);

const defineCargoCache = (name: string): PackageCache => ({
  path: `.cargo/${name}`,
  locate: (settings) => joinIfSet(settings.getPath("CARGO_HOME"), name),
  keepsPath: true,
});

const defineGradleCache = (name: string, path: string): PackageCache => ({
  path,
  locate: (settings) => join(settings.getPath("GRADLE_USER_HOME") ?? join(settings.home, ".gradle"), name),
});

const defineXdgCache = (name: string, variable: string, subpath = ""): PackageCache => ({
  path: join(".cache", name, subpath),
  locate: (settings) => join(settings.getPath(variable) ?? join(settings.cacheHome, name), subpath),
});

export const NPM_CACHE: PackageCache = {
  path: ".npm/_cacache",
  locate: (settings) => joinIfSet(settings.getNpmPath("cache"), "_cacache"),
  contentPattern: /^content-v/,
  downloadPattern: /^content-v/,
};

export const UV_CACHE: PackageCache = {
  path: ".cache/uv",
  locate: (settings) =>
    settings.getPath("UV_CACHE_DIR") ??
    settings.toPath(settings.readUvConfig()["cache-dir"]) ??
    join(settings.cacheHome, "uv"),
  // The cache is a separate mount, so hard links to it fail, and uv would print a warning.
  getVariables: () => ({ UV_LINK_MODE: "copy" }),
  contentPattern: /^(archive|wheels|simple|flat-index)-v/,
  downloadPattern: /^(wheels|simple)-v/,
};

export const PACKAGE_CACHES: readonly PackageCache[] = [
  NPM_CACHE,
  UV_CACHE,
  defineCargoCache("registry"),
  defineCargoCache("git"),
  {
    path: "go/pkg/mod",
    locate: (settings) => settings.getGoPath("GOMODCACHE") ?? joinIfSet(settings.getGoPath("GOPATH"), "pkg/mod"),
    hiddenEntries: ["cache/vcs"],
  },
  {
    path: ".m2/repository",
    locate: (settings) => settings.getMavenRepository(),
    // Maven ignores an artifact that it recorded as from another mirror, and `settings.xml` is hidden for its passwords.
    // Java reads `user.home` from the password database instead of HOME.
    getVariables: (path) => ({
      MAVEN_OPTS: `-Dmaven.repo.local=${path} -Daether.enhancedLocalRepository.trackingFilename=_hookcell.repositories`,
    }),
  },
  {
    ...defineGradleCache("caches/modules-2", ".gradle/read-only/modules-2"),
    getVariables: (path) => ({ GRADLE_RO_DEP_CACHE: join(path, "..") }),
  },
  defineGradleCache("wrapper/dists", ".gradle/wrapper/dists"),
  {
    path: ".local/share/pnpm/store",
    locate: (settings) =>
      settings.getPath("pnpm_config_store_dir") ??
      settings.getNpmPath("store-dir") ??
      join(settings.getPath("PNPM_HOME") ?? join(settings.dataHome, "pnpm"), "store"),
    keepsPath: true,
    getVariables: (path) => ({ pnpm_config_store_dir: path }),
  },
  { path: ".cache/pnpm", locate: (settings) => join(settings.cacheHome, "pnpm"), contentPattern: /^(metadata|v\d)/ },
  defineXdgCache("yarn", "YARN_CACHE_FOLDER", "v6"),
  {
    path: ".yarn/berry/cache",
    locate: (settings) => joinIfSet(settings.getPath("YARN_GLOBAL_FOLDER"), "cache"),
    keepsPath: true,
    getVariables: (path) => ({ YARN_GLOBAL_FOLDER: join(path, "..") }),
  },
  defineXdgCache("node/corepack", "COREPACK_HOME"),
  {
    path: ".bun/install/cache",
    locate: (settings) =>
      settings.getPath("BUN_INSTALL_CACHE_DIR") ?? joinIfSet(settings.getPath("BUN_INSTALL"), "install/cache"),
  },
  // pip's HTTP cache can contain request headers, and pip does not use it offline.
  defineXdgCache("pip", "PIP_CACHE_DIR", "wheels"),
  defineXdgCache("pypoetry", "POETRY_CACHE_DIR", "artifacts"),
];
