import { basename, join } from "node:path";
import type { ConfigFile } from "../../system/config-file.ts";
import { isRecord } from "../../system/errors.ts";
import { sha256 } from "../../system/hash.ts";
import type { HooksManifest } from "../definition.ts";
import { type InstalledPlugin, listEnabledIds, listSubdirectories, type PluginSearchContext } from "../plugins.ts";

export function listEnabledPlugins(context: PluginSearchContext): InstalledPlugin[] {
  return listEnabledIds(context, "plugins", (value) => isRecord(value) && value.enabled !== false).map((id) => {
    const [, name, marketplace] = /^(\w[\w.-]*)@(\w[\w.-]*)$/.exec(id) ?? [];
    const versions = name && marketplace ? listSubdirectories(context, join("plugins/cache", marketplace, name)) : [];
    const newest = versions.sort((a, b) => compareVersions(basename(a), basename(b))).at(-1);
    const root = versions.find((path) => basename(path) === "local") ?? newest;
    const hasRootManifest = root && readRootManifest(root, context.read);
    const dataName = hasRootManifest ? `agent-plugins/${sha256(`${marketplace}\0${name}`)}` : `${name}-${marketplace}`;
    return { id, root, data: join(context.userDirectory, "plugins/data", dataName) };
  });
}

export function findHooksManifest(
  root: string,
  read: PluginSearchContext["read"],
  knownManifest: ConfigFile | undefined,
): HooksManifest | undefined {
  const rootManifest = readRootManifest(root, read);
  if (rootManifest)
    return { document: rootManifest, keyPath: ["extensions", "com.openai", "hooks"], isExhaustive: true };
  const document = knownManifest?.file.endsWith("/plugin.json")
    ? undefined
    : read(join(root, ".cursor-plugin/plugin.json"));
  return document && { document, keyPath: ["hooks"] };
}

/** Returns the manifest in the Agent Plugins format, which takes precedence over all others. */
function readRootManifest(root: string, read: PluginSearchContext["read"]): ConfigFile | undefined {
  const document = read(join(root, "plugin.json"));
  return String(document?.data.$schema).startsWith("https://agent-plugins.org/schemas/") ? document : undefined;
}

/** Compares as Codex does: as semantic versions if both are valid, and otherwise as text. */
function compareVersions(a: string, b: string): number {
  const [left, right] = [a, b].map((version) => /^(\d+\.\d+\.\d+)(-[^+]+)?(\+.*)?$/.exec(version));
  if (!left || !right) return a < b ? -1 : 1;
  const compareNumeric = (x = "", y = ""): number => x.localeCompare(y, "en", { numeric: true });
  return compareNumeric(left[1], right[1]) || Number(!left[2]) - Number(!right[2]) || compareNumeric(a, b);
}
