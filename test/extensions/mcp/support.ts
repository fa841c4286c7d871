import { once } from "node:events";
import { realpathSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { mcp } from "../../../extensions/mcp/index.ts";
import { createTestEnvironment, ROOT } from "../../support/environment.ts";
import { createExtension, createTestHost } from "../../support/host.ts";

export const REFERENCE_SERVER_PATH = realpathSync(
  join(ROOT, "node_modules/@modelcontextprotocol/server-everything/dist/index.js"),
);
export const SMALL_SERVER_PATH = join(import.meta.dirname, "small-server.cjs");

export const createSmallServerConfig = (...tools) => ({
  command: process.execPath,
  args: [SMALL_SERVER_PATH, ...tools],
});

export const createMcpCall = (name, input = {}) => ({ tool: `mcp__${name}`, input });

/**
 * Creates a test host with the MCP extension and an extension that contributes `servers`. No tool needs approval unless
 * `settings.allow` overrides the default.
 */
export function createMcpHost(script, { servers = {}, settings = {}, ...options } = {}) {
  const host = createTestHost(script, {
    extensions: [createExtension("contributor", { mcpServers: () => servers }), mcp],
    settings: { mcp: { allow: ["mcp__*"], ...settings } },
    ...options,
  });
  return {
    ...host,
    getStatuses: () => host.getEvents("extension").map(({ data }) => data),
    getResults: () => host.getToolCalls().map(({ errorCode, output }) => errorCode ?? output),
  };
}

/** Creates a fixture whose user config declares `mcpServers`. */
export function declareUserServers(mcpServers) {
  const fixture = createTestEnvironment();
  fixture.write({ "~/.config/hookcell/hooks.json": { mcpServers } });
  return fixture;
}

export function isRunning(pid) {
  try {
    return process.kill(Number(pid), 0);
  } catch {
    return false;
  }
}

/**
 * Starts an HTTP MCP server with one tool. If `getErrorStatus` returns a status, the request fails with that status.
 */
export async function startRemoteServer(getErrorStatus) {
  const methods = [];
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method, params } = await json(request);
    methods.push(method);
    const status = getErrorStatus(request.headers, method) ?? (id === undefined ? 202 : 200);
    if (status !== 200) return response.writeHead(status).end(`Saw ${request.headers.authorization}`);
    const result = {
      initialize: { ...params, capabilities: { tools: {} }, serverInfo: { name: "remote", version: "1" } },
      "tools/list": { tools: [{ name: "hello", inputSchema: { type: "object" } }] },
      "tools/call": { content: [{ type: "text", text: "hi" }] },
    }[method];
    response.writeHead(200, { "content-type": "application/json" });
    response.end(JSON.stringify({ jsonrpc: "2.0", id, result: result ?? {} }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/mcp?key=CANARY-SECRET`, methods };
}
