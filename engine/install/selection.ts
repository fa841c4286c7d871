import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import type { HandlerEntry } from "../../agents/settings.ts";
import type { Declaration } from "../../hooks/discovery/declaration.ts";
import { DIALECTS } from "../../schemas/dialects.ts";
import { isGatewayEvent } from "../gateway/entries.ts";
import { listHandlerEntries } from "../gateway/handler-entries.ts";
import { getInstaller } from "./installers.ts";
import { findDeclaration, type InstallState } from "./state.ts";

export interface HookSelection {
  moving: { hook: Declaration; entry: HandlerEntry }[];
  /** The hooks that the agent continues to run directly, outside the sandbox. */
  staying: { hook: Declaration; reason: string }[];
}

/**
 * Partitions the user's hooks by whether they can move. `getHoldReason` returns an additional reason not to move a
 * hook.
 */
export function selectMovableHooks(
  state: InstallState,
  nativeHooks: readonly Declaration[],
  getHoldReason: (hook: Declaration) => string | undefined,
): HookSelection {
  const { agent, agentFiles } = state;
  const { getSkipReason, getHoldReason: getAgentHoldReason } = AGENT_DEFINITIONS[agent].settings;
  const { keepsPositions } = getInstaller(agent);
  const { title, hasFlatEntries } = DIALECTS[agent];
  const selection: HookSelection = { moving: [], staying: [] };

  for (const file of agentFiles) {
    const fixedGroups = new Set<object>();
    const moving: HookSelection["moving"] = [];
    for (const entry of listHandlerEntries(file.data, hasFlatEntries).toReversed()) {
      const hook = findDeclaration(nativeHooks, file, entry);
      const reasons = hook && [
        hook.definition.handler.type === "unsupported" &&
          `hookcell runs no "${hook.definition.handler.declaredType}" handlers`,
        !isGatewayEvent(entry.event) && `the gateway does not support ${entry.event}`,
        getSkipReason(entry, file.path, agentFiles) === "disabled" && `it is disabled in ${title}`,
        getAgentHoldReason?.(entry, agentFiles),
        getHoldReason(hook),
        keepsPositions &&
          fixedGroups.has(entry.group) &&
          `the next hook in its group would lose its approval in ${title}`,
      ];
      const reason = reasons?.find((reason): reason is string => typeof reason === "string");
      if (hook && reason) selection.staying.unshift({ hook, reason });
      if (hook && !reason) moving.unshift({ hook, entry });
      else if (!entry.isGateway) fixedGroups.add(entry.group);
    }
    selection.moving.push(...moving);
  }
  return selection;
}
