import { readFileSync } from "node:fs";
import { getAgentProcessDirectory } from "../../../agents/process.ts";
import type { Environment } from "../../../system/paths.ts";
import { readProcessStat } from "../../../system/process-stat.ts";
import { ConversationStore } from "../conversation-store.ts";
import { getConversationDirectory } from "../conversations.ts";
import type { RouteContext } from "./route.ts";

/**
 * Like `RouteCaller.pinHookIds`, for all conversations of the calling agent's process. Returns `undefined` if that
 * process is unknown.
 */
export function pinHookIdsForProcess(
  { agent, config }: RouteContext,
  ids: string[],
  isUpdate: boolean,
): string[] | undefined {
  const processId = readAgentProcessId(config.env);
  if (!processId) return undefined;
  const store = new ConversationStore(getConversationDirectory(config.places, agent, `process ${processId}`));
  const pinned = isUpdate ? undefined : store.readRecords("hooks").at(-1);
  if (pinned === undefined) store.addRecord("hooks", ids.join(" "));
  return pinned?.split(" ") ?? ids;
}

/** Returns the pid with its start time and the boot id, since a pid alone can be reused. */
function readAgentProcessId(env: Environment): string | undefined {
  const directory = getAgentProcessDirectory(env);
  const stat = directory && readProcessStat(directory);
  if (!stat) return undefined;
  try {
    return [directory, stat.startTime, readFileSync("/proc/sys/kernel/random/boot_id", "utf8")].join(" ");
  } catch {
    return undefined;
  }
}
