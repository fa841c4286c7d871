import { getProjectConfigPaths, getUserConfigPaths } from "../../agents/locations.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import type { Agent } from "../../schemas/dialects.ts";

/** Returns the parsed content of each settings file of `agent`, lowest precedence first. */
export function getAgentSettings(session: HookSession, agent: Agent): Record<string, unknown>[] {
  const { places, project, discovery, managedConfig } = session.getConfig();
  const unmanagedPaths = [
    ...getUserConfigPaths(agent, places),
    ...project.folders.flatMap((directory) => getProjectConfigPaths(agent, directory)),
  ];
  return [
    ...unmanagedPaths.flatMap((file) => discovery.documents.get(file) ?? []),
    ...managedConfig.documents.flatMap(({ owner, document }) => (owner === agent ? document : [])),
  ].map(({ data }) => data);
}
