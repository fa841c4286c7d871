import type { DirectoryProblem } from "../../../agents/directory-trust.ts";
import type { Config } from "../../../hooks/discovery/config.ts";
import type { Declaration } from "../../../hooks/discovery/declaration.ts";
import type { Agent } from "../../../schemas/dialects.ts";
import type { EventName } from "../../../schemas/events.ts";
import type { ConfigFile } from "../../../system/config-file.ts";
import type { Caller } from "../request.ts";

/** Who runs a hook. `reason` is a clause without a final period, such as "it is disabled in Codex". */
export type Assignment = ({ runner: "hookcell"; reason?: undefined } | { runner: "agent" | "none"; reason: string }) & {
  /** The agent would run the hook without hookcell, so the session reports that nothing runs it. */
  isStopped?: true;
  /** The agent runs the hook by design, and not because the route is bypassed. */
  isExpected?: true;
};

/** The response to a `mayDelegate` request that runs no hook, and lets the agent call the gateway's entry. */
export const DELEGATE_RESPONSE = "delegate";

/** Starts the first line of a response to the mod. A JSON list follows: the handlers that the mod must run itself. */
export const RELAY_PREFIX = "handlers ";

/** The mechanism by which a user-level install keeps one agent from starting the hooks in its own files. */
export interface Route {
  /**
   * Returns who runs `hook`, which is in the agent's user, project or plugin files. Must return `hookcell` only if the
   * agent does not start the hook, since the gateway then runs it.
   */
  assignRunner(hook: Declaration): Assignment;
  /** Set if the mechanism is bypassed or is not installed: sentences that give the cause and the fix. */
  bypassMessage?: string | undefined;
  /** The gateway must have new hooks disabled in the agent's settings when a session starts. */
  adoptsHooks?: boolean;
  directoryProblem?: DirectoryProblem | undefined;
  /** The agent loads another plugin's mod only if `checkMods` approves it. */
  restrictsMods?: boolean;
  /** The events that the route sends to the gateway although they have no entry. */
  extraEvents?: readonly EventName[];
  /** The plugins that the route restricts in the caller's session and that discovery does not find. */
  extraPluginRoots?: readonly string[];
  /** The skills whose hooks the route has stopped in the caller's session, and that discovery does not find. */
  undiscoveredSkills?: readonly string[] | undefined;
  /** Tests whether the gateway runs `hook` in the agent's place: unsandboxed and without approval. */
  isProxied?: ((hook: Declaration) => boolean) | undefined;
  /** Tests whether the caller runs `hook` through the agent, on an event that it answers in the agent's place. */
  isRelayed?: ((hook: Declaration) => boolean) | undefined;
  /** Tests whether the route must answer `event` in the agent's place, given the `current` config. */
  isIntercepted?(event: EventName, current: Config, agentType: string | null | undefined): boolean;
  /** Returns the root under which discovery has the plugin that the agent loads as `id` from `root`. */
  findPluginRoot?(id: string, root: string): string | undefined;
  /** Updates `assignRunner` for hooks that the `current` config enables in the agent. Returns messages for the user. */
  followSettings?(current: Config): string[];
  /** Stores what the caller proves about the agent, for later commands. */
  recordSessionStart?(): void;
}

export interface RouteCaller extends Pick<Caller, "entry" | "getRawVariable"> {
  /**
   * Stores `ids` if this is the first event of the conversation in the agent's process or if `isUpdate` is set,
   * and returns the stored ids.
   */
  pinHookIds?(ids: string[], isUpdate: boolean): string[];
}

export interface RouteContext {
  agent: Agent;
  config: Config;
  /** The agent's managed settings files. */
  managed: readonly ConfigFile[];
  /** The agent's user and project settings files, in ascending precedence. */
  unmanaged: readonly ConfigFile[];
  /** Set in the gateway, where the calling process is evidence of what the agent does in this session. */
  caller?: RouteCaller | undefined;
}
