import { isIP, type LookupFunction } from "node:net";
import { networkInterfaces } from "node:os";
import { createCheckedLookup } from "../../system/checked-lookup.ts";
import { matchesHostPattern } from "../../system/host-pattern.ts";
import { isPublicAddress } from "../../system/local-address.ts";
import { HookcellError } from "../api/index.ts";

/** Parses `text`, relative to `base` if given. Throws unless it is an http or https URL without credentials. */
export function parseWebUrl(text: string, base?: URL): URL {
  const url = URL.parse(text, base?.href);
  if (!url || !/^https?:$/.test(url.protocol))
    throw new HookcellError("fetch-bad-url", `Expected an http or https URL, got ${JSON.stringify(text)}.`, "");
  if (url.username || url.password)
    throw new HookcellError("fetch-bad-url", `The URL for ${url.host} contains credentials.`, "Remove them.");
  return url;
}

/** Hooks and the user check `text`, so it must not spell the host of `url` in another way, as `ex%61mple.com.` does. */
export function requireCanonicalOrigin(text: string, url: URL): void {
  const canonicalUrl = new URL(url);
  canonicalUrl.hostname = url.hostname.replace(/\.+$/, "");
  if (/^\w+:\/\/[^/?#]*/.exec(text)?.[0] === canonicalUrl.origin) return;
  const problem = `The scheme, host or port of ${JSON.stringify(text)} is not in canonical form.`;
  throw new HookcellError("fetch-bad-url", problem, `Use ${canonicalUrl.href}`);
}

export function matchesAnyHost(patterns: readonly string[], { hostname, port, protocol }: URL): boolean {
  const portNumber = Number(port || (protocol === "https:" ? 443 : 80));
  return patterns.some((pattern) => pattern === "*" || matchesHostPattern(pattern, hostname, portNumber));
}

/**
 * Returns the `lookup` for a connection to `url`, which refuses local and private addresses unless `privateHosts`
 * matches. Throws if the host of `url` is itself such an address, because a socket does not call `lookup` for one.
 */
export function createAddressGuard(url: URL, privateHosts: readonly string[]): LookupFunction | undefined {
  if (matchesAnyHost(privateHosts, url)) return undefined;
  const hostname = url.hostname.replace(/^\[|\]$/g, "");
  const refusal = isIP(hostname) && findRefusal(url, [{ address: hostname }]);
  if (refusal) throw refusal;
  return createCheckedLookup((addresses) => findRefusal(url, addresses) ?? addresses);
}

function findRefusal({ host }: URL, addresses: readonly { address: string }[]): HookcellError | undefined {
  const ownAddresses = Object.values(networkInterfaces()).flatMap((entries = []) => entries.map((own) => own.address));
  if (addresses.every(({ address }) => isPublicAddress(address, ownAddresses))) return undefined;
  const hint = "Only the user can permit it, with allow_private in [extensions.web-search].";
  return new HookcellError("fetch-private-address", `${host} has a local, private or reserved address.`, hint);
}
