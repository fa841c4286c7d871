import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { createMcpHandler } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import { createModernServer } from "./modern-server.mjs";
import { createMcpCall, createMcpHost, declareUserServers, startRemoteServer } from "./support.ts";

const STDIO = { command: process.execPath, args: [join(import.meta.dirname, "modern-server.mjs")] };

async function startHttpServer() {
  const handler = createMcpHandler(() => createModernServer(() => handler.notify.toolsChanged()), {
    legacy: "reject",
    responseMode: "sse",
    logger: {},
  });
  const server = createServer(async (request, response) => {
    const { method, headers } = request;
    const body = method === "POST" ? await buffer(request) : null;
    const mcpResponse = await handler.fetch(new Request("http://127.0.0.1/", { method, headers, body }));
    response.writeHead(mcpResponse.status, Object.fromEntries(mcpResponse.headers)).flushHeaders();
    await pipeline(Readable.from(mcpResponse.body ?? []), response).catch(() => {});
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stopServer = () => void server.close().closeAllConnections();
  onTestFinished(() => handler.close().then(stopServer));
  return { url: `http://127.0.0.1:${server.address().port}/`, stopServer };
}

test.for([
  ["stdio, from a contributor", async () => ({ servers: { s: STDIO } })],
  ["stdio, from the user's config", async () => ({ fixture: declareUserServers({ s: STDIO }) })],
  ["HTTP", async () => ({ fixture: declareUserServers({ s: { url: (await startHttpServer()).url } }) })],
])("a server that speaks only MCP 2026-07-28 works over %s", async ([, getOptions]) => {
  const calls = [
    createMcpCall("s__where", { region: "eu" }),
    ...["zero", "more", "asked", "grow"].map((name) => createMcpCall(`s__${name}`)),
  ];
  const host = createMcpHost(() => calls.shift() ?? "Done.", await getOptions());
  const { thread } = await host.run();

  expect(host.getResults()).toEqual(["eu", "0", "mcp-protocol", "1", "ok"]);
  expect(host.getToolCalls()[2].output).toContain("requested further input");
  expect(host.model.requests[0].text).toContain("Be brief.");
  expect(host.model.requests[0].tools).not.toContain("mcp__s__added");
  const fetchToolNames = () => thread.run("Again.").then(() => host.model.requests.at(-1).tools);
  await expect.poll(fetchToolNames, { timeout: 20_000 }).toContain("mcp__s__added");
  expect(host.getWarnings()).toEqual([]);
});

test("a call fails immediately if an MCP 2026-07-28 server exits during the call", async () => {
  const { url, stopServer } = await startHttpServer();
  const stopServerDuringCall = () => setTimeout(stopServer, 300) && createMcpCall("s__hang");
  const host = createMcpHost([stopServerDuringCall, "Done."], { servers: { s: { url } } });
  await host.run();
  expect(host.getResults()).toEqual(["mcp-unavailable"]);
});

test("if a server rejects both handshakes, the first rejection is reported", async () => {
  const { url, methods } = await startRemoteServer(() => 404);
  const host = createMcpHost(["Done."], { servers: { s: { url } } });
  await host.run();
  expect(methods).toEqual(["initialize", "server/discover"]);
  expect(host.getStatuses()[0].error.message).toContain("HTTP 404");
});

test("a remote server's reason for refusing to start is passed on", async () => {
  const server = createServer((_request, response) => {
    const error = { code: -32603, message: "The licence has expired." };
    response
      .writeHead(200, { "content-type": "application/json" })
      .end(JSON.stringify({ jsonrpc: "2.0", id: 0, error }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const host = createMcpHost(["Done."], { servers: { s: { url: `http://127.0.0.1:${server.address().port}/` } } });
  await host.run();
  expect(host.getStatuses()[0].error).toEqual({
    code: "mcp-protocol",
    message: expect.stringContaining("has expired"),
  });
});
