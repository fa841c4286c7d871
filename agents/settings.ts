import type { EventName } from "../schemas/events.ts";
import type { ConfigFile } from "../system/config-file.ts";

/** The keys in an agent's settings files that hookcell reads or writes. */
export interface AgentSettings {
  /** With this setting, the agent runs none of a user's hooks. */
  disableHooks: Setting;
  /** `disableHooks` does not apply to managed hooks, even without `managedSettings`. */
  hasUnconditionalManagedHooks?: true;
  /** The file in the managed directory that `install --managed` edits. */
  managedFile: string;
  /** The variable that makes the agent read another file in place of `managedFile`. */
  managedFileVariable?: string;
  /** Written to `managedFile`, so that no lower level disables the gateway or adds a hook beside it. */
  managedSettings: readonly Setting[];
  /** The features, other than hooks, that `managedSettings` turn off for every user. */
  lockedFeatures?: string;
  /** Returns what the agent obeys in place of the managed `files`, or `undefined` if it obeys them. */
  findManagedOverride?(files: readonly ConfigFile[], userDirectory: string): ManagedOverride | undefined;
  /** The agent keeps the hooks of its start, even in a new conversation. */
  isReadOncePerProcess?: true;
  /** Returns why the agent does not run the handler `entry` of `file`, or `undefined` if it runs it. */
  getSkipReason(
    entry: HandlerEntry,
    file: string,
    settings: readonly Pick<ConfigFile, "data">[],
  ): "disabled" | "unapproved" | undefined;
  /** `skill.path` is the real path of SKILL.md. The settings files are in ascending precedence. */
  getSkillRestriction(
    skill: { name: string; path: string },
    context: { user: readonly ConfigFile[]; project: readonly ConfigFile[]; home: string },
  ): "disabled" | "user-only" | undefined;
  /** Returns why `install` must leave the handler `entry` with the agent, as a clause. */
  getHoldReason?(entry: HandlerEntry, settings: readonly Pick<ConfigFile, "data">[]): string | undefined;
  /**
   * Returns the paths outside the project that the model's commands can write, in nested arrays.
   * `getValues` returns a dotted key's value in each settings file, in ascending precedence.
   */
  listWritablePaths(getValues: (key: string) => unknown[]): unknown[];
  /** The setting that restricts the result of `listWritablePaths`, if there is one. */
  sandboxHint?: string;
}

export interface ManagedOverride {
  /** The managed settings that are in effect, as far as they can be read. */
  documents: ConfigFile[];
  /** Set if the files are ignored. Includes the fix. */
  message?: string;
}

export interface Setting {
  path: readonly string[];
  value: boolean | number | string;
}

/** One unvalidated handler in a settings file. */
export interface HandlerEntry {
  event: EventName;
  /** Ends at `group` if the handler has no enclosing group. */
  path:
    | readonly ["hooks", key: string, group: number, "hooks", handler: number]
    | readonly ["hooks", key: string, group: number];
  /** The fields of the handler's group, except `hooks`. */
  group: Record<string, unknown>;
  handler: Record<string, unknown>;
  isGateway: boolean;
}
