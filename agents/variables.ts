import type { Environment } from "../system/paths.ts";
import { collectFromAgents } from "./index.ts";

/** The variables that override an agent's user directory. */
export const USER_DIRECTORY_VARIABLES = collectFromAgents(({ userDirectory }) => userDirectory.variable);

export const PROJECT_ROOT_VARIABLES = collectFromAgents(({ pathVariables }) => pathVariables.projectRoot);
export const WORKING_DIRECTORY_VARIABLES = collectFromAgents(({ pathVariables }) => pathVariables.workingDirectory);
export const PLUGIN_ROOT_VARIABLES = collectFromAgents(({ pathVariables }) => pathVariables.pluginRoot);
export const PLUGIN_DATA_VARIABLES = collectFromAgents(({ pathVariables }) => pathVariables.pluginData);

/** Returns the value of the plugin option `key` in a hook's environment. */
export function findPluginOption(env: Environment, key: string): string | undefined {
  return collectFromAgents(({ plugins }) => plugins.getOptionVariable?.(key) ?? [])
    .map((name) => env[name])
    .find((value) => value !== undefined);
}
