import { AGENT_DEFINITIONS } from "../../../agents/index.ts";
import { type Declaration, getUnsupportedType } from "../../../hooks/discovery/declaration.ts";
import { DIALECTS } from "../../../schemas/dialects.ts";
import { isGatewayEvent } from "../entries.ts";
import { isInOtherProfile } from "../profiles.ts";
import { openNativeRoute } from "./native-route.ts";
import type { Assignment, Route, RouteContext } from "./route.ts";
import { openRoute } from "./routes.ts";

export interface InstallMode {
  level: "none" | "user" | "managed";
  /** The managed file with which the agent runs only managed hooks. */
  lockFile: string | undefined;
}

export interface RunnerAssigner extends Route {
  /** Tests whether the agent runs `hook` itself even if it is set to run only managed hooks. */
  isLockExempt(hook: Declaration): boolean;
}

const BY_GATEWAY: Assignment = { runner: "hookcell" };

/**
 * Decides who runs each hook in `mode`, provided that the agent's hooks are on and that it sends the hook's event.
 * The gateway selects its hooks by this result, and every command reports it.
 */
export function assignRunners(context: RouteContext, { level, lockFile }: InstallMode): RunnerAssigner {
  const { agent, config, managed } = context;
  const { title } = DIALECTS[agent];
  const native = openNativeRoute(context);
  const route = level !== "none" && !lockFile ? openRoute(context) : native;
  const lockExemptIds = AGENT_DEFINITIONS[agent].plugins.listLockExemptIds?.(managed) ?? [];
  const isLockExempt = (hook: Declaration): boolean =>
    isInManagedSettings(hook) ||
    hook.isStandalone ||
    config.discovery.installations.some(
      ({ id, owner, root }) =>
        hook.plugin && owner === agent && root === hook.plugin.root && lockExemptIds.includes(id),
    );

  function assignToGateway(hook: Declaration): Assignment {
    const type = getUnsupportedType(hook);
    if (type) return { runner: "none", reason: `hookcell runs no "${type}" handlers`, isStopped: true };
    return isGatewayEvent(hook.definition.event)
      ? BY_GATEWAY
      : { runner: "none", reason: `the gateway does not support ${hook.definition.event}`, isStopped: true };
  }

  function assignRunner(hook: Declaration): Assignment {
    if (hook.ignoredReason) return { runner: "none", reason: hook.ignoredReason };
    if (hook.owner === "hookcell") {
      // A managed entry does not identify the profile.
      return level !== "managed" && isInOtherProfile(hook.movedFrom, agent, config.places)
        ? { runner: "none", reason: `it belongs to another profile of ${title}` }
        : BY_GATEWAY;
    }
    if (isInManagedSettings(hook)) return { runner: "agent", reason: "it is in the agent's managed settings" };
    if (hook.isStandalone) return { runner: "agent", reason: "it is outside the agent's hook engine" };
    // In a session, the route knows which plugins it has restricted.
    if (!lockFile && (context.caller || !isLockExempt(hook))) return route.assignRunner(hook);
    if (isLockExempt(hook)) return { runner: "agent", reason: "the managed settings enable its plugin" };
    const { skip } = native.getState(hook);
    if (skip?.kind === "off") return { runner: "none", reason: skip.reason };
    return level === "managed"
      ? assignToGateway(hook)
      : { runner: "none", reason: `${lockFile} lets ${title} run only managed hooks` };
  }

  return { ...route, assignRunner, isLockExempt };
}

/** An agent treats the hooks of a managed skill or subagent like a user's, and not like those of its managed settings. */
export function isInManagedSettings({ source, activation }: Declaration): boolean {
  return source === "managed" && !activation;
}
