import { AGENT_DEFINITIONS } from "../../../agents/index.ts";
import { getLockMarkerPath, LOCATIONS } from "../../../agents/locations.ts";
import type { AgentView } from "../../../hooks/discovery/agent-view.ts";
import type { Config } from "../../../hooks/discovery/config.ts";
import type { Declaration } from "../../../hooks/discovery/declaration.ts";
import { getNestedValue } from "../../../system/json.ts";
import { memoizeByObject } from "../../../system/memoize.ts";
import { tryStat } from "../../../system/stat.ts";
import { listHandlerEntries } from "../handler-entries.ts";
import { getInstallStatus, type InstallStatus } from "../install-status.ts";
import { openNativeRoute } from "./native-route.ts";

/** Creates the view of the agents in `statuses`. */
export function createAgentView(statuses: readonly InstallStatus[]): AgentView {
  const findStatus = ({ owner }: Declaration) => statuses.find(({ agent }) => agent === owner);
  // A session reloads its config, so a hook can be newer than its status.
  const getPredicates = memoizeByObject((_: Config) => new Map<InstallStatus, (hook: Declaration) => boolean>());
  return {
    wouldRunAlone(hook, config) {
      const status = findStatus(hook);
      if (!status) return false;
      return getPredicates(config).getOrInsertComputed(status, () => createAlonePredicate(status, config))(hook);
    },
    getRunner(hook) {
      const status = findStatus(hook);
      return status?.level === "none" ? undefined : status?.getAssignment(hook);
    },
  };
}

function createAlonePredicate(
  { agent, context: { caller } }: InstallStatus,
  config: Config,
): (hook: Declaration) => boolean {
  const { context } = getInstallStatus(agent, config, caller && { ...caller, pinHookIds: (ids) => ids });
  const { getState, directoryProblem } = openNativeRoute(context);
  const { path, value } = AGENT_DEFINITIONS[agent].settings.disableHooks;
  const lockKey = LOCATIONS[agent].managedOnlyKey ?? "";
  // A managed install sets both switches in the file that has its entries. Elsewhere, they are the operator's.
  const operatorFiles = context.managed.filter(
    ({ data }) => !listHandlerEntries(data).some(({ isGateway }) => isGateway),
  );
  const switchValues = [...context.unmanaged, ...operatorFiles].map(({ data }) => getNestedValue(data, path));
  const isOff =
    switchValues.findLast((switchValue) => switchValue !== undefined) === value ||
    operatorFiles.some(({ data }) => data[lockKey] === true) ||
    tryStat(getLockMarkerPath(agent)) !== undefined;
  return (hook) => {
    if (hook.source === "managed") return true;
    if (isOff || hook.ignoredReason || (directoryProblem && hook.source === "project")) return false;
    const { skip } = getState(hook);
    return !skip || skip.isOnlyAdopted === true;
  };
}
