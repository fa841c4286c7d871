import { resolve } from "node:path";
import type { ConfigOwner } from "../../agents/locations.ts";
import type { InstalledPlugin } from "../../agents/plugins.ts";
import type { Agent } from "../../schemas/dialects.ts";
import { formatProblem, HookcellError, type Problem } from "../../system/errors.ts";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import type { OriginRoot } from "./components.ts";
import type { Installation } from "./discovery.ts";
import { findIgnoredSettings } from "./ignored-settings.ts";
import { addMarketplaceHooks } from "./marketplace-hooks.ts";
import { parseMods } from "./mods.ts";
import { findPluginVersion, readPlugin } from "./plugin.ts";
import { getProjectScope, type Project } from "./project.ts";
import type { DiscoveryReader } from "./reader.ts";

export interface PluginContext {
  reader: DiscoveryReader;
  project: Project;
  host: Agent | undefined;
  keepDialects: boolean;
}

/**
 * Adds the hooks, servers and mods of `installed` to the discovery. Returns the plugin's root, unless that is missing or
 * was added before. `isNamed` means that the command line named the plugin, so that a problem is thrown.
 */
export function addPlugin(
  { reader, project, host, keepDialects }: PluginContext,
  installed: InstalledPlugin,
  owner: ConfigOwner,
  isNamed = false,
): OriginRoot | undefined {
  const { discovery, readDocument, readDocumentOrThrow, readServerFile, addDeclarations, addServers } = reader;
  const { stamps, problems } = discovery;
  const readAs = keepDialects ? undefined : host;
  const { id, root: directory, entry, isSessionOnly = false, isInProject, ...metadata } = installed;
  const scopePrefix = isInProject ? `${getProjectScope(project, project.root)}:` : "";
  const root = directory && resolveRealPath(resolve(directory));
  const installation: Installation = {
    id,
    key: `plugin:${owner}:${scopePrefix}${id}`,
    owner,
    root,
    variables: metadata.variables,
  };
  if (!isNamed) discovery.installations.push(installation);
  if (!root) return undefined;
  if (discovery.plugins.some((existing) => existing.plugin?.root === root && existing.owner === owner))
    return undefined;
  if (!stamps.has(root) || !tryStat(root)?.isDirectory()) {
    const problem: Problem = {
      code: "plugin-missing",
      file: root,
      line: null,
      message: "The plugin directory does not exist. Reinstall the plugin, or fix the path.",
      severity: "error",
    };
    if (isNamed) throw new HookcellError(problem.code, formatProblem(problem), "");
    problems.push(problem);
    return undefined;
  }
  const { plugin, dialect, manifest, hookSections } = readPlugin(
    root,
    owner === "hookcell" ? (isNamed ? host : undefined) : owner,
    isNamed ? readDocumentOrThrow : readDocument,
    keepDialects,
  );
  if (!isInProject) installation.name = plugin.name;
  const origin = {
    source: "plugin",
    owner,
    dialect,
    plugin: { ...plugin, ...metadata, version: findPluginVersion([manifest?.data, entry?.fields], root) },
    scope: `${scopePrefix}plugin:${plugin.name}`,
    named: isNamed || isSessionOnly,
    readAs,
  } as const;
  discovery.plugins.push({ ...origin, file: manifest?.file ?? root });
  const firstIndex = discovery.declarations.length;
  for (const { document, keyPath } of hookSections) addDeclarations(document, origin, keyPath);
  if (entry) addMarketplaceHooks(discovery, entry, origin, discovery.declarations.slice(firstIndex));
  const name = (!manifest && entry?.fields.name) || plugin.name;
  const manifests = [manifest?.data ?? {}, entry?.fields ?? {}];
  for (const document of new Set(hookSections.map(({ document }) => document)))
    discovery.servers.push(...parseMods(document, origin));
  const serverFile = typeof manifest?.data.mcpServers === "string" ? manifest.data.mcpServers : ".mcp.json";
  if (isWithin(resolve(root, serverFile), root)) addServers(readServerFile(resolve(root, serverFile)), origin, true);
  if (!host) addServers(manifest, origin);
  if (manifest && !hookSections.some(({ document }) => document === manifest))
    problems.push(...findIgnoredSettings(manifest, { source: origin.source, owner: origin.owner }));
  return { directory: root, plugin: { name: String(name), manifests }, origin };
}
