import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import { getInstallStatus } from "../../engine/gateway/install-status.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { AGENTS, type Agent, DIALECTS } from "../../schemas/dialects.ts";
import { getNestedValue } from "../../system/json.ts";
import { expandPath, isWithin, resolveRealPath } from "../../system/paths.ts";
import { type CheckResult, createWarning } from "./check.ts";
import { getAgentSettings } from "./settings.ts";

/**
 * Checks whether an agent can write hookcell's state or config directory, which would let the agent approve an edited
 * guard or disable a guard.
 */
export function checkState(session: HookSession): CheckResult {
  const { places, project } = session;
  const protectedPaths = [places.state, resolveRealPath(places.config)];
  const installedAgents = AGENTS.filter((agent) => getInstallStatus(agent, session.getConfig()).level !== "none");
  const agentsWithWriteAccess = installedAgents.filter((agent) => {
    const getSettingValues = (key: string): unknown[] =>
      getAgentSettings(session, agent)
        .map((data) => getNestedValue(data, key.split(".")))
        .filter((value) => value !== undefined);
    return [project.root, ...AGENT_DEFINITIONS[agent].settings.listWritablePaths(getSettingValues).flat(3)]
      .flatMap((path) => (typeof path === "string" ? resolveRealPath(expandPath(path, places.home, project.root)) : []))
      .some((directory) => protectedPaths.some((path) => isWithin(path, directory) || isWithin(directory, path)));
  });

  const formatTitles = (agents: Agent[]): string => agents.map((agent) => DIALECTS[agent].title).join(", ");
  const summary =
    agentsWithWriteAccess.length > 0
      ? `Only managed hooks are protected from ${formatTitles(agentsWithWriteAccess)}, which could write hookcell's state and config.`
      : installedAgents.length > 0
        ? `Approved hooks are protected: unless a flag or the user overrides them, the settings of ${formatTitles(installedAgents)} deny writes to hookcell's state.`
        : "No agent calls the gateway. The built-in host denies its model access to hookcell's state.";
  const hasUnmanagedHooks = session.getSnapshot().declarations.some(({ source }) => source !== "managed");
  const findings = (hasUnmanagedHooks ? agentsWithWriteAccess : []).map((agent) => {
    const { sandboxHint } = AGENT_DEFINITIONS[agent].settings;
    return createWarning(
      `A command that ${DIALECTS[agent].title} runs could approve, disable or remove the hooks that are not managed.`,
      `Move mandatory guards to /etc/hookcell, and run: sudo hookcell install ${agent} --managed`,
      ...(sandboxHint
        ? [`Or ${sandboxHint}, with no writable directory that contains ${protectedPaths.join(" or ")}.`]
        : []),
    );
  });
  return {
    summary,
    findings,
    facts: { onlyManagedHold: agentsWithWriteAccess.length > 0, writableBy: agentsWithWriteAccess },
  };
}
