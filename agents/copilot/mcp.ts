import { join } from "node:path";
import type { McpNaming } from "../mcp-names.ts";

/** Before and after a call, a tool is `SERVER-TOOL`. In a permission request, it is `SERVER/TOOL`. */
export const mcpNaming: McpNaming = {
  builtInServers: ["github-mcp-server", "githubiq"],
  userFile: "mcp-config.json",
  projectFiles: [".mcp.json", join(".github", "mcp.json")],

  findTool(name, server) {
    const prefix = `${server.replace(/[^\w-]/g, "-")}-`;
    return name.startsWith(prefix) && !name.includes("/") ? name.slice(prefix.length) : undefined;
  },

  // No built-in tool has either separator in its name.
  listSplits(name) {
    const indexes = name.includes("/")
      ? [name.lastIndexOf("/")]
      : Array.from(name.slice(0, 256).matchAll(/-/g), ({ index }) => index);
    // A tool in snake case probably has no hyphen of its own.
    if (/_[^-]*$/.test(name)) indexes.reverse();
    return indexes.map((index) => ({ server: name.slice(0, index), tool: name.slice(index + 1) }));
  },
};
