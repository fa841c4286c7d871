import { basename, join } from "node:path";
import type { UserDirectories } from "../../../agents/user-directories.ts";
import { type Declaration, getUnsupportedType } from "../../../hooks/discovery/declaration.ts";
import type { Installation } from "../../../hooks/discovery/discovery.ts";
import type { EventName } from "../../../schemas/events.ts";
import { isRecord } from "../../../system/errors.ts";
import { getNestedValue } from "../../../system/json.ts";
import type { RouteCaller } from "./route.ts";

/** The variable, in the `env` of the user's settings, that lists the plugin directories which Claude Code loads. */
export const PLUGIN_DIRECTORIES_PATH = ["env", "CLAUDE_CODE_PLUGIN_DIRS"];

/** The handler types that the mod leaves with Claude Code. It keeps Claude Code from starting all others. */
export const AGENT_HANDLER_TYPES: readonly string[] = ["mcp_tool", "prompt", "agent"];

/** The subset of `AGENT_HANDLER_TYPES` that the mod runs through Claude Code's API when it answers an event. */
export const RELAYED_HANDLER_TYPES: readonly string[] = ["mcp_tool", "prompt"];

/** The events that reach the gateway through the mod although they have no entry in the settings. */
export const MOD_ONLY_EVENTS: readonly EventName[] = ["FileChanged", "MessageDisplay"];

/** In the mod's directory: the ids of the user's hooks that `install` left with Claude Code, one on each line. */
export const AGENT_HOOKS_FILE = "agent-hooks.txt";

/** A project that knew the mod's name could disable it, so the name has a random suffix. */
const MOD_NAME_PATTERN = /^hookcell-[0-9a-f]{16}$/;

/** Tests whether `hook` is one for which `hookcell exec` must replace a plugin's skill. */
export function requiresSkillCopy(hook: Declaration): boolean {
  const { plugin, activation, ignoredReason } = hook;
  return (
    Boolean(plugin && activation && !ignoredReason) && !AGENT_HANDLER_TYPES.includes(getUnsupportedType(hook) ?? "")
  );
}

/** Tests whether `installation` is in a skills directory. Claude Code does not load such a plugin under `hookcell exec`. */
export function isInSkillsDirectory(installation: Installation): boolean {
  return installation.id.endsWith("@skills-dir");
}

export function isModDirectory(directory: string): boolean {
  return MOD_NAME_PATTERN.test(basename(directory));
}

export function listPluginDirectories(settings: unknown): string[] {
  const value = getNestedValue(settings, PLUGIN_DIRECTORIES_PATH);
  return typeof value === "string" ? value.split(":").filter(Boolean) : [];
}

/** Returns the id under which Claude Code's settings refer to the mod in `directory`. */
export function getModId(directory: string): string {
  return `${basename(directory)}@inline`;
}

/** The file in which the gateway records that Claude Code bypassed the mod for a cause that no settings file shows. */
export function getObservationPath({ state }: UserDirectories, directory: string): string {
  return join(state, "gateway", `${basename(directory)}.observed`);
}

/** What the mod has done in the calling Claude Code process. */
export interface ModState {
  /** The mod receives classic events, so Claude Code starts no command hook of a settings file. */
  interceptsEvents: boolean;
  /** The plugins that Claude Code loaded without their command hooks. */
  plugins: { id: string; root: string }[];
  /** The invoked skills that have command or http hooks. */
  skillNames: string[];
  /** The plugin skills that Claude Code did not load, and of which `hookcell exec` provides copies without hooks. */
  replacedSkills: string[];
}

/** Returns `undefined` unless the mod of the calling process, and not that of an ancestor, has set HOOKCELL_MOD. */
export function readModState(caller: RouteCaller): ModState | undefined {
  let state: unknown;
  try {
    state = JSON.parse(caller.getRawVariable?.("HOOKCELL_MOD") ?? "");
  } catch {
    return undefined;
  }
  if (!isRecord(state) || !state.pid || state.pid !== caller.getRawVariable?.("CLAUDE_PID")) return undefined;
  return {
    interceptsEvents: state.interceptsEvents === true,
    skillNames: [state.skillNames ?? []].flat().map(String),
    replacedSkills: [state.replacedSkills ?? []].flat().map(String),
    plugins: [state.plugins]
      .flat()
      .filter(isRecord)
      .map(({ id, root }) => ({ id: String(id), root: String(root) })),
  };
}
