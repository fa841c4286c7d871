import { validateGrant } from "../../policies/grants.ts";
import { isHttpTarget } from "../../schemas/generated/config.js";
import { listConfigViolations } from "../../schemas/validate.ts";
import type { Definition } from "./declaration.ts";
import { type GroupSettings, identifyDefinition, parseDeclaration } from "./definition.ts";

/** `$NAME` or `${NAME}` in a header. As in Claude Code, a name with a lowercase letter is text. */
export const HEADER_VARIABLE = /\$\{([A-Z_][A-Z\d_]*)\}|\$([A-Z_][A-Z\d_]*)/g;

/** The fields that an http handler shares with a command handler. */
const SHARED_FIELDS = ["if", "timeout", "statusMessage", "onFailure", "bindResolvedPaths", "grants"];

/**
 * Parses one http handler. Its host and its variables become requested grants, so that review shows them, the approval
 * covers them and the policy can forbid them.
 */
export function parseHttpDeclaration(
  fields: Record<string, unknown>,
  group: GroupSettings,
  scope: string,
): ReturnType<typeof parseDeclaration> {
  const target: unknown = fields;
  if (!isHttpTarget(target))
    return { parsed: undefined, violations: listConfigViolations(isHttpTarget, target), ignoredKeys: [] };
  const url = URL.parse(target.url);
  if (url?.protocol !== "http:" && url?.protocol !== "https:") {
    const violations = [{ path: ["url"], message: '"url" must be an absolute http or https URL' }];
    return { parsed: undefined, violations, ignoredKeys: [] };
  }

  const sharedFields = Object.fromEntries(Object.entries(fields).filter(([key]) => SHARED_FIELDS.includes(key)));
  const shared = parseDeclaration({ ...sharedFields, command: url.href }, group, scope);
  if (!shared.parsed) return shared;
  const headers = Object.fromEntries(Object.entries(target.headers ?? {}).sort());
  const variableGrants = Object.values(headers)
    .flatMap((value) => Array.from(value.matchAll(HEADER_VARIABLE), (match) => match[1] ?? match[2] ?? ""))
    .flatMap((name) => (target.allowedEnvVars?.includes(name) ? `env:${name}` : []));
  const definition: Definition = {
    ...shared.parsed.definition,
    handler: { type: "http", url: url.href, headers },
    grants: [...new Set([...shared.parsed.definition.grants, getHostGrant(url), ...variableGrants])].sort(),
  };
  return { ...shared, parsed: { ...shared.parsed, ...identifyDefinition(scope, definition, definition) } };
}

/** Returns the narrowest grant that covers `url`. The grant syntax has no form for an IPv6 address. */
export function getHostGrant({ hostname, port, protocol }: URL): string {
  const grant = `network:${hostname.replace(/\.$/, "")}:${port || (protocol === "https:" ? 443 : 80)}`;
  return hostname.includes("*") || validateGrant(grant) ? "network" : grant;
}
