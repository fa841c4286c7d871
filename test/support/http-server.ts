import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/**
 * Starts a loopback server that records its requests. `respond` receives a recorded request and the response, and returns
 * `{ status, headers, body }` or `{ status, json }`, or nothing if it writes the response itself.
 */
export async function startHttpServer(respond, hostname = "127.0.0.1") {
  const requests = [];
  let connectionCount = 0;
  const server = createServer(async (request, response) => {
    const recordedRequest = { path: request.url, headers: request.headers, body: await buffer(request) };
    requests.push(recordedRequest);
    const reply = await respond(recordedRequest, response);
    if (!reply) return;
    const { status = 200, headers, json, body = JSON.stringify(json) } = reply;
    response.writeHead(status, { ...(json && { "content-type": "application/json" }), ...headers }).end(body);
  });
  server.on("connection", () => connectionCount++);
  await once(server.listen(0, hostname), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  const host = `${hostname}:${port}`;
  return { url: `http://${host}`, host, port, requests, getConnectionCount: () => connectionCount };
}
