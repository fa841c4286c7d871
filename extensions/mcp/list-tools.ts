import { type Client, ProtocolError, type Tool } from "@modelcontextprotocol/client";
import { McpFailure } from "./failure.ts";

const MAX_TOOLS = 10_000;

/**
 * Reads every page of `tools/list`. An empty cursor is valid, but some servers send one on their last page. They answer
 * it with an error or with the first page, so that error ends the list, and so does a repeated cursor.
 */
export async function listAllTools(client: Client, serverName: string, timeout: number): Promise<Tool[]> {
  const toolsByName = new Map<string, Tool>();
  const cursors = new Set<string | undefined>();
  for (let cursor: string | undefined; !cursors.has(cursor);) {
    cursors.add(cursor);
    try {
      const page = await client.request({ method: "tools/list", params: { cursor } }, { timeout });
      for (const tool of page.tools) toolsByName.set(tool.name, tool);
      cursor = page.nextCursor;
    } catch (error) {
      if (cursor === "" && error instanceof ProtocolError) break;
      throw error;
    }
    if (toolsByName.size > MAX_TOOLS)
      throw new McpFailure("mcp-protocol", serverName, `lists more than ${MAX_TOOLS} tools.`);
  }
  return [...toolsByName.values()];
}
