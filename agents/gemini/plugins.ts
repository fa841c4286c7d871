import { readFileSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { parseEnv } from "node:util";
import { isDefaultVariable, isRestrictedVariable } from "../../policies/variables.ts";
import type { ConfigFile } from "../../system/config-file.ts";
import { isRecord } from "../../system/errors.ts";
import type { FileStamps } from "../../system/file-stamps.ts";
import { isWithin } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { type InstalledPlugin, listSubdirectories, type PluginSearchContext, toRecord } from "../plugins.ts";

export const MANIFEST = "gemini-extension.json";
export const INSTALL_RECORD = ".gemini-extension-install.json";

export function listEnabledPlugins(context: PluginSearchContext): InstalledPlugin[] {
  const { userDirectory, projectRoot, read, watch } = context;
  const directories = listSubdirectories(context, "extensions");
  const enablement =
    directories.length > 0 ? read(join(userDirectory, "extensions/extension-enablement.json"))?.data : undefined;
  const matchesProject = (rule: string): boolean => {
    const scope = rule.replace(/^!|\/?\*?$/g, "") || "/";
    return rule.endsWith("*") ? isWithin(projectRoot, scope) : projectRoot === scope;
  };
  return directories.flatMap((path) => {
    const install = read(join(path, INSTALL_RECORD))?.data;
    const root = install?.type === "link" && typeof install.source === "string" ? install.source : path;
    // Rules are keyed by the manifest's name, which can differ from the name of a manually cloned directory.
    const manifest = read(join(root, MANIFEST));
    const name = manifest?.data.name;
    const rules = [toRecord(enablement?.[typeof name === "string" ? name : basename(path)]).overrides]
      .flat()
      .filter((rule) => typeof rule === "string");
    return rules.findLast(matchesProject)?.startsWith("!")
      ? []
      : { id: basename(path), root, variables: readSettings(manifest, join(path, ".env"), watch) };
  });
}

/** Returns the values in `envFile` of the settings that `manifest` declares. */
function readSettings(manifest: ConfigFile | undefined, envFile: string, watch: FileStamps): Record<string, string> {
  // Settings apply without an approval, so none may be a variable such as PATH, which selects the code that runs.
  const names = [manifest?.data.settings]
    .flat()
    .flatMap((setting) => (isRecord(setting) && typeof setting.envVar === "string" ? setting.envVar : []))
    .filter((name) => !isDefaultVariable(name) && !isRestrictedVariable(name));
  const stats = names.length > 0 && watch.has(envFile) ? tryStat(envFile, statSync) : undefined;
  if (!stats?.isFile() || stats.size > 65_536) return {};
  const values = Object.entries(parseEnv(readFileSync(envFile, "utf8").replace(/^\uFEFF|\0/g, "")));
  return Object.fromEntries(values.flatMap(([name, value]) => (names.includes(name) && value ? [[name, value]] : [])));
}
