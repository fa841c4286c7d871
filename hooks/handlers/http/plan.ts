import { AGENT_DEFINITIONS } from "../../../agents/index.ts";
import { toRecord } from "../../../agents/plugins.ts";
import { isCovered } from "../../../policies/grant-coverage.ts";
import { isForbidden } from "../../../policies/grants.ts";
import { formatGrantFlags, formatHookSelector } from "../../discovery/declaration.ts";
import type { HttpHandler } from "../../discovery/handler-types.ts";
import { getHostGrant, HEADER_VARIABLE } from "../../discovery/http-handler.ts";
import { filterEnvironment } from "../../planning/environment.ts";
import { getEffectiveVersion, type ResolvedHook } from "../../session/resolve-hook.ts";
import type { ConfigSnapshot } from "../../session/snapshot.ts";

export interface RequestPlan {
  url: URL;
  headers: Record<string, string>;
  /** The values that were inserted into `headers`, by variable name. */
  secrets: Record<string, string>;
  proxyVariables: Record<string, string>;
  /** A PEM file of further certificate authorities. */
  authoritiesFile: string | undefined;
  /** Whether any host name may resolve to a loopback address. `localhost` always may. */
  allowsLoopbackAlias: boolean;
}

/** Applies the grants, the policy and the agent's own restrictions to `handler`. `refusal` is the reason not to send. */
export function planRequest(
  handler: HttpHandler,
  hook: ResolvedHook,
  { managedConfig, discovery, env }: ConfigSnapshot,
): RequestPlan | { refusal: string } {
  const { declaration, grants, policy } = hook;
  const { definition } = getEffectiveVersion(hook);
  const url = new URL(handler.url);
  const hostGrant = getHostGrant(url);
  const isGranted = (grant: string): boolean => !isForbidden(grant, policy.forbidGrants) && isCovered(grant, grants);
  if (isForbidden(hostGrant, policy.forbidGrants)) return { refusal: `The policy forbids requests to ${url.host}.` };
  if (!isGranted(hostGrant)) {
    const command = `hookcell trust ${formatHookSelector(declaration)} ${formatGrantFlags([hostGrant])}`;
    return { refusal: `The hook has no grant for ${url.host}. To grant it: ${command}` };
  }

  const settings = [...managedConfig.documents, ...discovery.settings].filter(
    ({ owner }) => owner === definition.dialect,
  );
  const rules = AGENT_DEFINITIONS[definition.dialect].readHttpRules?.(settings.map(({ document }) => document));
  const refusal = rules?.getUrlRefusal(url);
  if (refusal) return { refusal };

  const variables = { ...env, ...declaration.plugin?.variables };
  const secrets: Record<string, string> = {};
  function expandVariable(_match: string, bracedName?: string, bareName?: string): string {
    const name = bracedName ?? bareName ?? "";
    const grant = `env:${name}`;
    if (!definition.grants.includes(grant) || !isGranted(grant) || rules?.allowsVariable(name) === false) return "";
    secrets[name] = removeLineBreaks(variables[name] ?? "");
    return secrets[name];
  }
  const headers = Object.entries(handler.headers)
    .filter(([name]) => !/^(content-length|transfer-encoding)$/i.test(name))
    .map(([name, value]) => [name.toLowerCase(), removeLineBreaks(value.replace(HEADER_VARIABLE, expandVariable))]);

  // A project's settings can set the agent's environment, and must not choose a proxy or a certificate authority.
  const projectVariables = discovery.settings.flatMap(({ source, document }) =>
    source === "project" ? Object.keys(toRecord(document.data.env)) : [],
  );
  return {
    url,
    headers: { "content-type": "application/json", accept: "application/json, */*", ...Object.fromEntries(headers) },
    secrets,
    proxyVariables: filterEnvironment(
      env,
      (name) => /^(https?|no)_proxy$/i.test(name) && !projectVariables.includes(name),
    ),
    authoritiesFile: projectVariables.includes("NODE_EXTRA_CA_CERTS") ? undefined : env.NODE_EXTRA_CA_CERTS,
    allowsLoopbackAlias: declaration.source === "user" || declaration.source === "managed",
  };
}

function removeLineBreaks(text: string): string {
  return text.replace(/[\r\n\0]/g, "");
}
