import { isIP } from "node:net";

/** `pattern` is `NAME` or `*.DOMAIN`, optionally followed by `:PORT`. `host` must be in lower case. */
export function matchesHostPattern(pattern: string, host: string, port: number): boolean {
  const [name = "", patternPort] = pattern.toLowerCase().split(":");
  const matchesName = name.startsWith("*.") ? !isIP(host) && host.endsWith(name.slice(1)) : host === name;
  return matchesName && (patternPort === undefined || Number(patternPort) === port);
}
