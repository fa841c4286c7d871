import { join } from "node:path";
import { getGrantValues } from "../../policies/grants.ts";
import { getFixedSearchPath } from "../../policies/search-path.ts";
import { isPassedByReference } from "../../policies/variables.ts";
import { memoizeByObject } from "../../system/memoize.ts";
import { tryStat } from "../../system/stat.ts";
import { getProcessCommand } from "../discovery/declaration.ts";
import { type AnyResolved, getEffectiveVersion } from "../session/resolve-hook.ts";
import { substitutePathVariables } from "../shell/words.ts";
import type { CodeManifest } from "../trust/code.ts";
import type { PlanningContext } from "./context.ts";
import {
  filterEnvironment,
  getBaseVariables,
  getGrantedVariables,
  getNetworkVariables,
  getReferencedVariables,
  getUnsandboxedVariables,
} from "./environment.ts";
import { createExpander } from "./expansion.ts";
import { getContextLimit, getHomeKey, isUnsandboxed } from "./hook-settings.ts";
import { ISOLATION_VARIABLES } from "./isolation.ts";
import { getPreparedMarkerPath, OFFLINE_VARIABLES } from "./package-caches.ts";

interface RunVariables {
  env: Record<string, string>;
  /** The granted values in `env`. */
  secrets: Record<string, string>;
  /** Expands variable references in a word of the hook's definition, as its agent would. */
  expandVariables(text: string): string;
}

/** The variables that a hook gets from the session, its grants, its plugin and its definition. */
export function planVariables(
  context: PlanningContext,
  hook: AnyResolved,
  pathVariables: ReadonlyMap<string, string>,
): RunVariables {
  const { declaration, grants } = hook;
  const { definition, code } = getEffectiveVersion(hook);
  const unsandboxed = isUnsandboxed(context, hook);
  const pluginVariables = declaration.plugin?.variables;
  const secrets = getGrantedVariables(pluginVariables ? { ...context.env, ...pluginVariables } : context.env, grants);
  const expandVariables = createExpander({
    dialect: definition.dialect,
    isPlugin: declaration.plugin !== undefined,
    env: context.env,
    grantedVariables: unsandboxed ? context.env : secrets,
    pathVariables,
  });
  const fixedSearchPath = getFixedSearchPath(context.env, declaration.source);
  const env = {
    ...(unsandboxed
      ? getUnsandboxedVariables(context.env)
      : { ...getInheritedVariables(code, context), ...ISOLATION_VARIABLES }),
    ...(fixedSearchPath && { PATH: fixedSearchPath }),
    ...getNetworkVariables(context.env, grants),
    ...(!unsandboxed && isOffline(context, hook) && OFFLINE_VARIABLES),
    // An approval does not cover bytecode, so Python must not load any from the script's directory.
    ...(unsandboxed && { PYTHONPYCACHEPREFIX: join(context.places.state, "pycache") }),
    ...filterEnvironment(pluginVariables ?? {}, (name, value) => unsandboxed || isPassedByReference(name, value)),
    ...secrets,
    ...Object.fromEntries(
      Object.entries(getProcessCommand(definition).env).map(([name, value]) => [
        name,
        substitutePathVariables(expandVariables(value), pathVariables),
      ]),
    ),
    ...Object.fromEntries(pathVariables),
    HOOKCELL_DIALECT: definition.dialect,
    HOOKCELL_CONTEXT_LIMIT: String(getContextLimit(hook)),
  };
  return { env, secrets, expandVariables };
}

/**
 * Whether package managers run offline. A `network:HOST` grant may name a registry, so such a hook is online until
 * `prepare` has fetched its packages.
 */
function isOffline(context: PlanningContext, { declaration, grants }: AnyResolved): boolean {
  if (grants.includes("network")) return false;
  if (getGrantValues(grants, "network").length === 0) return true;
  return tryStat(getPreparedMarkerPath(context, getHomeKey(declaration), declaration.id)) !== undefined;
}

/** Memoized by `code`: each session has its own `CodeManifest` objects, and a session's `env` is constant. */
const getInheritedVariables = memoizeByObject(
  (code: CodeManifest, { env, places }: PlanningContext): Record<string, string> => ({
    ...getBaseVariables(env, places.home),
    ...getReferencedVariables(env, code.names),
  }),
);
