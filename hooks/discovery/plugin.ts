import { basename, dirname, join, resolve } from "node:path";
import { AGENT_DEFINITIONS, collectFromAgents } from "../../agents/index.ts";
import type { Plugin } from "../../agents/plugins.ts";
import type { Agent } from "../../schemas/dialects.ts";
import { DEFAULT_DIALECT } from "../../schemas/dialects.ts";
import type { ConfigFile, KeyPath } from "../../system/config-file.ts";
import { isRecord } from "../../system/errors.ts";
import { getNestedValue } from "../../system/json.ts";
import { isWithin } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";

export const MANIFESTS = collectFromAgents<[Agent, string]>(({ plugins }, agent) => [[agent, plugins.manifest]]);

const MAX_VERSION_LENGTH = 64;

export interface PluginContents {
  plugin: Plugin;
  dialect: Agent;
  manifest: ConfigFile | undefined;
  /** The file and key path of each hook table. */
  hookSections: { document: ConfigFile; keyPath: KeyPath }[];
}

/**
 * Reads the plugin at `root` and locates its hooks. If `agent` is `undefined` or `keepDialect` is set, the manifest
 * determines the dialect.
 */
export function readPlugin(
  root: string,
  agent: Agent | undefined,
  readDocument: (file: string, required?: boolean) => ConfigFile | undefined,
  keepDialect = false,
): PluginContents {
  let manifest: ConfigFile | undefined;
  let dialect = keepDialect ? undefined : agent;
  for (const [owner, name] of MANIFESTS.toSorted(([a], [b]) => Number(b === agent) - Number(a === agent))) {
    manifest ??= readDocument(join(root, name));
    if (manifest) dialect ??= owner;
  }

  const hookSections: PluginContents["hookSections"] = [];
  const addFile = (file: string, required: boolean): void => {
    const document = hookSections.some((part) => part.document.file === file)
      ? undefined
      : readDocument(file, required);
    if (document) hookSections.push({ document, keyPath: ["hooks"] });
  };
  const { manifestHooks: rule, findHooksManifest } = AGENT_DEFINITIONS[dialect ?? DEFAULT_DIALECT].plugins;
  const hooksManifest = findHooksManifest?.(root, readDocument, manifest);
  const { document: listing = manifest, keyPath: listPath = ["hooks"], isExhaustive } = hooksManifest ?? {};
  const listed = rule === "ignored" ? undefined : getNestedValue(listing?.data, listPath);
  if (!isExhaustive && (rule !== "replace" || [listed ?? []].flat().length === 0)) {
    addFile(join(root, "hooks/hooks.json"), false);
    if (hookSections.length === 0) addFile(join(root, "hooks.json"), false);
  }
  for (const [index, entry] of [listed].flat().entries()) {
    const at = Array.isArray(listed) ? [...listPath, index] : listPath;
    if (typeof entry === "string" && isWithin(resolve(root, entry), root)) addFile(resolve(root, entry), true);
    else if (listing && entry != null)
      hookSections.push({ document: listing, keyPath: isRecord(entry) && entry.hooks ? [...at, "hooks"] : at });
  }

  // Hook ids cover the name, so `hooksManifest` does not affect it.
  const name = manifest?.data.name;
  return {
    plugin: { root, name: typeof name === "string" && name ? name : basename(removeVersion(root)) },
    dialect: dialect ?? DEFAULT_DIALECT,
    manifest,
    hookSections,
  };
}

/** Returns the first version that one of `manifests` states, or else the version in the last segment of `root`. */
export function findPluginVersion(manifests: readonly unknown[], root?: string): string | undefined {
  const candidates = [
    ...manifests.map((manifest) => getNestedValue(manifest, ["version"])),
    root?.slice(removeVersion(root).length).replace(/^[-_@/]/, ""),
  ];
  return candidates.map((value) => (typeof value === "string" ? value.slice(0, MAX_VERSION_LENGTH) : "")).find(Boolean);
}

/** Returns `root` without the version in its last segment, so that an upgrade keeps the plugin's identity. */
export function removeVersion(root: string): string {
  const version = /(^|[-_@])v?\d+(\.\d+)+[\w.+-]*$|^v?\d+$|^[0-9a-f]{7,40}$|^local$/;
  return join(dirname(root), basename(root).replace(version, ""));
}

/** Returns the root of the plugin that contains `directory`, searching upward as far as `boundary`. */
export function findEnclosingPlugin(directory: string, boundary: string): string | undefined {
  if (MANIFESTS.some(([, name]) => tryStat(join(directory, name)))) return directory;
  return directory !== boundary && isWithin(directory, boundary)
    ? findEnclosingPlugin(dirname(directory), boundary)
    : undefined;
}
