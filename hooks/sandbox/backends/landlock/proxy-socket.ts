import { closeSync, openSync } from "node:fs";
import { createServer } from "node:net";
import { type FilteringProxy, openProxy } from "../../proxy.ts";

/**
 * Opens the proxy for `hosts` on the unix socket `proxy` in `scratchDirectory`, where `templates/landlock/sockets.pl`
 * connects to it and no other user can. `resources` closes it.
 */
export async function openProxySocket(
  hosts: readonly string[],
  scratchDirectory: string,
  resources: AsyncDisposableStack,
): Promise<FilteringProxy> {
  // A socket's path is limited to 107 bytes.
  const directoryFd = resources.adopt(openSync(scratchDirectory, "r"), closeSync);
  const proxy = resources.adopt(await openProxy(hosts), (openedProxy) => openedProxy.close());
  // The proxy closes a connection without a `remoteAddress`, which a unix socket lacks.
  const server = createServer((socket) => Object.defineProperty(socket, "remoteAddress", { value: "127.0.0.1" }));
  // If the socket cannot be created, the hook's connections fail.
  proxy.serve(server.on("error", () => {}).listen({ path: `/proc/self/fd/${directoryFd}/proxy`, exclusive: true }));
  return proxy;
}
