import { join } from "node:path";
import { toRecord } from "../../../agents/plugins.ts";
import type { UserDirectories } from "../../../agents/user-directories.ts";
import type { Agent } from "../../../schemas/dialects.ts";
import { isProblem, readConfigFile } from "../../../system/config-file.ts";
import { sha256 } from "../../../system/hash.ts";

/** What hookcell has changed in an agent's settings in order to run its hooks. `install` creates the record. */
export interface AdoptionRecord {
  /** The keys that hookcell has disabled, as opposed to the user. */
  keys: Map<string, AdoptedKey>;
  /** The user's hooks that `install` left with the agent. */
  agentHookIds: string[];
}

export interface AdoptedKey {
  /** The agent's value for the key before hookcell disabled it, which `uninstall` restores. */
  original?: unknown;
  /** Identifies the version of the hook for which the value was written. */
  version?: unknown;
}

export function getAdoptionRecordPath(agent: Agent, directories: UserDirectories): string {
  return join(directories.state, "gateway", `${agent}-${sha256(directories[agent]).slice(0, 8)}.adopted.json`);
}

export function readAdoptionRecord(agent: Agent, directories: UserDirectories): AdoptionRecord | undefined {
  const document = readConfigFile(getAdoptionRecordPath(agent, directories), Number.POSITIVE_INFINITY);
  if (isProblem(document)) return undefined;
  const { keys, agentHookIds } = document.data;
  return {
    keys: new Map(Object.entries(toRecord(keys)).map(([key, value]) => [key, toRecord(value)])),
    agentHookIds: Array.isArray(agentHookIds) ? agentHookIds.map(String) : [],
  };
}

export function formatAdoptionRecord({ keys, agentHookIds }: AdoptionRecord): string {
  return `${JSON.stringify({ keys: Object.fromEntries(keys), agentHookIds }, null, 2)}\n`;
}
