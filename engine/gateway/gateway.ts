import { decodeAgentPayload, parseHookEvent } from "../../agents/event.ts";
import { canAsk, type Decision, encodeClientResponse, encodeResponse, PROCEED } from "../../agents/response.ts";
import { createEventRunnerFactory } from "../../hooks/runtime/event-runner.ts";
import { DIALECTS } from "../../schemas/dialects.ts";
import { EVENTS, type EventName } from "../../schemas/events.ts";
import { getErrorMessage, isRecord } from "../../system/errors.ts";
import { LruCache } from "../../system/lru-cache.ts";
import { resolveRealPath } from "../../system/paths.ts";
import { ConversationCache } from "./conversations.ts";
import { takeCoverageNotices, takeUnshownNotices } from "./coverage/notices.ts";
import { DELEGATE_RESPONSE, RELAY_PREFIX, type RouteContext } from "./coverage/route.ts";
import { isGatewayEvent } from "./entries.ts";
import { formatFailure } from "./failure.ts";
import type { InstallStatus } from "./install-status.ts";
import type { Caller } from "./request.ts";
import { findSessionProject, type GatewaySession, getStartDirectory, openSession } from "./session.ts";

export interface Gateway {
  /**
   * Returns the response to `input` in the agent's format. Throws only if `input` has no event name, `signal` aborts,
   * or `caller.isRewake` is set.
   */
  handleEvent(caller: Caller, input: unknown, signal?: AbortSignal): Promise<string>;
  /** Evicts the sessions that have been unused for `idleMs`. Returns false while some state is only in memory. */
  evictIdle(idleMs: number): boolean;
  /** Waits for async hooks. */
  close(): Promise<void>;
}

const MAX_SESSIONS = 64;

export interface GatewayOptions {
  /** This process serves further events, which enables prewarming of sandboxes. */
  isPersistent: boolean;
  /** Disables new hooks in the agent's settings, for later sessions. Called once for each session of such a route. */
  refreshAdoption?: ((context: RouteContext) => Promise<void>) | undefined;
}

export function openGateway({ isPersistent, refreshAdoption }: GatewayOptions): Gateway {
  const sessions = new LruCache<GatewaySession>(MAX_SESSIONS, (session) => session.hooks.close());
  const conversations = new ConversationCache();
  const openEventRunner = createEventRunnerFactory();

  async function handleEvent(caller: Caller, input: unknown, signal?: AbortSignal): Promise<string> {
    if (caller.isModCheck && isRecord(input)) return checkMod(caller, input);
    const { agent } = caller;
    const event = parseHookEvent(input, agent);
    const { name, payload, client } = event;
    const { store, deferredOutput, rewake, skillDirectories } = conversations.get(caller, payload.session_id);
    const eventKey = JSON.stringify([name, payload.prompt_id, payload.agent_id, payload.stop_hook_active]);
    // A client has no `asyncRewake`, and would wait for the entry.
    if (caller.isRewake) return client ? "" : rewake.waitForMessage(eventKey, signal);

    const startDirectory = client ? getStartDirectory(caller, input) : undefined;
    const cwd = startDirectory ?? caller.cwd;
    skillDirectories.update(event, () => findSessionProject(caller, input, store));
    return sessions.use(
      [agent, payload.session_id, startDirectory, caller.key, skillDirectories.key].join("\0"),
      () =>
        openSession(caller, {
          input,
          store,
          skillDirectories,
          isResumed: payload.source === "resume",
          warm: isPersistent,
          openEventRunner,
        }),
      async (session) => {
        const { hooks, installStatus } = session;
        // A client does not read managed settings.
        if (caller.entry === "user" && !client && isHandledByManagedEntry(installStatus, name))
          return encodeResponse(agent, name, PROCEED);
        hooks.refresh(event);
        const { route, events } = installStatus;
        if (
          caller.mayDelegate &&
          !route.isIntercepted?.(name, hooks.getConfig(), payload.agent_type) &&
          (events.includes(name) || !isGatewayEvent(name))
        )
          return DELEGATE_RESPONSE;
        const settingsNotices = takeUnshownNotices(route.followSettings?.(hooks.getConfig()) ?? [], store);
        const handlers = route.isRelayed && hooks.listAgentHandlers(event, route.isRelayed);
        const verdict: Decision = await rewake.trackEvent(eventKey, (onAsync) =>
          hooks.fire(event, {
            // The gateway entry's timeout can be shorter than the hooks' timeouts, so `signal` must not cancel those
            // hooks.
            signal: DIALECTS[agent].maxTimeoutMs[name] ? undefined : signal,
            cwd,
            canAsk: !client && canAsk(agent, name),
            onAsync(asyncVerdict) {
              deferredOutput.add(asyncVerdict);
              onAsync(asyncVerdict);
            },
          }),
        );
        verdict.messages.push(...settingsNotices);
        if (name === "SessionStart" && !client) route.recordSessionStart?.();
        if (name === "SessionStart" || EVENTS[name].startsTurn || route.undiscoveredSkills?.length)
          verdict.messages.push(
            ...takeCoverageNotices(installStatus, store, client !== undefined),
            ...(await refreshSettings(session)),
          );
        if (isPersistent && EVENTS[name].startsTurn) hooks.prewarm(event, cwd);
        const decision = payload.session_id ? deferredOutput.mergeIntoDecision(agent, name, verdict, payload) : verdict;
        const response = client ? encodeClientResponse(client, name, decision) : encodeResponse(agent, name, decision);
        return handlers ? `${RELAY_PREFIX}${JSON.stringify(handlers)}\n${response}` : response;
      },
    );
  }

  /** Resolves to the messages to show. A failure must not block the event. */
  async function refreshSettings(session: GatewaySession): Promise<string[]> {
    const { route, context } = session.installStatus;
    if (!route.adoptsHooks || session.isRefreshed) return [];
    session.isRefreshed = true;
    try {
      await refreshAdoption?.(context);
      return [];
    } catch (error) {
      return [`hookcell could not disable new hooks in the agent's settings. ${getErrorMessage(error)}`];
    }
  }

  /** Each check has a different environment, so its session is not cached. */
  async function checkMod(caller: Caller, input: Record<string, unknown>): Promise<string> {
    const { store, skillDirectories } = conversations.get(caller, undefined);
    const options = { input, store, skillDirectories, isResumed: false, warm: false, openEventRunner };
    const { hooks, installStatus } = openSession(caller, options);
    try {
      const loadedRoot = resolveRealPath(String(input.root));
      const root = installStatus.route.findPluginRoot?.(String(input.id), loadedRoot) ?? loadedRoot;
      return JSON.stringify(hooks.checkMods(root, loadedRoot));
    } finally {
      await hooks.close();
    }
  }

  return {
    handleEvent: (caller, input, signal) =>
      handleEvent(caller, input, signal).catch((error: unknown) => {
        const payload = decodeAgentPayload(input, caller.agent);
        if (!isRecord(payload) || typeof payload.hook_event_name !== "string" || signal?.aborted || caller.isRewake)
          throw error;
        return formatFailure(caller.agent, payload.hook_event_name, payload, error);
      }),
    evictIdle(idleMs) {
      sessions.evictIdle(idleMs);
      return conversations.evictIdle(idleMs);
    },
    close: () => sessions.close(),
  };
}

/**
 * Tests whether the managed gateway also receives `event`. An agent without a managed-only setting calls both entries.
 */
function isHandledByManagedEntry({ level, exclusive, disabled, events }: InstallStatus, event: EventName): boolean {
  return level === "managed" && !exclusive && !disabled && events.includes(event);
}
