import { HookcellError } from "../../system/errors.ts";
import type { AnyAgent } from "./api.ts";

/** Returns the name `mcp__SERVER__TOOL`, which matchers expect, for the MCP tool that the model calls `toolName`. */
export async function resolveMcpToolName({ mcpServers, mcpConfig }: AnyAgent, toolName: string): Promise<string> {
  const namesByServer = await Promise.all(
    mcpServers.map(async (server) => {
      const prefix = mcpConfig.includeServerInToolNames ? `mcp_${server.name}__` : "";
      return (await server.listTools())
        .filter(({ name }) => normalizeName(prefix + name) === normalizeName(toolName))
        .map(({ name }) => `mcp__${server.name}__${name}`.replace(/[^\w-]/g, "_"));
    }),
  );
  const [name, ...otherNames] = namesByServer.flat();
  if (name && otherNames.length === 0) return name;
  throw new HookcellError(
    "tool-unguardable",
    `Expected one MCP server with the tool "${toolName}", got ${namesByServer.flat().length}.`,
    "Give its name for matchers in the `names` option.",
  );
}

function normalizeName(name: string): string {
  return name.replace(/\W/g, "_");
}
