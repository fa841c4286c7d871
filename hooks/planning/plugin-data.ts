import { join } from "node:path";
import { PLUGIN_DATA_VARIABLES } from "../../agents/variables.ts";
import { sha256 } from "../../system/hash.ts";
import { resolveRealPath } from "../../system/paths.ts";
import type { AnyDeclaration } from "../discovery/declaration.ts";
import type { Requirements } from "./preparation.ts";

/** Plans the data directory of `plugin`, and the variables that contain its path. */
export function planPluginData(
  { plugin }: AnyDeclaration,
  stateDirectory: string,
  isUnsandboxed: boolean,
): Requirements & { variables: [string, string][] } {
  if (!plugin) return { access: [], preparation: [], variables: [] };
  const directoryName = `${plugin.name.replace(/[^\w-]/g, "-").slice(0, 60)}-${sha256(plugin.name).slice(0, 6)}`;
  const path = plugin.data ? resolveRealPath(plugin.data) : join(stateDirectory, "plugins", directoryName);
  return {
    access: [{ kind: "write", path }],
    // Unsandboxed hooks, and the agent's own runs of the plugin, write to `path` itself and not to a copy in memory.
    preparation: [{ kind: isUnsandboxed ? "storage" : "writable-storage", path }],
    variables: PLUGIN_DATA_VARIABLES.map((name) => [name, path]),
  };
}
