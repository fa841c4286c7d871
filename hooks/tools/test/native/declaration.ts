import { join } from "node:path";
import type { HookEvent } from "../../../../agents/event.ts";
import { AGENT_DEFINITIONS } from "../../../../agents/index.ts";
import { DEFAULTS } from "../../../../policies/policy.ts";
import { type Agent, DEFAULT_DIALECT, DIALECTS, parseEventName } from "../../../../schemas/dialects.ts";
import { isProblem, readConfigFile } from "../../../../system/config-file.ts";
import { tryStat } from "../../../../system/stat.ts";
import type { Declaration } from "../../../discovery/declaration.ts";
import { PATH_VARIABLES } from "../../check/commands.ts";
import { findIgnoredConfig } from "../../check/compatibility.ts";
import { getRestrictiveMatcher, listRawGroups } from "../../check/hook-tables.ts";
import { findNonStandardJson } from "../../check/json.ts";
import { matchesNatively } from "./matcher.ts";

const HOOKCELL_VARIABLES = [
  "HOOKCELL_DIALECT",
  "HOOKCELL_CONTEXT_LIMIT",
  "HOOKCELL_STOP_BLOCKS",
  "HOOKCELL_STOP_BLOCK_LIMIT",
];

/** Whether the rules of `agent` apply to the hook: the agent loads it, or it is written in the agent's dialect. */
export function isNativeHook(declaration: Declaration, agent: Agent): boolean {
  if (declaration.source === "managed") return false;
  return declaration.definition.dialect === agent || isLoadedNatively(declaration, agent);
}

/** Returns the variables that hookcell sets for `declaration` and `agent` does not. */
export function listUnsetVariables(declaration: Declaration, agent: Agent): string[] {
  if (!isNativeHook(declaration, agent)) return [];
  const { variables, pluginVariables } = DIALECTS[agent];
  const pathVariables = isLoadedNatively(declaration, agent) ? PATH_VARIABLES : [];
  const isSet = (name: string): boolean => variables.includes(name) || pluginVariables.includes(name);
  return [...HOOKCELL_VARIABLES, ...pathVariables.filter((name) => !isSet(name))];
}

/** Returns why the agent that fired `event` would not run `declaration`, or `undefined` if it would. */
export function findSkipCause(declaration: Declaration, event: HookEvent): string | undefined {
  const { agent } = event;
  const { file, keyPath } = declaration;
  if (!isLoadedNatively(declaration, agent)) return undefined;
  const document = readConfigFile(file, DEFAULTS["limits.config_bytes"]);
  // Front matter is not a config file.
  if (isProblem(document)) return undefined;

  const eventIndex = keyPath.findLastIndex((key) => parseEventName(String(key)));
  const table = { document, keyPath: keyPath.slice(0, eventIndex), origin: declaration, readers: [agent] };
  const groups = listRawGroups(table);
  const isOwnHandler = ({ path }: { path: typeof keyPath }): boolean => path.join() === keyPath.join();
  const group = groups.find(({ handlers }) => handlers.some(isOwnHandler));
  if (!group) return undefined;

  const jsonExtensions = findNonStandardJson(file);
  // The matcher is tested against this event instead.
  const ownGroup = { ...group, fields: {}, handlers: group.handlers.filter(isOwnHandler) };
  const incompatibility =
    findIgnoredConfig(agent, table, groups, jsonExtensions).find(({ code }) => code === "agent-drops-file") ??
    findIgnoredConfig(agent, table, [ownGroup], jsonExtensions).find(({ code }) => code === "agent-skips-hook");
  if (incompatibility) return `It ${incompatibility.verb} ${incompatibility.object}.`;
  const matcher = getRestrictiveMatcher(group) ?? null;
  return matchesNatively(matcher, event) ? undefined : `The matcher "${matcher}" does not match this event.`;
}

function isLoadedNatively({ plugin, owner, readAs, definition }: Declaration, agent: Agent): boolean {
  if (!plugin) return owner === agent || readAs === agent;
  const { manifest, readsDefaultDialect } = AGENT_DEFINITIONS[agent].plugins;
  if (tryStat(join(plugin.root, manifest))) return true;
  return readsDefaultDialect && [agent, DEFAULT_DIALECT].includes(definition.dialect);
}
