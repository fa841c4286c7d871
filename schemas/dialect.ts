import type { EventName } from "./events.ts";

/** One row of `DIALECTS`: what an agent reads, sends and accepts. */
export interface Dialect {
  title: string;
  /** The events that the agent fires. */
  events: readonly EventName[];
  /** The agent's names for events and tools, where they differ from Claude Code's. */
  eventNames: Partial<Record<EventName, string>>;
  /** Further keys for the events. A hook that is declared under one gets the agent's alternate payload format. */
  alternateEventNames?: Readonly<Record<string, EventName>>;
  /** The agent's events that hookcell does not support. */
  unsupportedEvents?: readonly string[];
  toolNames: Readonly<Record<string, string>>;
  /** Other names that match a tool, such as its former name. */
  toolAliases: Readonly<Record<string, readonly string[]>>;
  /** The agent's names for input fields, keyed by Claude Code's names for the tool and the field. */
  inputNames: Readonly<Record<string, Readonly<Record<string, string>>>>;
  /** The agent's WebFetch tool has no `url` field, and fetches every URL in `prompt`. */
  urlsInPrompt: boolean;
  /** The tool that changes files by patch, instead of Edit and Write. */
  patchTool?: string;
  /** The patch tool that some of the agent's models get instead of Edit and Write. */
  optionalPatchTool?: string;
  /** Further tools that match as `Bash` if their input has a `command`. */
  shellTools?: readonly string[];
  mcpSeparator: string;
  /** The name of an MCP tool starts with its server, and not with `mcp`. */
  omitsMcpPrefix?: true;
  timeoutUnitMs: number;
  /** From this value up, a command's `timeout` is in milliseconds. */
  millisecondsFrom?: number;
  /** How long the agent waits for a hook that names no timeout. */
  defaultTimeoutMs: number;
  eventTimeoutMs: Partial<Record<EventName, number>>;
  /** The effective value of `timeout: 0`, if the agent accepts that value. */
  zeroTimeoutMs?: number;
  shell: "sh" | "bash";
  regex: "re2" | "javascript";
  /** The variable that holds the directory in which the session started. */
  projectVariable?: string;
  /** Plain names in a matcher also match as an unanchored regex. */
  namesAreRegex: boolean;
  /** The agent evaluates a list of plain names as an unanchored regex if the list matches this pattern. */
  regexTrigger?: RegExp;
  /** The agent trims a matcher before it compiles it. */
  trimsMatcher?: true;
  /** The agent also trims each `|`-separated alternative of a matcher, and accepts `*` as one. */
  trimsAlternatives?: true;
  /** Events on which the agent ignores a matcher, although the event's definition has a `match` field. */
  ignoresMatcherOn?: readonly EventName[];
  /** One matching `sequential` group makes all hooks of the event run in order. */
  sequentialOrdersEvent: boolean;
  /** `allow` on PreToolUse skips the permission prompt. */
  allowApproves: boolean;
  /** The `hookSpecificOutput` key that holds a rewrite. */
  rewriteKey: "updatedInput" | "tool_input";
  rewriteNeedsAllow: boolean;
  /** A PermissionRequest response may carry updates, or interrupt. */
  permissionExtras: boolean;
  /** Plain stdout goes to the model where the event takes text; otherwise to the user. */
  textIsContext: boolean;
  stopContextBlocks: boolean;
  /** Events on which, unlike in `EVENTS`, plain text is context and a JSON `block` is a stop. */
  textOutputEvents: readonly EventName[];

  /** The agent's built-in tools, by every name that matchers accept. Incomplete, because releases add tools. */
  tools: readonly string[];
  /** The handler types that the agent runs, and those among them that run `command`. */
  handlerTypes: readonly string[];
  /** The events on which the agent skips http handlers. */
  ignoresHttpOn?: readonly EventName[];
  commandTypes: readonly string[];
  /** The keys that the agent reads on a command handler and on a group. */
  handlerFields: readonly string[];
  groupFields: readonly string[];
  /** The agent also runs a handler that has no enclosing group. */
  hasFlatEntries?: true;
  /** The variables that hold paths for every hook, and for a plugin's. */
  variables: readonly string[];
  pluginVariables: readonly string[];
  /** The variables that describe the agent's session. Every hook inherits them without a grant. */
  sessionVariables: readonly string[];
  /** The variable that names a file from which the agent loads variables for later commands. No hook inherits it. */
  envFileVariable?: string;
  /** The agent expands variables in every string of its settings files, though not of a plugin's. */
  expandsSettings?: true;
  /** A hook's output can move the running hook to the background. */
  canDetach?: true;
  /** The agent shell-quotes `variables` when it substitutes them into a command. */
  quotesVariables?: true;
  /** A hook's working directory follows the model's `cd`. */
  cwdFollowsModel?: true;
  /** The separator of plain names in a matcher. */
  separator: RegExp;
  /** On events other than a tool's, a matcher is one exact value. */
  exactSubjects?: true;
  /** The longest timeout that the agent honours on the events that end a session or a turn. */
  maxTimeoutMs: Partial<Record<EventName, number>>;
  /** `hookcell check` reports a timeout above `maxTimeoutMs`. */
  reportsMaxTimeout?: true;
  /** The agent skips a hook with `onFailure: "block"` on these events, or if the hook is async. */
  cannotBlock?: readonly EventName[];
  /** The agent ignores a whole file unless it is strict JSON with integer timeouts and only these keys and values. */
  strict?: { topKeys: readonly string[]; types: readonly string[]; onFailure: readonly string[] };
}
