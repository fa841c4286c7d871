import { PLUGIN_DATA_VARIABLES } from "../../agents/variables.ts";
import { formatCommandLine, getDeclaredValues } from "../discovery/declaration.ts";
import { filterEnvironment, getGrantedVariables, getReferencedVariables } from "../planning/environment.ts";
import { getEffectiveVersion, type ResolvedServer } from "../session/resolve-hook.ts";
import type { HookSession } from "../session/session.ts";
import { getPathVariables, PLACEHOLDERS } from "../trust/path-roots.ts";

const VARIABLE_REFERENCE = /\$\{(\w+)(?::-([^}]*))?\}/g;

/** The variables that `planRun` sets. */
const PATH_VARIABLES = [...getPathVariables(PLACEHOLDERS).map(([name]) => name), ...PLUGIN_DATA_VARIABLES];

/** Returns the variables that the declaration of `hook` can reference. */
export function getAccessibleVariables({ env }: HookSession, hook: ResolvedServer): Record<string, string> {
  if (hook.grants.includes("unsandboxed")) return filterEnvironment(env, () => true);
  return {
    ...getReferencedVariables(env, getEffectiveVersion(hook).code.names),
    ...getGrantedVariables(env, hook.grants),
  };
}

/** Expands `${NAME}` and `${NAME:-default}` in `text`. */
export function expandVariables(text: string, variables: Readonly<Record<string, string>>): string {
  return text.replace(
    VARIABLE_REFERENCE,
    (_match, name: string, fallback = "") => (Object.hasOwn(variables, name) && variables[name]) || fallback,
  );
}

export function expandValues(
  values: Readonly<Record<string, string>>,
  variables: Readonly<Record<string, string>>,
): Record<string, string> {
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, expandVariables(value, variables)]));
}

/** Returns a warning for each referenced variable that has no default and is unset or not granted. */
export function describeEmptyVariables(session: HookSession, hook: ResolvedServer): string[] {
  const { definition } = getEffectiveVersion(hook);
  const variables = getAccessibleVariables(session, hook);
  const references = [
    ...[formatCommandLine(definition), ...Object.values(getDeclaredValues(definition))]
      .join(" ")
      .matchAll(VARIABLE_REFERENCE),
  ];
  const names = new Set(references.flatMap(([, name = "", fallback]) => (fallback === undefined ? name : [])));
  return [...names]
    .filter((name) => !PATH_VARIABLES.includes(name) && !Object.hasOwn(variables, name))
    .map((name) => {
      const grantHint = `The variable requires a grant: hookcell trust ${hook.declaration.id} --grant env:${name}`;
      return `The MCP server "${definition.name}" receives an empty value for \${${name}}. ${session.env[name] ? grantHint : "The variable is not set."}`;
    });
}
