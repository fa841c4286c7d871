import { readFileSync } from "node:fs";
import { isIPv6 } from "node:net";
import { hostname as getHostname } from "node:os";
import type { DeniedAttempt } from "../../policies/denials.ts";
import { isCovered } from "../../policies/grant-coverage.ts";
import { tryStat } from "../../system/stat.ts";
import type { ConnectionAttempt, Observation } from "../sandbox/observation.ts";
import { PROXY_PORT } from "../sandbox/proxy.ts";
import type { DenialContext } from "./context.ts";
import { DESKTOP_SOCKET } from "./desktop.ts";
import { formatTarget } from "./path-grants.ts";
import { ROUTINE_SOCKET } from "./routine.ts";

const DNS_PORT = 53;
const LOOPBACK_ADDRESS = /^(127\.|::1$|0\.0\.0\.0$|::$)/;

/** Returns the denials among the connections of `observation`, and one for each of the `refusedHosts` of the filtering proxy. */
export function findConnectionDenials(
  observation: Observation,
  refusedHosts: readonly string[],
  context: DenialContext,
): DeniedAttempt[] {
  const attempts = observation.connections;
  const socketDenials = attempts.flatMap((attempt) =>
    attempt.kind === "unix" ? findSocketDenial(attempt.path, context) : [],
  );
  if (context.spec.network === "host") return socketDenials;

  const hostnames = listRequestedHostnames(attempts);
  const addresses = attempts.flatMap((attempt) =>
    attempt.kind === "ip" ? formatDeniedAddress(attempt, observation, context) : [],
  );
  // A resolver that cannot reach its server may never send the hostname.
  const hasUnnamedLookup =
    attempts.every(({ kind }) => kind !== "lookup") &&
    attempts.some((attempt) => attempt.kind === "ip" && attempt.port === DNS_PORT);
  const targets = [...refusedHosts, ...hostnames, ...addresses, ...(hasUnnamedLookup ? ["a DNS server"] : [])];
  return [
    ...targets.map((target): DeniedAttempt => {
      const hostGrant = `network:${target}`;
      // A program that connects directly to a granted host ignores the proxy, and needs the host's network.
      const isProxyUsable = /^[\w.-]+(:\d+)?$/.test(target) && !isCovered(hostGrant, context.grants);
      return { operation: "connect", target, grant: isProxyUsable ? hostGrant : "network", isOffered: true };
    }),
    ...socketDenials,
  ];
}

/** No sandbox can connect to a unix socket of the host. */
function findSocketDenial(path: string, context: DenialContext): DeniedAttempt[] {
  if (ROUTINE_SOCKET.test(path) || !tryStat(path)?.isSocket()) return [];
  const target = formatTarget(path, context);
  const isDesktop = DESKTOP_SOCKET.test(path);
  return [{ operation: "connect", target, grant: isDesktop ? "desktop" : `read:${target}`, isOffered: isDesktop }];
}

/** Omits reverse lookups, this machine's own name, and the variants of a name that the resolver's search list adds. */
function listRequestedHostnames(attempts: readonly ConnectionAttempt[]): string[] {
  const hostnames = attempts.flatMap((attempt) => (attempt.kind === "lookup" ? attempt.hostname.toLowerCase() : []));
  if (hostnames.length === 0) return [];
  const ownName = getHostname().toLowerCase();
  return hostnames.filter(
    (name) =>
      name !== ownName &&
      !name.endsWith(".arpa") &&
      ![ownName, ...hostnames].some((other) => name.startsWith(`${other}.`)),
  );
}

function formatDeniedAddress(
  { address, port }: { address: string; port: number },
  observation: Observation,
  { spec }: DenialContext,
): string[] {
  // `getaddrinfo` connects to port 0 or 65535 to sort its results.
  if (port === DNS_PORT || port === 0 || port === 65_535) return [];
  const plainAddress = address.replace(/^::ffff:(?=.*\.)/, "");
  if (!LOOPBACK_ADDRESS.test(plainAddress))
    return [isIPv6(plainAddress) ? `[${plainAddress}]:${port}` : `${plainAddress}:${port}`];
  // With a loopback interface, the run may have reached a server of its own.
  if (spec.network === "loopback" && ((spec.hosts && port === PROXY_PORT) || !isHostListening(port))) return [];
  return [`${hasResolvedLocalhost(port, observation) ? "localhost" : plainAddress}:${port}`];
}

/** The proxy matches the name that a hook requests. libc finds `localhost` in /etc/hosts, and curl tries both addresses. */
function hasResolvedLocalhost(port: number, { paths, connections }: Observation): boolean {
  return (
    paths.some(({ path }) => path === "/etc/hosts") ||
    connections.some((attempt) => attempt.kind === "ip" && attempt.address === "::1" && attempt.port === port)
  );
}

function isHostListening(port: number): boolean {
  const listener = new RegExp(`:${port.toString(16).padStart(4, "0")} 0+:0000 0A `, "i");
  return ["/proc/net/tcp", "/proc/net/tcp6"].some(
    (table) => tryStat(table) && listener.test(readFileSync(table, "latin1")),
  );
}
