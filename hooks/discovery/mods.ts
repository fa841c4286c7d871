import { dirname, relative, resolve } from "node:path";
import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import type { ConfigFile } from "../../system/config-file.ts";
import { computeHookId, type Declaration, MOD_NAME, type Origin, type ServerDefinition } from "./declaration.ts";

/**
 * Parses the mods in a plugin's hooks file: modules that the agent runs in its own process. Each is declared as a
 * server that requests `unsandboxed`, so that it is pinned, reviewed and approved by content. Nothing starts it.
 */
export function parseMods({ file, data }: ConfigFile, origin: Omit<Origin, "file">): Declaration<ServerDefinition>[] {
  const { plugin, dialect, scope } = origin;
  const { modsKey, rootVariable } = AGENT_DEFINITIONS[dialect].plugins;
  if (!plugin || !modsKey) return [];
  return [data[modsKey]].flat().flatMap((path, index) => {
    if (typeof path !== "string") return [];
    const command = `\${${rootVariable}}/${relative(plugin.root, resolve(dirname(file), path))}`;
    const definition: ServerDefinition = {
      kind: "server",
      name: MOD_NAME,
      transport: { type: "stdio", command, args: [], env: {} },
      dialect,
      grants: ["unsandboxed"],
      pin: [],
    };
    return { ...origin, file, id: computeHookId(`mod ${scope}`, definition), definition, keyPath: [modsKey, index] };
  });
}
