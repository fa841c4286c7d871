import { join } from "node:path";
import type { ProjectContext } from "../discovery/project.ts";
import { getPrivateDirectory } from "./private-directory.ts";

/** Package cache paths relative to a hook's private HOME, keyed by the variable that overrides each. */
export const PACKAGE_CACHE_PATHS = {
  UV_CACHE_DIR: ".cache/uv",
  UV_PYTHON_INSTALL_DIR: ".local/share/uv/python",
  npm_config_cache: ".npm",
} as const;

/**
 * Config files that record the registry that `prepare` used. Later runs need them, because caches are keyed by
 * registry.
 */
export const REGISTRY_CONFIG_PATHS = { npm: ".npmrc", uv: ".config/uv/uv.toml" } as const;

/**
 * Without these variables, npm and uv revalidate cached packages with the registry, and npm retries for over a minute.
 */
export const OFFLINE_VARIABLES = {
  UV_OFFLINE: "1",
  npm_config_offline: "true",
  npm_config_update_notifier: "false",
} as const;

/**
 * Returns the path of the marker file that records that `prepare` fetched the packages of hook `id`. No sandbox mounts
 * the file.
 */
export function getPreparedMarkerPath(
  context: Pick<ProjectContext, "places" | "project">,
  homeKey: string,
  id: string,
): string {
  return join(getPrivateDirectory(context, homeKey), `prepared-${id}`);
}
