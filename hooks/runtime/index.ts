import { parseHookEvent } from "../../agents/event.ts";
import type { Plugin } from "../../agents/plugins.ts";
import type { UserDirectories } from "../../agents/user-directories.ts";
import type { Policy } from "../../policies/policy.ts";
import { EVENTS, type EventName } from "../../schemas/events.ts";
import type { Payload } from "../../schemas/generated/payload.js";
import type { Verdict } from "../../schemas/verdict.ts";
import type { HooksOptions } from "../discovery/hooks-options.ts";
import type { Project } from "../discovery/project.ts";
import type { FireOptions } from "../dispatch/fire-options.ts";
import { findCandidates } from "../dispatch/select.ts";
import { approveFollowedUpdates } from "../session/followed-plugins.ts";
import { buildListing, type Listing } from "../session/listing.ts";
import { HookSession } from "../session/session.ts";
import { EventRunner } from "./event-runner.ts";
import type { WorkspaceCommand } from "./exec.ts";
import { type CommandResult, execInWorkspace } from "./exec.ts";
import { type DeclaredServer, listServers } from "./mcp-servers.ts";

// The host and the AI SDK guard import `hooks/` only through this file.
export { listConfigOwners } from "../discovery/discover.ts";
export type { HooksOptions } from "../discovery/hooks-options.ts";
export { findProject } from "../discovery/project.ts";
export type { FireOptions } from "../dispatch/fire-options.ts";
export { runInSandbox } from "../sandbox/run.ts";
export type { ProcessResult } from "../sandbox/spec.ts";
export type { ListedHook, Listing } from "../session/listing.ts";
export type { WorkspaceCommand } from "./exec.ts";

/** The hooks of one agent session. Declarations are read once; revocations and policy apply at the next event. */
export interface Hooks {
  readonly project: Project;
  readonly places: UserDirectories;
  /**
   * Runs the hooks that match `payload`, in any agent's dialect. Rejects with a `HookcellError` if no verdict can be
   * computed.
   */
  fire(payload: Payload | unknown, options?: FireOptions): Promise<Verdict>;
  /** Returns `false` if firing `event` would have no effect. */
  listensTo(event: EventName): boolean;
  /**
   * Returns the config errors that may prevent a hook from running for `payload`. `fire` also includes them in
   * `messages`.
   */
  problemsFor(payload: Payload | unknown): readonly string[];
  list(): Listing;
  /** The MCP servers of the user, the project and the plugins. All but the user's are approved and confined like hooks. */
  servers(): DeclaredServer[];
  /** Returns the enabled plugins, including those that declare no hooks. */
  plugins(): Plugin[];
  policy(): Policy;
  /** Reloads the declarations if a config file has changed. */
  refresh(): void;
  /** Starts sandboxes in advance for the approved hooks of this conversation's tool calls and prompts. */
  prewarm(payload: Payload | unknown, options?: Pick<FireOptions, "cwd">): void;
  exec(command: WorkspaceCommand): Promise<CommandResult>;
  /**
   * Awaits running hooks (`cancel` aborts the async ones), then flushes the log. Returns the log's error message, if
   * any.
   */
  close(options?: { cancel?: boolean }): Promise<string | undefined>;
}

export function openHooks(options: HooksOptions = {}): Hooks {
  return createHooksApi(new HookSession(options));
}

export function createHooksApi(session: HookSession): Hooks {
  const runner = new EventRunner(session);
  const { host } = session.options;
  return {
    project: session.project,
    places: session.places,
    fire: async (payload, options = {}) => runner.fire(parseHookEvent(payload, options.dialect ?? host), options),
    listensTo(event) {
      const { declarations, problems, managedConfig } = session.getSnapshot();
      const names = [event, EVENTS[event].alsoRuns];
      return (
        declarations.some(({ definition }) => names.includes(definition.event)) ||
        (EVENTS[event].gate === true && managedConfig.policy.require.length > 0) ||
        problems.some(({ severity }) => severity === "error")
      );
    },
    problemsFor: (payload) => findCandidates(session.getSnapshot(), parseHookEvent(payload, host)).notices,
    servers: () => listServers(session),
    plugins: () => session.getConfig().discovery.plugins.flatMap(({ plugin }) => plugin ?? []),
    list() {
      approveFollowedUpdates(session, session.getSnapshot());
      return buildListing(session);
    },
    policy: () => session.getConfig().managedConfig.policy,
    refresh: () => runner.refresh(),
    prewarm: (payload, { cwd } = {}) => runner.prewarm(parseHookEvent(payload, host), cwd),
    exec: (command) => execInWorkspace(session, command),
    close: (options) => runner.close(options),
  };
}
