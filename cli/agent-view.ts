import { createAgentView } from "../engine/gateway/coverage/agent-view.ts";
import { getInstallStatus } from "../engine/gateway/install-status.ts";
import type { AgentView } from "../hooks/discovery/agent-view.ts";
import type { Config } from "../hooks/discovery/config.ts";
import { AGENTS, type Agent } from "../schemas/dialects.ts";

/** Returns the view of `host`, or of every agent, for a command that no agent has started. */
export function readAgentView(config: Config, host: Agent | undefined): AgentView {
  return createAgentView((host ? [host] : AGENTS).map((agent) => getInstallStatus(agent, config)));
}
