import { tryStat } from "../../../system/stat.ts";
import { getProcessCommand } from "../../discovery/declaration.ts";
import { buildArgv } from "../../planning/argv.ts";
import { findAgentLocation } from "../../planning/checkouts.ts";
import type { RunContext } from "../../planning/context.ts";
import { filterEnvironment } from "../../planning/environment.ts";
import { createExpander } from "../../planning/expansion.ts";
import { planPluginData } from "../../planning/plugin-data.ts";
import { prepareSpec } from "../../planning/preparation.ts";
import { selectStartDirectory } from "../../planning/start-directory.ts";
import type { SandboxSpec } from "../../sandbox/spec.ts";
import type { ResolvedHook } from "../../session/resolve-hook.ts";
import type { HookSession } from "../../session/session.ts";
import { substitutePathVariables } from "../../shell/words.ts";
import { getPathRoots, getPathVariables } from "../../trust/path-roots.ts";

/** Returns the spec that starts the current version of `hook` as its agent does, and creates its data directory. */
export function prepareUnconfinedSpec(
  session: HookSession,
  { declaration, current, policy }: ResolvedHook,
  { cwd, variables }: Pick<RunContext, "cwd" | "variables">,
): SandboxSpec {
  const { definition, plugin } = declaration;
  const { command, args = [], env: declaredVariables } = getProcessCommand(definition);
  const agentEnv = session.options.agentView?.getHookEnv?.() ?? session.env;
  const roots = getPathRoots(declaration, session);
  const pluginData = planPluginData(declaration, session.places.state, true);
  const pathVariables = new Map([...getPathVariables(roots), ...pluginData.variables]);
  const expandVariables = createExpander({
    dialect: definition.dialect,
    isPlugin: plugin !== undefined,
    env: agentEnv,
    grantedVariables: agentEnv,
    pathVariables,
  });
  const env = {
    ...filterEnvironment({ ...agentEnv, ...plugin?.variables }, () => true),
    ...Object.fromEntries(
      Object.entries(declaredVariables).map(([name, value]) => [
        name,
        substitutePathVariables(expandVariables(value), pathVariables),
      ]),
    ),
    ...Object.fromEntries(pathVariables),
    ...variables,
    HOOKCELL_DIALECT: definition.dialect,
  };
  const start = selectStartDirectory(current.code, roots, findAgentLocation(session, cwd, true));
  const spec: SandboxSpec = {
    argv: buildArgv(definition, [command, ...args].map(expandVariables), pathVariables, env),
    cwd: [start.directory, roots.project].find((path) => path && tryStat(path)?.isDirectory()) ?? "/",
    env,
    access: [],
    network: "host",
    background: true,
    unsandboxed: true,
    heapBytes: policy.settings["limits.heap_bytes"],
  };
  return prepareSpec(spec, pluginData.preparation).spec;
}
