import { resolveUserDirectories } from "../../agents/user-directories.ts";
import type { Environment } from "../../system/paths.ts";
import { discoverHooks, listConfigOwners } from "./discover.ts";
import type { Discovery } from "./discovery.ts";
import type { HooksOptions } from "./hooks-options.ts";
import { loadManagedConfig, type ManagedConfig } from "./managed-config.ts";
import { findProject, type ProjectContext } from "./project.ts";

/** The contents of every config file that applies to one project, at one moment. */
export interface Config extends Readonly<ProjectContext> {
  readonly managedConfig: ManagedConfig;
  readonly discovery: Discovery;
}

/** Reads the config files without running code or opening a database. `keepDialects` is passed to `discoverHooks`. */
export function loadConfig(options: HooksOptions, keepDialects = false): Config {
  // Hook code supplies the names that are looked up, so `constructor` must not resolve to an inherited property.
  const env: Environment = Object.assign(Object.create(null), options.env ?? process.env);
  const places = resolveUserDirectories(env);
  const project = findProject(options.cwd ?? process.cwd(), places.home, options.projectRoot);
  const managedConfig = loadManagedConfig(listConfigOwners(options.host), places);
  const discovery = discoverHooks(options, places, project, managedConfig, keepDialects);
  return { env, places, project, managedConfig, discovery };
}
