import { statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Source } from "../schemas/verdict.ts";
import type { ConfigFile } from "../system/config-file.ts";
import { isRecord } from "../system/errors.ts";
import type { FileStamps } from "../system/file-stamps.ts";
import { type Environment, isWithin } from "../system/paths.ts";
import { tryStat } from "../system/stat.ts";

export interface PluginSearchContext {
  userDirectory: string;
  managedDirectory: string;
  projectRoot: string;
  /** The agent's settings files, managed first. Project settings can enable a plugin, but not disable a user's. */
  settings: readonly ConfigFile[];
  /** The agent's config directory in each directory of the project. */
  projectDirectories: readonly string[];
  /** The plugin directories on the agent's command line. */
  flagDirectories: readonly string[];
  home: string;
  env: Environment;
  /** Tests whether hookcell wrote the plugin in `directory` for its gateway. */
  isOwnDirectory(directory: string): boolean;
  watch: FileStamps;
  /** See `Discovery.componentStamps`. */
  componentStamps: FileStamps;
  read(file: string): ConfigFile | undefined;
}

export interface InstalledPlugin extends Omit<Plugin, "name" | "root" | "version"> {
  /** Identifies the plugin in its agent's settings, and does not change with its version or its manifest. */
  id: string;
  /** `undefined` if the plugin is enabled but the agent has no directory for it. */
  root: string | undefined;
  entry?: MarketplaceEntry | undefined;
  /** Only the agent's flags or environment load the plugin. It replaces an installed plugin with the same name. */
  isSessionOnly?: boolean;
  /** The plugin is a part of the project, so it shares no id or state with a user's plugin of the same name. */
  isInProject?: boolean;
}

/** A plugin's entry in the catalog `file`. Its hooks replace the plugin's own hooks on the same event. */
export interface MarketplaceEntry {
  file: string;
  fields: Record<string, unknown>;
}

/**
 * Returns the enabled plugin ids under `key`. A managed value takes precedence; otherwise user or project can enable.
 */
export function listEnabledIds(
  context: PluginSearchContext,
  key: string,
  isEnabled: (value: unknown) => boolean,
): string[] {
  const states = new Map<string, { managed?: boolean; user?: boolean; project?: boolean }>();
  for (const { file, data } of context.settings) {
    const source = getSettingsSource(file, context);
    // Within one source the later file takes precedence, as settings.local.json does over settings.json.
    for (const [id, value] of Object.entries(toRecord(data[key])))
      states.set(id, { ...states.get(id), [source]: isEnabled(value) });
  }
  return [...states].filter(([, { managed, user, project }]) => managed ?? (user || project)).map(([id]) => id);
}

export function getSettingsSource(file: string, { userDirectory, managedDirectory }: PluginSearchContext): Source {
  if (isWithin(file, managedDirectory)) return "managed";
  return dirname(file) === userDirectory ? "user" : "project";
}

/** `path` is relative to the agent's user directory. */
export function listSubdirectories({ userDirectory, watch }: PluginSearchContext, path: string): string[] {
  return watch.list(join(userDirectory, path)).filter((entry) => tryStat(entry, statSync)?.isDirectory());
}

export function toRecord(value: unknown): Record<string, unknown> {
  return isRecord(value) ? value : {};
}

export interface Plugin {
  name: string;
  root: string;
  /** The version in `root`, as the plugin states it. */
  version?: string | undefined;
  /** The plugin's data directory, if an agent installed the plugin. */
  data?: string | undefined;
  /** The user's options for the plugin, as environment variables for its hooks. */
  variables?: Record<string, string>;
}
