import { getGrantValues } from "../../policies/grants.ts";
import { isDefaultVariable, isPassedByReference } from "../../policies/variables.ts";
import type { Environment } from "../../system/paths.ts";

/** Returns the variables of `env` that every sandbox inherits, with HOME set to `home`. */
export function getBaseVariables(env: Environment, home: string): Record<string, string> {
  // `git status` would otherwise try to refresh the index, which cannot be told apart from a denied `git add`.
  const fixedVariables = { HOME: home, PATH: getAbsoluteSearchPath(env), GIT_OPTIONAL_LOCKS: "0" };
  return { ...filterEnvironment(env, isDefaultVariable), ...fixedVariables };
}

export function getUnsandboxedVariables(env: Environment): Record<string, string> {
  return { ...filterEnvironment(env, () => true), PATH: getAbsoluteSearchPath(env) };
}

/** Returns PATH without its relative and empty entries, which would resolve in the project. */
function getAbsoluteSearchPath(env: Environment): string {
  const directories = (env.PATH ?? "").split(":").filter((entry) => entry.startsWith("/"));
  return directories.join(":") || "/usr/local/bin:/usr/bin:/bin";
}

/** Returns the variables of `env` that a hook inherits because its code references them. `names` must be sorted. */
export function getReferencedVariables(env: Environment, names: readonly string[]): Record<string, string> {
  return filterEnvironment(
    env,
    (name, value) => includesSorted(names, name) && !isDefaultVariable(name) && isPassedByReference(name, value),
  );
}

/**
 * Returns the CA certificate variables for any network grant. The unrestricted `network` grant adds the proxy variables
 * that contain no credentials.
 */
export function getNetworkVariables(env: Environment, grants: readonly string[]): Record<string, string> {
  if (!grants.some((grant) => grant.startsWith("network"))) return {};
  const certificatePattern = /^(SSL_CERT_(FILE|DIR)|(CURL|REQUESTS)_CA_BUNDLE|NODE_EXTRA_CA_CERTS)$/;
  const isProxyVariable = (name: string, value: string): boolean =>
    /^(https?|no)_proxy$/i.test(name) && !value.includes("@");
  return filterEnvironment(
    env,
    (name, value) => certificatePattern.test(name) || (grants.includes("network") && isProxyVariable(name, value)),
  );
}

export function getGrantedVariables(env: Environment, grants: readonly string[]): Record<string, string> {
  const grantedNames = getGrantValues(grants, "env");
  return grantedNames.length > 0 ? filterEnvironment(env, (name) => grantedNames.includes(name)) : {};
}

export function filterEnvironment(
  env: Environment,
  predicate: (name: string, value: string) => boolean,
): Record<string, string> {
  const filtered: Record<string, string> = {};
  for (const [name, value] of Object.entries(env))
    if (value !== undefined && predicate(name, value)) filtered[name] = value;
  return filtered;
}

/** Uses binary search, because `names` has thousands of entries for a large plugin. */
function includesSorted(names: readonly string[], name: string): boolean {
  let [low, high] = [0, names.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((names[middle] ?? "") < name) low = middle + 1;
    else high = middle;
  }
  return names[low] === name;
}
