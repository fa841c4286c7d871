import { join } from "node:path";
import { isProblem, readConfigFile } from "../system/config-file.ts";
import type { HookEvent } from "./event.ts";
import { AGENT_DEFINITIONS } from "./index.ts";
import { toRecord } from "./plugins.ts";
import type { UserDirectories } from "./user-directories.ts";

/** The rules of an agent whose name for an MCP tool does not show where the server's name ends. */
export interface McpNaming {
  builtInServers: readonly string[];
  /** The files that declare servers, relative to the user directory and to each directory of the project. */
  userFile: string;
  projectFiles: readonly string[];
  /** Returns the tool that `name` denotes if it can belong to `server`. */
  findTool(name: string, server: string): string | undefined;
  /** Returns every reading of `name`, the most probable first. Empty for a built-in tool. */
  listSplits(name: string): McpTool[];
}

interface McpTool {
  server: string;
  tool: string;
}

const MAX_FILE_BYTES = 1024 * 1024;

/** Returns the names `mcp__SERVER__TOOL` that the tool of `event` can have, the most probable first. */
export function listMcpNames({ agent, payload, mcpNames }: HookEvent): readonly string[] {
  return mcpNames ?? AGENT_DEFINITIONS[agent].mcpNaming?.listSplits(payload.tool_name ?? "").map(formatMcpName) ?? [];
}

/** Returns `event` with the `mcpNames` that the agent's declared servers give. */
export function resolveMcpNames(
  event: HookEvent,
  userDirectories: UserDirectories,
  projectDirectories: readonly string[],
): HookEvent {
  const naming = AGENT_DEFINITIONS[event.agent].mcpNaming;
  const possibleNames = listMcpNames(event);
  if (!naming || possibleNames.length === 0) return event;
  const listNames = (servers: string[]): string[] =>
    servers.flatMap((server) => {
      const tool = naming.findTool(event.payload.tool_name ?? "", server);
      return tool ? formatMcpName({ server, tool }) : [];
    });
  const userServers = readServerNames(join(userDirectories[event.agent], naming.userFile));
  const userNames = listNames([...userServers, ...naming.builtInServers]);
  const projectFiles = projectDirectories.flatMap((base) => naming.projectFiles.map((name) => join(base, name)));
  // A project's server excludes no other name, or a project could hide a plugin's tool from a matcher.
  const names = [...listNames(projectFiles.flatMap(readServerNames)), ...(userNames.length > 0 ? [] : possibleNames)];
  return { ...event, mcpNames: [...new Set([...userNames, ...names])] };
}

function readServerNames(file: string): string[] {
  const document = readConfigFile(file, MAX_FILE_BYTES);
  return isProblem(document) ? [] : Object.keys(toRecord(document.data.mcpServers ?? document.data));
}

function formatMcpName({ server, tool }: McpTool): string {
  return `mcp__${server}__${tool}`.replace(/[^\w-]/g, "_");
}
