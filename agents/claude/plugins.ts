import { join } from "node:path";
import type { ConfigFile } from "../../system/config-file.ts";
import { isRecord } from "../../system/errors.ts";
import { isWithin } from "../../system/paths.ts";
import { type InstalledPlugin, listEnabledIds, type PluginSearchContext, toRecord } from "../plugins.ts";
import { getDataDirectory, listLocalPlugins, listTrustedSettings } from "./local-plugins.ts";
import { createEntryFinder } from "./marketplaces.ts";

export function listEnabledPlugins(context: PluginSearchContext): InstalledPlugin[] {
  // As in Claude Code, a project's settings cannot set options.
  const optionFiles = listTrustedSettings(context);
  const localPlugins = listLocalPlugins(context);
  const inlineNames = localPlugins.flatMap(({ id }) => /^(.*)@inline$/.exec(id)?.[1] ?? []);
  const installedPlugins = listInstalledPlugins(context).filter(
    ({ id }) => !inlineNames.includes(id.replace(/@[^@]*$/, "")) && !localPlugins.some((local) => local.id === id),
  );
  return [...installedPlugins, ...localPlugins].map((plugin) =>
    plugin.isInProject ? plugin : { ...plugin, variables: readOptions(plugin.id, optionFiles) },
  );
}

function listInstalledPlugins(context: PluginSearchContext): InstalledPlugin[] {
  const { userDirectory, projectRoot, read } = context;
  const ids = listEnabledIds(context, "enabledPlugins", (value) => value === true);
  if (ids.length === 0) return [];
  const installsById = toRecord(read(join(userDirectory, "plugins/installed_plugins.json"))?.data.plugins);
  const findEntry = createEntryFinder(context);
  return ids.map((id) => {
    const installs = [installsById[id]].flat().filter(isRecord);
    const projectInstall = installs.find(
      ({ projectPath }) => typeof projectPath === "string" && isWithin(projectPath, projectRoot),
    );
    const path = (projectInstall ?? installs.find(({ projectPath }) => !projectPath) ?? installs[0])?.installPath;
    const data = getDataDirectory(userDirectory, id);
    return { id, root: typeof path === "string" ? path : undefined, data, entry: findEntry(id) };
  });
}

/** Claude Code treats the hooks of a plugin that managed settings enable as managed hooks. */
export function listLockExemptIds(managed: readonly ConfigFile[]): string[] {
  const states = new Map(managed.flatMap(({ data }) => Object.entries(toRecord(data.enabledPlugins))));
  return [...states].flatMap(([id, value]) => (value === true ? id : []));
}

/** Returns the options that `settings` set for plugin `id`, as variables. A later file takes precedence. */
function readOptions(id: string, settings: readonly ConfigFile[]): Record<string, string> {
  const options = settings.flatMap(({ data: { pluginConfigs } }) => {
    const config = isRecord(pluginConfigs) ? pluginConfigs[id] : undefined;
    return isRecord(config) && isRecord(config.options) ? Object.entries(config.options) : [];
  });
  return Object.fromEntries(
    options.flatMap(([key, value]) => {
      const values = [value].flat();
      if (values.some((element) => typeof element === "object") || values.join().includes("\0")) return [];
      return [[getOptionVariable(key), values.join()]];
    }),
  );
}

/** Returns the name of the variable that holds the plugin option `key`. */
export function getOptionVariable(key: string): string {
  return `CLAUDE_PLUGIN_OPTION_${key.replace(/\W/g, "_").toUpperCase()}`;
}
