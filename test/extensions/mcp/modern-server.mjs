// An MCP server on the official SDK that supports only MCP 2026-07-28. Serves stdio when run as the main module.
import { inputRequired, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const createTextResult = (text) => ({ content: [{ type: "text", text }] });
let hasAddedTool = false;
let inputRequestCount = 0;

export function createModernServer(onToolAdded = () => {}) {
  const server = new McpServer({ name: "modern", version: "1" }, { instructions: "Be brief." });
  const registerAddedTool = () => server.registerTool("added", {}, () => createTextResult("new"));
  const inputSchema = z.object({ region: z.string().meta({ "x-mcp-header": "Region" }) });
  server.registerTool("where", { inputSchema }, ({ region }) => createTextResult(region));
  server.registerTool("zero", {}, () => ({ content: [], structuredContent: 0 }));
  server.registerTool("more", {}, () => inputRequired({ requestState: String(++inputRequestCount) }));
  server.registerTool("asked", {}, () => createTextResult(String(inputRequestCount)));
  server.registerTool("hang", {}, () => new Promise(() => {}));
  server.registerTool("grow", {}, () => {
    hasAddedTool = true;
    registerAddedTool();
    onToolAdded();
    return createTextResult("ok");
  });
  if (hasAddedTool) registerAddedTool();
  return server;
}

if (import.meta.main) serveStdio(() => createModernServer(), { legacy: "reject" });
