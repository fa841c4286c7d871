import { findUnmetRequirements, type UnmetRequirement } from "../../hooks/session/requirements.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import type { Settings } from "../../policies/policy.ts";
import { type Agent, DIALECTS } from "../../schemas/dialects.ts";
import { getInstallStatuses } from "../runners.ts";

/** `agent` is `null` if no agent calls the gateway. */
export type AgentRequirement = UnmetRequirement & { agent: Agent | null };

/** Returns the unmet `[[require]]` entries of each agent that calls the gateway. */
export async function listUnmetRequirements(session: HookSession): Promise<AgentRequirement[]> {
  if (session.getConfig().managedConfig.policy.require.length === 0) return [];
  const agents = getInstallStatuses(session).flatMap(({ agent, level }) => (level === "none" ? [] : agent));
  const unmet: AgentRequirement[] = [];
  for (const agent of agents.length > 0 ? agents : [session.options.host]) {
    const found = await findUnmetRequirements(session, session.getSnapshot(), { agent, acceptsAnyOwner: !agent });
    unmet.push(...found.map((requirement) => ({ ...requirement, agent: agent ?? null })));
  }
  return unmet;
}

/** Returns one line about audit mode, and one for each of `unmetRequirements`. */
export function describeRollout(mode: Settings["mode"], unmetRequirements: readonly AgentRequirement[]): string[] {
  const effect = mode === "audit" ? "Once the policy is enforced, gates will block" : "Gates block";
  return [
    ...(mode === "audit" ? [AUDIT_LINE] : []),
    ...unmetRequirements.map(
      ({ agent, message }) => `${effect}${agent ? ` in ${DIALECTS[agent].title}` : ""}. ${message}`,
    ),
  ];
}

const AUDIT_LINE =
  "The policy is in audit mode: hooks run as the agent alone would run them, with no sandbox and no approval. To see what enforcing would change: hookcell policy --audit";
