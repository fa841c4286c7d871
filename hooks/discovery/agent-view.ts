import type { Environment } from "../../system/paths.ts";
import type { Config } from "./config.ts";
import type { Declaration } from "./declaration.ts";

/** What the agents' own settings say about their hooks. Audit mode and `[[require]]` depend on it. */
export interface AgentView {
  /** Tests whether the agent that owns `hook` would run it if hookcell were not installed. */
  wouldRunAlone(hook: Declaration, config: Config): boolean;
  /** Returns who runs `hook` in the agent's sessions, whatever its trust, or `undefined` if no gateway is installed. */
  getRunner(hook: Declaration): { runner: "hookcell" | "agent" | "none"; reason?: string | undefined } | undefined;
  /** Returns the environment that the agent gives its hooks, if the session's own omits a part of it. */
  getHookEnv?: (() => Environment) | undefined;
}

/** Whether a session over `config` consults its `AgentView`, which takes time to load. */
export function needsAgentView({ managedConfig: { policy } }: Config): boolean {
  return policy.settings.mode === "audit" || policy.require.length > 0;
}
