import type { EventName } from "../schemas/events.ts";
import type { Payload } from "../schemas/generated/payload.js";
import type { ConfigFile } from "../system/config-file.ts";
import type { FileStamps } from "../system/file-stamps.ts";

/** How an agent declares and activates the hooks in the front matter of its components: skills and subagents. */
export interface ComponentFormat {
  /** Returns the components in `roots` that declare hooks. The project's roots are ordered from its root down. */
  list<Root extends ComponentRoot>(roots: readonly Root[], reader: ComponentReader): Component<Root>[];
  /** Returns the name of the skill that becomes active after the event of `payload`, which a hook may have refused. */
  getInvokedSkill(event: EventName, payload: Payload, isRefused: boolean): string | undefined;
  /** Returns the working directory that the event of `payload` adds to the session. */
  getAddedDirectory(event: EventName, payload: Payload): string | undefined;
  /** Tests whether the event of `payload` starts a conversation in which no skill is active. */
  resetsSkills(event: EventName, payload: Payload): boolean;
  /** The agent's flag that adds working directories, and the one that defines subagents as a file or as JSON. */
  flags: { addedDirectory: string; subagents: string };
  /** The event that starts a subagent. It precedes the activation of the subagent's own hooks. */
  subagentStartEvent: EventName;
  /** Inside a subagent, its hooks on `declared` run on `actual`. */
  subagentStopEvents: { declared: EventName; actual: EventName };
}

/** A directory that may contain components: a config directory of the agent, or a plugin's root. */
export interface ComponentRoot {
  /** `added` is a further working directory, `nested` is below the working directory, and `flag` is `definitions`. */
  level: "managed" | "user" | "project" | "added" | "nested" | "flag" | "plugin";
  directory: string;
  /** For the level `nested`, the parent of `directory` relative to the working directory. */
  subdirectory?: string;
  /** For the level `flag`, the subagents by name. `directory` is not read. */
  definitions?: ConfigFile;
  /** Set for a plugin. `manifests` are its manifest and its marketplace entry. */
  plugin?: { name: string; manifests: readonly Record<string, unknown>[] };
}

export interface ComponentReader {
  stamps: FileStamps;
  /** Returns the unparsed front matter of `file`. */
  readText(file: string): string | undefined;
  /** Reports a syntax error, and then returns `undefined`. */
  parseText(file: string, text: string): ConfigFile | undefined;
}

export interface Component<Root extends ComponentRoot> {
  root: Root;
  document: ConfigFile;
  activation: Activation;
  /** Why the agent never runs the hooks of `document`, as a clause. */
  ignoredReason: string | undefined;
}

/** The condition under which a hook in front matter runs. */
export interface Activation {
  /** A command is a skill. */
  kind: "skill" | "subagent";
  name: string;
  /** Further names by which the skill can be invoked. */
  aliases?: readonly string[] | undefined;
  /** The `subdirectory` of a nested skill's root. With a colon, it is the prefix of `name`. */
  subdirectory?: string | undefined;
  /** The directory of a skill outside a plugin, which its hooks get as the plugin root. */
  directory?: string | undefined;
  /** The skill's hook is deactivated by its first successful run. */
  once?: true | undefined;
  /** The event on which the hook runs instead if its subagent is the session's main agent. */
  mainEvent?: EventName | undefined;
}

export function isInvokedAs(activation: Activation | undefined, name: string): boolean {
  return activation?.name === name || Boolean(activation?.aliases?.includes(name));
}
