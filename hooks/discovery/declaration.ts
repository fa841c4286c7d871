import type { Activation } from "../../agents/components.ts";
import type { ConfigOwner } from "../../agents/locations.ts";
import type { OptInField } from "../../agents/opt-in.ts";
import type { Plugin } from "../../agents/plugins.ts";
import { type Agent, getDialectEventName } from "../../schemas/dialects.ts";
import type { EventName } from "../../schemas/events.ts";
import type { OnFailure, Source } from "../../schemas/verdict.ts";
import type { KeyPath } from "../../system/config-file.ts";
import { sha256 } from "../../system/hash.ts";
import { memoizeByObject } from "../../system/memoize.ts";
import { quoteShellWord } from "../../system/quote.ts";
import { type FlatDefinition, flattenDefinition } from "./flat-definition.ts";
import type { Handler, ProcessCommand } from "./handler-types.ts";

/** The fields shared by a hook and an MCP server. An approval covers a whole definition. */
interface BaseDefinition {
  /** Determines how variables are expanded and, for a hook, the format of its input and output. */
  dialect: Agent;
  /** The requested grants, which apply only after approval. */
  grants: string[];
  pin: string[];
}

/** The contents of a hook declaration, without its location. */
export interface Definition extends BaseDefinition {
  kind: "hook";
  event: EventName;
  /** `null` matches every subject. */
  matcher: string | null;
  if?: string | undefined;
  handler: Handler;
  async: boolean;
  sequential: boolean;
  timeoutMs?: number | undefined;
  onFailure?: OnFailure | undefined;
  statusMessage?: string | undefined;
  contextLimit?: number | undefined;
  /** The hook is declared under one of its dialect's `alternateEventNames`. */
  isAlternateFormat?: true | undefined;
}

export interface ServerDefinition extends BaseDefinition {
  kind: "server";
  name: string;
  transport:
    | ({ type: "stdio" } & ProcessCommand)
    /** `args` has no effect, but stored ids and digests cover it. */
    | { type: "http"; url: string; headers: Record<string, string>; args?: string[] | undefined };
}

/** Pinning, approval and confinement accept either kind. */
export type AnyDefinition = Definition | ServerDefinition;
export type AnyDeclaration = Declaration<AnyDefinition>;

/** A file that may declare hooks. */
export interface Origin {
  file: string;
  source: Source;
  owner: ConfigOwner;
  dialect: Agent;
  /** The parent of a project's config directory. */
  base?: string | undefined;
  plugin?: Plugin | undefined;
  /** The id namespace: `managed`, `user`, `project:PATH` or `plugin:NAME`. */
  scope: string;
  /** Whether the file was passed with `--config` or `--plugin` or, if `owner` is an agent, with that agent's own flag. */
  named?: boolean | undefined;
  /** The agent's flag and value that load a `named` file, unless that is a settings file or a part of a plugin. */
  launchFlag?: readonly [string, string] | undefined;
  /** The `--host` value that determined `dialect`, if `named` is set. */
  readAs?: Agent | undefined;
  /** The profile that the file belongs to. Its hooks run only while it is `Discovery.activeProfile`. */
  profile?: string | undefined;
  /** The file belongs to another agent, so it can have events that `owner` never fires. */
  isForeign?: true;
}

export interface Declaration<D extends AnyDefinition = Definition> extends Origin {
  id: string;
  definition: D;
  /** The agents for which the hook runs. Default: all. */
  hosts?: readonly Agent[] | undefined;
  /** The agent config file from which `install` moved the hook. Set only while `hosts` is that agent alone. */
  movedFrom?: string | undefined;
  /** Set by `asyncRewake`: exit code 2 wakes the model, and `message` precedes the hook's output. */
  rewake?: { message?: string | undefined } | undefined;
  /** The opt-in payload fields that the handler requests. They are not part of the digest. */
  payloadFields?: OptInField[] | undefined;
  /**
   * The declared values of fields that its agent ignores and that do not affect which code runs. They override
   * `definition` in the digest only, because stored approvals and `[[allow]]` entries cover them.
   */
  digestOverrides?: Partial<FlatDefinition> | undefined;
  /** Selects an MCP server's tools. It is not part of the digest, because an approval covers every tool. */
  toolFilter?: { enabledTools: string[] | undefined; disabledTools: string[] };
  /** The keys of an MCP server's entry that have no effect. */
  ignoredKeys?: string[];
  /** The agent runs the command outside its hook engine, so hookcell can only list it. */
  isStandalone?: true;
  /** Set for a hook in front matter, which runs only while its skill or subagent is active. */
  activation?: Activation | undefined;
  /** Why the hook's agent never runs it, as a clause. hookcell lists such a hook and does not run it either. */
  ignoredReason?: string | undefined;
  /** The key path of the handler in `file`. */
  keyPath: KeyPath;
}

/** Computes a hook's id. Position is not an input, so reordering hooks keeps their ids. */
export function computeHookId(scope: string, definition: AnyDefinition): string {
  const { event, dialect, matcher, command, args, if: condition, isAlternateFormat } = flattenDefinition(definition);
  const fields = [scope, event, dialect, matcher, condition, command, args];
  return sha256(JSON.stringify(isAlternateFormat ? [...fields, isAlternateFormat] : fields)).slice(0, 12);
}

/**
 * Formats the arguments that select a hook in commands such as `hookcell trust`. A named hook needs its original flags.
 */
export function formatHookSelector({ id, named, readAs, plugin, file, owner, launchFlag }: AnyDeclaration): string {
  if (!named) return id;
  if (launchFlag) return `${id} ${launchFlag[0]} ${quoteShellWord(launchFlag[1])}`;
  if (owner !== "hookcell")
    return `${id} ${plugin ? "--plugin-dir" : "--settings"} ${quoteShellWord(plugin?.root ?? file)}`;
  const source = plugin ? `--plugin ${quoteShellWord(plugin.root)}` : `--config ${quoteShellWord(file)}`;
  return `${id} ${source}${readAs ? ` --host ${readAs}` : ""}`;
}

/** Formats `grants` as shell-quoted `--grant` flags. */
export function formatGrantFlags(grants: readonly string[]): string {
  return grants.map((grant) => `--grant ${quoteShellWord(grant)}`).join(" ");
}

/** Returns the display name of the event, in the dialect of `definition`. */
export function formatEventLabel(definition: AnyDefinition): string {
  if (isMod(definition)) return "Mod";
  return definition.kind === "server" ? "MCP server" : getDialectEventName(definition.dialect, definition.event);
}

/** Describes what runs: a command with its arguments, a URL, or the type of an unsupported handler. */
export const formatCommandLine = memoizeByObject((definition: AnyDefinition): string => {
  const { command, args = [] } = flattenDefinition(definition);
  return [command, ...args].join(" ");
});

/** The `name` of a `ServerDefinition` that stands for a plugin's mod. */
export const MOD_NAME = "(in the agent's process)";

export function isMod(definition: AnyDefinition): boolean {
  return definition.kind === "server" && definition.name === MOD_NAME;
}

export function isHookDeclaration(declaration: AnyDeclaration): declaration is Declaration {
  return declaration.definition.kind === "hook";
}

/** Returns the declared handler type if hookcell cannot run it. */
export function getUnsupportedType({ definition }: AnyDeclaration): string | undefined {
  return definition.kind === "hook" && definition.handler.type === "unsupported"
    ? definition.handler.declaredType
    : undefined;
}

const EMPTY_COMMAND: ProcessCommand = { command: "", env: {} };

/** Returns the process that `definition` starts, or an empty command if it starts none. */
export function getProcessCommand(definition: AnyDefinition): ProcessCommand {
  const target = definition.kind === "hook" ? definition.handler : definition.transport;
  return target.type === "command" || target.type === "stdio" ? target : EMPTY_COMMAND;
}

/** Returns the variables of a process, or the headers of an http server. Their values may refer to variables. */
export function getDeclaredValues(definition: AnyDefinition): Record<string, string> {
  return flattenDefinition(definition).env;
}

export { isGateway } from "./gateway-entry.ts";
