import { once } from "node:events";
import { createServer, request as sendRequest } from "node:http";
import { onTestFinished } from "vitest";

/** Forwards plain HTTP to `server`, and refuses every tunnel. `targets` lists what clients asked for. */
export async function startProxy(server) {
  const targets = [];
  const proxy = createServer((request, response) => {
    targets.push(request.url);
    const url = new URL(new URL(request.url).pathname, server.url);
    const forwarded = sendRequest(url, { method: request.method, headers: request.headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    request.pipe(forwarded);
  }).on("connect", (request, socket) => {
    targets.push(request.url);
    socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close().closeAllConnections());
  return { address: `127.0.0.1:${proxy.address().port}`, targets };
}
