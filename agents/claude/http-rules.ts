import type { ConfigFile } from "../../system/config-file.ts";
import type { HttpRules } from "../definition.ts";

/** Claude Code inserts none of its own credentials into a header, whatever `allowedEnvVars` lists. */
const CREDENTIAL_VARIABLE = /^(ANTHROPIC|CLAUDE_CODE)_\w*(API_KEY|TOKEN|CUSTOM_HEADERS)$|^AWS_BEARER_TOKEN_BEDROCK$/;

/** Reads the two allowlists for http handlers. Each is the union over `settings`, and allows everything if it is unset. */
export function readHttpRules(settings: readonly ConfigFile[]): HttpRules {
  function isAllowed(key: string, matchesEntry: (entry: string) => boolean): boolean {
    const lists = settings.map(({ data }) => data[key]).filter(Array.isArray);
    return lists.length === 0 || lists.flat().some((entry) => typeof entry === "string" && matchesEntry(entry));
  }
  return {
    getUrlRefusal: (url) =>
      isAllowed("allowedHttpHookUrls", (pattern) => matchesUrlPattern(pattern, url))
        ? undefined
        : `The URL on ${url.host} matches no pattern in Claude Code's allowedHttpHookUrls.`,
    allowsVariable: (name) =>
      !CREDENTIAL_VARIABLE.test(name) && isAllowed("httpHookAllowedEnvVars", (entry) => entry === name),
  };
}

/** A `*` does not extend past the scheme, the host with its port, or the path. A pattern without a path matches any. */
function matchesUrlPattern(pattern: string, { protocol, host, hostname, port, pathname, search }: URL): boolean {
  const [, schemePattern, hostPattern = "", pathPattern] = /^([^:/]+):\/\/([^/]*)(\/.*)?$/s.exec(pattern) ?? [];
  if (!schemePattern) return pattern === "*";
  const hosts = [host, `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`];
  return (
    matchesWildcards(`${schemePattern.toLowerCase()}:`, protocol) &&
    hosts.some((candidate) => matchesWildcards(hostPattern.toLowerCase(), candidate)) &&
    matchesWildcards(pathPattern ?? "*", pathname + search)
  );
}

/** Uses no regex, whose backtracking a project's pattern could make exponential. */
function matchesWildcards(pattern: string, text: string): boolean {
  const [prefix = "", ...parts] = pattern.split("*");
  const suffix = parts.pop();
  if (suffix === undefined) return text === prefix;
  let offset = prefix.length;
  for (const part of parts) {
    const index = text.indexOf(part, offset);
    if (index < 0) return false;
    offset = index + part.length;
  }
  return text.startsWith(prefix) && text.slice(offset).endsWith(suffix);
}
