import type { lookup } from "node:dns";
import type { Server, Socket } from "node:net";
import { createCheckedLookup } from "../../system/checked-lookup.ts";
import { matchesHostPattern } from "../../system/host-pattern.ts";
import { isLocalAddress } from "../../system/local-address.ts";
import { resolvePackagePath } from "../../system/package.ts";
import type { SandboxSpec } from "./spec.ts";

/** The loopback port on which the back end exposes the proxy inside the sandbox. */
export const PROXY_PORT = 3128;
const PROXY_URL = `http://127.0.0.1:${PROXY_PORT}`;
const TUNNEL_DIRECTORY = "/run/hookcell/network";

/**
 * Returns `spec` with network access restricted to `hosts`: each a hostname, `*.domain` or an IP address, with an
 * optional port.
 */
export function withProxy(spec: SandboxSpec, hosts: readonly string[]): SandboxSpec {
  const variables = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "HOOKCELL_PROXY"].map((name) => [
    name,
    PROXY_URL,
  ]);
  const nodeOptions = `--require=${TUNNEL_DIRECTORY}/tunnel.cjs ${spec.env.NODE_OPTIONS ?? ""}`.trim();
  return {
    ...spec,
    network: "loopback",
    hosts,
    env: { ...spec.env, ...Object.fromEntries(variables), NODE_OPTIONS: nodeOptions },
    access: [
      ...spec.access,
      { kind: "read", path: process.execPath },
      { kind: "support", path: TUNNEL_DIRECTORY, source: resolvePackagePath("templates/network") },
    ],
  };
}

export interface FilteringProxy {
  serve(listener: Server): void;
  /** The first 10 requested hostnames that no grant matches. */
  refusedHosts: Set<string>;
  close(): void;
}

export async function openProxy(hosts: readonly string[]): Promise<FilteringProxy> {
  const { RequestError, Server: ProxyServer } = await import("proxy-chain");
  const refusedHosts = new Set<string>();
  const openHandles = new Set<Server | Socket>();
  const proxy = new ProxyServer({
    prepareRequestFunction({ hostname, port }) {
      const host = hostname.toLowerCase().replace(/\.$/, "");
      if (hosts.some((grantedHost) => matchesHostPattern(grantedHost, host, port)))
        return host === "localhost" ? {} : { dnsLookup: lookUpRemoteAddress as typeof lookup };
      if (refusedHosts.size < 10) refusedHosts.add(host.slice(0, 100));
      throw new RequestError(`hookcell: this hook has no grant for ${host}`, 403);
    },
  });
  return {
    refusedHosts,
    serve(listener) {
      openHandles.add(listener.unref());
      listener.maxConnections = 256;
      listener.on("connection", (socket) => {
        openHandles.add(socket.once("close", () => openHandles.delete(socket)));
        proxy.server.emit("connection", socket);
      });
    },
    close() {
      for (const handle of openHandles) "destroy" in handle ? handle.destroy() : handle.close();
    },
  };
}

/** A DNS lookup that drops the addresses of `isLocalAddress`, so that a granted hostname cannot resolve to one. */
const lookUpRemoteAddress = createCheckedLookup((addresses, hostname) => {
  const remoteAddresses = addresses.filter(({ address }) => !isLocalAddress(address));
  if (remoteAddresses.length > 0) return remoteAddresses;
  return new Error(`${hostname} resolves only to loopback, link-local or metadata addresses`);
});
