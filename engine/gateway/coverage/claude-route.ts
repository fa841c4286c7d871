import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { isInvokedAs } from "../../../agents/components.ts";
import type { Config } from "../../../hooks/discovery/config.ts";
import { type Declaration, getUnsupportedType } from "../../../hooks/discovery/declaration.ts";
import type { EventName } from "../../../schemas/events.ts";
import { resolveRealPath } from "../../../system/paths.ts";
import { isGatewayEvent } from "../entries.ts";
import {
  AGENT_HANDLER_TYPES,
  AGENT_HOOKS_FILE,
  isInSkillsDirectory,
  MOD_ONLY_EVENTS,
  RELAYED_HANDLER_TYPES,
  readModState,
  requiresSkillCopy,
} from "./claude-mod.ts";
import { findModDirectory, observeReach, predictReach, type Reach, recordReach } from "./claude-reach.ts";
import type { Assignment, Route, RouteContext } from "./route.ts";

/**
 * Opens the route through hookcell's mod, `templates/claude-mod/gateway.js`. The mod removes the command hooks of each
 * plugin as it loads. It cannot remove those of a settings file, so it answers their events in Claude Code's place,
 * which also stops the handlers that only Claude Code can run. `assumedReach` describes a mod that is not installed yet.
 */
export function openClaudeRoute(context: RouteContext, assumedReach?: Reach): Route {
  const { agent, config, caller } = context;
  const directory = findModDirectory(context);
  const prediction = assumedReach ? { reach: assumedReach } : predictReach(context, directory);
  const state = caller && readModState(caller);
  const isExec = caller?.entry === "exec";
  const isObserved = caller?.getRawVariable !== undefined;
  const actual = isObserved ? observeReach(state, isExec ? { reach: "plugins" } : prediction) : prediction;
  const { reach, cause = "" } = isExec && !isObserved ? { reach: "plugins" } : actual;
  const agentHookIds = readAgentHookIds(directory);

  const stateRoots = state?.plugins.map(({ id, root }) => ({ id, root: resolveRealPath(root) })) ?? [];
  /** A local marketplace's plugin loads from the marketplace, not from the root that discovery finds. */
  const findInstalledRoot = ({ discovery }: Config, plugin: { id: string; root: string }): string | undefined =>
    discovery.installations.find(({ id, root }) => id === plugin.id || root === plugin.root)?.root;
  const isRemovedFromPlugin = ({ plugin, activation }: Declaration, current = config): boolean =>
    plugin !== undefined &&
    !activation &&
    (isObserved ? stateRoots.some((loaded) => findInstalledRoot(current, loaded) === plugin.root) : reach !== "none");

  const skillHooks = isExec ? config.discovery.declarations.filter(requiresSkillCopy) : [];
  const replacedSkills = isObserved ? (state?.replacedSkills ?? []) : skillHooks.map((hook) => hook.activation?.name);

  /** The flag that stops the hooks of settings files spares managed skills and subagents, and most plugins. */
  const isLockedByExec = ({ plugin, activation, scope }: Declaration): boolean =>
    plugin
      ? (activation !== undefined && replacedSkills.includes(activation.name)) ||
        config.discovery.installations.some(
          (installed) => installed.root === plugin.root && isInSkillsDirectory(installed),
        )
      : scope !== "managed";

  function isLeftWithAgent(hook: Declaration): boolean {
    if (AGENT_HANDLER_TYPES.includes(getUnsupportedType(hook) ?? "")) return true;
    return (
      hook.source === "user" &&
      !hook.activation &&
      (agentHookIds.includes(hook.id) || !isGatewayEvent(hook.definition.event))
    );
  }

  /** Tests whether passing `event` on would make Claude Code start a hook that it must not. The mod tracks skills itself. */
  const isIntercepted = (event: EventName, current: Config, agentType?: string | null): boolean =>
    reach === "all" &&
    current.discovery.declarations.some(
      (hook) =>
        (hook.definition.event === event || hook.activation?.mainEvent === event) &&
        (!hook.activation || (hook.activation.kind === "subagent" && hook.activation.name === agentType)) &&
        hook.owner === agent &&
        !isLeftWithAgent(hook) &&
        !isRemovedFromPlugin(hook, current),
    );

  /** The gateway runs such a hook as Claude Code would, on an event that the mod answers. */
  const isProxied = (hook: Declaration): boolean =>
    hook.owner === agent && isLeftWithAgent(hook) && !getUnsupportedType(hook) && isModEvent(hook.definition.event);

  function assignRunner(hook: Declaration): Assignment {
    const { event } = hook.definition;
    const type = getUnsupportedType(hook);
    if (isLeftWithAgent(hook)) {
      if (isExec && type && isLockedByExec(hook) && !isCopiedByExec(hook))
        return createStopped(`hookcell exec runs no "${type}" handlers of a project, a skill or a subagent`);
      if (!isProxied(hook) && !RELAYED_HANDLER_TYPES.includes(type ?? "") && isIntercepted(event, config))
        return createStopped(`the mod answers ${event}, which has a command hook in a settings file`);
      return {
        runner: "agent",
        reason: type ? `hookcell runs no "${type}" handlers` : "install left it with the agent",
      };
    }
    const isRestrained = reach === "all" || isRemovedFromPlugin(hook) || (isExec && isLockedByExec(hook));
    if (!isRestrained && isExec && hook.activation)
      return hook.plugin
        ? { runner: "agent", reason: "hookcell exec did not replace its skill when the session started" }
        : { runner: "agent", reason: "hookcell exec cannot stop a managed skill or subagent", isExpected: true };
    if (!isRestrained)
      return { runner: "agent", reason: cause || "Claude Code loaded its plugin before hookcell's mod" };
    if (type) return createStopped(`hookcell runs no "${type}" handlers`);
    // Claude Code derives the files to watch from the hooks that it has loaded.
    return isGatewayEvent(event) || (isModEvent(event) && !hook.plugin && reach === "all")
      ? { runner: "hookcell" }
      : createStopped(`the gateway does not support ${event}`);
  }

  const isRelayed = (hook: Declaration): boolean =>
    (hook.owner === agent || Boolean(hook.named)) && isLeftWithAgent(hook) && !assignRunner(hook).isStopped;

  function getBypassMessage(): string | undefined {
    if (!isExec || !state) return reach === "all" ? undefined : formatBypassMessage(actual);
    return skillHooks.every(isLockedByExec)
      ? undefined
      : "Claude Code runs the hooks of a plugin skill outside the sandbox, because hookcell exec did not replace the skill. If the plugin changed during this session, restart it.";
  }

  return {
    assignRunner,
    bypassMessage: getBypassMessage(),
    undiscoveredSkills: state?.skillNames.filter(
      (name) => !config.discovery.declarations.some(({ activation }) => isInvokedAs(activation, name)),
    ),
    restrictsMods: reach !== "none",
    extraEvents: reach === "all" ? MOD_ONLY_EVENTS : [],
    extraPluginRoots: stateRoots.flatMap((plugin) => (findInstalledRoot(config, plugin) ? [] : plugin.root)),
    isProxied: caller?.entry === "mod" ? isProxied : undefined,
    isIntercepted,
    isRelayed: caller?.entry === "mod" ? isRelayed : undefined,
    findPluginRoot: (id, root) => findInstalledRoot(config, { id, root }),
    recordSessionStart() {
      if (directory && !isExec && caller?.getRawVariable?.("CLAUDE_PID")) recordReach(context, directory, actual);
    },
  };
}

function createStopped(reason: string): Assignment {
  return { runner: "none", reason, isStopped: true };
}

/** `hookcell exec` copies the handlers of the user's settings and of `--settings` into its own plugin. */
function isCopiedByExec({ source, named, plugin, activation }: Declaration): boolean {
  return !activation && !plugin && (source === "user" || named === true);
}

function isModEvent(event: EventName): boolean {
  return isGatewayEvent(event) || MOD_ONLY_EVENTS.includes(event);
}

function readAgentHookIds(directory: string | undefined): string[] {
  const path = directory && join(directory, AGENT_HOOKS_FILE);
  return path && existsSync(path) ? readFileSync(path, "utf8").split("\n") : [];
}

function formatBypassMessage({ reach, cause }: { reach: string; cause?: string }): string {
  return reach === "plugins"
    ? `Claude Code runs the hooks of settings files, a project's included, outside the sandbox: ${cause}. An administrator can run: hookcell install claude --managed`
    : `Claude Code runs project and plugin hooks outside the sandbox: ${cause}. Run "hookcell install claude", or start it with "hookcell exec -- claude".`;
}
