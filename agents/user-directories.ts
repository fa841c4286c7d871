import { userInfo } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import { AGENTS, type Agent } from "../schemas/dialects.ts";
import type { Environment } from "../system/paths.ts";
import { resolveRealPath } from "../system/paths.ts";
import { AGENT_DEFINITIONS } from "./index.ts";

/** A user's directories. Each agent's user directory is keyed by the agent's name. */
export interface UserDirectories extends Record<Agent, string> {
  home: string;
  /** hookcell's config directory. */
  config: string;
  /** hookcell's state directory, accessible only to the user. */
  state: string;
  /**
   * The directory for context that exceeds its limit. In a session, the project's subdirectory, which a model's tools
   * may read.
   */
  spill: string;
}

export function resolveUserDirectories(env: Environment): UserDirectories {
  const getDirectory = (name: string, fallback: () => string): string => {
    const value = env[name];
    return value && isAbsolute(value) ? resolve(value) : fallback();
  };
  const home = resolveRealPath(getDirectory("HOME", () => userInfo().homedir));
  const state = resolveRealPath(
    join(
      getDirectory("XDG_STATE_HOME", () => join(home, ".local/state")),
      "hookcell",
    ),
  );
  const resolveAgentDirectory = (agent: Agent): string => {
    const { defaultPath, variable, variableReplaces } = AGENT_DEFINITIONS[agent].userDirectory;
    return variableReplaces === "home"
      ? join(
          getDirectory(variable, () => home),
          defaultPath,
        )
      : getDirectory(variable, () => join(home, defaultPath));
  };
  return {
    home,
    config: join(
      getDirectory("XDG_CONFIG_HOME", () => join(home, ".config")),
      "hookcell",
    ),
    state,
    spill: join(state, "spill"),
    ...(Object.fromEntries(AGENTS.map((agent) => [agent, resolveAgentDirectory(agent)])) as Record<Agent, string>),
  };
}
