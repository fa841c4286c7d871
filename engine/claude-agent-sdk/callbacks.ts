import type { HookCallback, HookCallbackMatcher, Options } from "@anthropic-ai/claude-agent-sdk";
import { canAsk, type Decision, encodeFailureResponse, encodeResponse, PROCEED } from "../../agents/response.ts";
import { DIALECTS } from "../../schemas/dialects.ts";
import { EVENTS, type EventName } from "../../schemas/events.ts";
import type { Payload } from "../../schemas/generated/payload.js";
import { getErrorMessage } from "../../system/errors.ts";
import { DeferredOutput } from "../gateway/deferred-output.ts";
import { EVENT_DEADLINE_MS, listEventsToRegister, STREAMING_EVENTS } from "../gateway/entries.ts";
import type { Conversation } from "../guard/conversation.ts";
import { AGENT } from "./selection.ts";

/** Appends a callback for each event to the caller's own callbacks in `options.hooks`. */
export function addCallbacks(
  options: Options,
  conversation: Conversation,
): { options: Options; endSessions(): Promise<void> } {
  const { hooks } = conversation;
  const deferredOutput = new DeferredOutput();
  const openSessions = new Map<unknown, Partial<Payload>>();
  const hasApprover = Boolean(options.canUseTool ?? options.permissionPromptToolName);

  async function decideEvent(event: EventName, payload: Partial<Payload>, signal?: AbortSignal): Promise<Decision> {
    if (EVENTS[event].startsTurn) {
      hooks.refresh();
      if (!openSessions.has(payload.session_id)) await startSession(payload, signal);
    }
    if (event === "SessionStart") openSessions.set(payload.session_id, getSessionFields(payload));
    if (event === "SessionEnd") openSessions.delete(payload.session_id);
    const verdict = await conversation.fire(event, payload, {
      // Claude Code's timeout for such an event can be shorter than the hooks' timeouts.
      signal: DIALECTS[AGENT].maxTimeoutMs[event] ? undefined : signal,
      canAsk: hasApprover && canAsk(AGENT, event),
    });
    deferredOutput.add({ context: conversation.asyncContext.splice(0) });
    return deferredOutput.mergeIntoDecision(AGENT, event, verdict, payload);
  }

  /** Claude Code fires the first SessionStart before it registers callbacks, so the first prompt delivers its output. */
  async function startSession(payload: Partial<Payload>, signal?: AbortSignal): Promise<void> {
    const source = options.resume || options.continue ? (options.forkSession ? "fork" : "resume") : "startup";
    deferredOutput.add(await decideEvent("SessionStart", { ...getSessionFields(payload), source }, signal));
  }

  /** The SDK closes the connection before Claude Code fires the last SessionEnd. */
  async function endSessions(): Promise<void> {
    for (const fields of openSessions.values()) await decideEvent("SessionEnd", { ...fields, reason: "other" });
  }

  /** Blocks a gate. On another event that a hook could have refused, ends the turn. */
  function encodeFailure(event: EventName, error: unknown): string {
    const reason = `hookcell could not run the hooks. ${getErrorMessage(error)}`;
    return !EVENTS[event].gate && EVENTS[event].outcomes.includes("stop") && hooks.listensTo(event)
      ? encodeResponse(AGENT, event, { ...PROCEED, outcome: "stop", reason })
      : encodeFailureResponse(AGENT, event, reason);
  }

  function createMatcher(event: EventName): HookCallbackMatcher {
    const callback: HookCallback = async (input, _toolUseId, { signal }) => {
      const response = await decideEvent(event, input as Partial<Payload>, signal)
        .then((decision) => encodeResponse(AGENT, event, decision))
        .catch((error: unknown) => encodeFailure(event, error));
      // The plain-text response of PreCompact has no equivalent in a callback.
      return response.startsWith("{") ? JSON.parse(response) : {};
    };
    return {
      hooks: [callback],
      timeout: (DIALECTS[AGENT].maxTimeoutMs[event] ?? EVENT_DEADLINE_MS) / 1000,
      ...(EVENTS[event].gate && { onFailure: "block" }),
    };
  }

  const callerMatchers = new Map(Object.entries(options.hooks ?? {}));
  const events = listEventsToRegister(AGENT, STREAMING_EVENTS.filter(hooks.listensTo), true);
  const entries = events.map((event) => [event, [...(callerMatchers.get(event) ?? []), createMatcher(event)]]);
  return { options: { ...options, hooks: { ...options.hooks, ...Object.fromEntries(entries) } }, endSessions };
}

function getSessionFields({ session_id, transcript_path, cwd }: Partial<Payload>): Partial<Payload> {
  return { session_id, transcript_path, cwd };
}
