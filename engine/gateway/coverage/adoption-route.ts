import { AGENT_DEFINITIONS } from "../../../agents/index.ts";
import type { Config } from "../../../hooks/discovery/config.ts";
import { type Declaration, getUnsupportedType } from "../../../hooks/discovery/declaration.ts";
import type { Discovery } from "../../../hooks/discovery/discovery.ts";
import { DIALECTS } from "../../../schemas/dialects.ts";
import { EVENTS } from "../../../schemas/events.ts";
import { isGatewayEvent } from "../entries.ts";
import { type AdoptionRecord, readAdoptionRecord } from "./adoption-record.ts";
import { openNativeRoute } from "./native-route.ts";
import { formatHookIds } from "./notices.ts";
import { pinHookIdsForProcess } from "./process-pin.ts";
import type { Assignment, Route, RouteContext } from "./route.ts";

/**
 * Opens the route through the agent's own settings: hookcell disables each hook there, which adopts it, and the gateway
 * runs every hook that the agent does not start.
 */
export function openAdoptionRoute(context: RouteContext): Route {
  const { agent, config, caller } = context;
  const { title } = DIALECTS[agent];
  const record = readAdoptionRecord(agent, config.places);
  const native = openNativeRoute(context, record);
  const hooks = listAgentHooks(context);
  const startedHooks = hooks.filter((hook) => !native.getState(hook).skip);
  if (!record) {
    const message = `${title} runs project and plugin hooks outside the sandbox. Run: hookcell install ${agent}`;
    return { ...native, bypassMessage: startedHooks.some(({ source }) => source !== "user") ? message : undefined };
  }

  // The agent reads its settings once, so a hook that is adopted during a session stays with the agent until its end.
  const currentIds = startedHooks.map(({ id }) => id);
  const isProcessWide = caller && AGENT_DEFINITIONS[agent].settings.isReadOncePerProcess;
  const pinHookIds = (ids: string[], isUpdate = false): string[] =>
    (isProcessWide ? pinHookIdsForProcess(context, ids, isUpdate) : undefined) ??
    caller?.pinHookIds?.(ids, isUpdate) ??
    ids;
  const startedIds = new Set(pinHookIds(currentIds));

  let lastDiscovery: Discovery | undefined;
  /**
   * The agent starts a hook as soon as the user enables it in that process, but not if another program edits the
   * settings. The gateway cannot tell the two apart, so it keeps running a gate's hook, whose refusal must not be lost.
   */
  function followSettings(current: Config): string[] {
    if (current.discovery === lastDiscovery) return [];
    lastDiscovery = current.discovery;
    const enabledHooks = listEnabledHooks({ ...context, config: current }).filter(({ id }) => !startedIds.has(id));
    const gateHooks = enabledHooks.filter(({ definition }) => EVENTS[definition.event].gate);
    const otherHooks = enabledHooks.filter((hook) => !gateHooks.includes(hook));
    for (const { id } of otherHooks) startedIds.add(id);
    if (otherHooks.length > 0) pinHookIds([...startedIds], true);
    const prefix = `Enabled in ${title} during this session, which bypasses the sandbox:`;
    return [
      otherHooks.length > 0 && `${prefix} ${formatHookIds(otherHooks)}. hookcell leaves that to ${title}.`,
      gateHooks.length > 0 &&
        `${prefix} ${formatHookIds(gateHooks)}. hookcell still runs a guard, so it can run twice.`,
    ].flatMap((message) => (message ? `${message} Restart ${title} to end this.` : []));
  }

  const assignRunner = (hook: Declaration): Assignment => {
    const { skip, obstacle } = native.getState(hook);
    if (!isAdoptable(hook, record)) {
      if (skip) return { runner: "none", reason: skip.reason };
      const type = getUnsupportedType(hook);
      const reason = type ? `hookcell runs no "${type}" handlers` : "install left it with the agent";
      return { runner: "agent", reason, isExpected: true };
    }
    if (startedIds.has(hook.id)) return { runner: "agent", reason: obstacle ?? `it is enabled in ${title}` };
    return skip?.kind === "off" ? { runner: "none", reason: skip.reason } : { runner: "hookcell" };
  };
  const exposedHooks = hooks.filter((hook) => startedIds.has(hook.id) && isAdoptable(hook, record));
  const obstacle = exposedHooks.map((hook) => native.getState(hook).obstacle).find(Boolean);
  const remedy = caller
    ? "hookcell disables them there for the next session, in which they need hookcell trust."
    : "To disable them there, run: hookcell trust";
  const message = obstacle
    ? `${title} runs hooks outside the sandbox, because ${obstacle}.`
    : `${title} runs hooks outside the sandbox, because its settings enable them. ${remedy}`;
  const bypassMessage = exposedHooks.length > 0 ? message : undefined;
  return { ...native, assignRunner, followSettings, adoptsHooks: true, bypassMessage };
}

/** Returns the hooks that hookcell has adopted, and that the agent's settings in `context` enable again. */
function listEnabledHooks(context: RouteContext): Declaration[] {
  const record = readAdoptionRecord(context.agent, context.config.places);
  if (!record) return [];
  const { getState } = openNativeRoute(context, record);
  return listAgentHooks(context).filter((hook) => {
    const { key, skip } = getState(hook);
    return !skip && key !== undefined && record.keys.has(key) && isAdoptable(hook, record);
  });
}

/** Returns the hooks in the agent's user, project and plugin files. */
export function listAgentHooks({ agent, config }: RouteContext): Declaration[] {
  return config.discovery.declarations.filter(({ owner, isStandalone }) => owner === agent && !isStandalone);
}

export function isAdoptable(hook: Declaration, { agentHookIds }: AdoptionRecord): boolean {
  return !getUnsupportedType(hook) && isGatewayEvent(hook.definition.event) && !agentHookIds.includes(hook.id);
}
