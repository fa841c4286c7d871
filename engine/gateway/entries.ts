import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import { encodeFailureResponse, encodeResponse, PROCEED } from "../../agents/response.ts";
import { type Agent, DIALECTS, getTimeoutUnitMs } from "../../schemas/dialects.ts";
import { EVENTS, type EventName } from "../../schemas/events.ts";
import { quoteShellWord } from "../../system/quote.ts";

/** The maximum duration of an event. Each hook has its own timeout, so only a bug in hookcell reaches this limit. */
export const EVENT_DEADLINE_MS = 3_600_000;

/** Always registered. Each registered event costs the agent a process, so other non-gate events require a hook. */
const TURN_EVENTS: readonly EventName[] = ["SessionStart", "Stop"];

/** The events that fire for each chunk of a streamed model response. */
export const STREAMING_EVENTS: readonly EventName[] = ["MessageDisplay", "AfterModel"];

/**
 * Tests whether hooks on `event` work behind the gateway. FileChanged does not: the agent reads its matcher as a watch
 * list.
 */
export function isGatewayEvent(event: EventName): boolean {
  return !EVENTS[event].replacesAgent && event !== "FileChanged";
}

/**
 * Returns the events to register, given the `hookEvents` that have hooks. With `managed`, includes every supported
 * non-streaming event, because users cannot extend a managed list.
 */
export function listEventsToRegister(agent: Agent, hookEvents: readonly EventName[], managed = false): EventName[] {
  const isAlwaysRegistered = (event: EventName): boolean =>
    managed
      ? !STREAMING_EVENTS.includes(event)
      : Boolean(EVENTS[event].gate) ||
        TURN_EVENTS.includes(event) ||
        AGENT_DEFINITIONS[agent].capabilities.extraEvents.includes(event);
  return DIALECTS[agent].events.filter(
    (event) => isGatewayEvent(event) && (isAlwaysRegistered(event) || hookEvents.includes(event)),
  );
}

export interface GatewayEntry {
  agent: Agent;
  launcher: string;
  managed?: boolean;
  /** The entry is in the temporary settings of `hookcell exec`. */
  exec?: boolean;
  /** `NAME=VALUE` for each variable that this agent's files depend on. */
  variables?: readonly string[];
  /** The handler's `name`, for Gemini CLI. */
  name?: string;
  /** Adds the handler that wakes the model for `asyncRewake` hooks. */
  rewake?: boolean;
  /** The path of the script that removes this entry without Node or hookcell. */
  recoveryScript?: string;
}

/**
 * Builds the gateway's handler group for `event` in the agent's dialect. Codex hashes the result for its approval, so
 * any change to the text invalidates existing installs.
 */
export function buildGatewayGroup(entry: GatewayEntry, event: EventName): { hooks: Record<string, unknown>[] } {
  const { agent, name = "hookcell", rewake } = entry;
  const [eventDefinition, capabilities, dialect] = [
    EVENTS[event],
    AGENT_DEFINITIONS[agent].capabilities,
    DIALECTS[agent],
  ];
  // The agent's shell prints this response, so it applies even if hookcell has been removed.
  const reason = formatMissingReason(entry);
  const failure =
    eventDefinition.startsTurn && capabilities.refusesPromptByStop
      ? encodeResponse(agent, event, { ...PROCEED, outcome: "stop", reason })
      : encodeFailureResponse(agent, event, reason);
  const command = buildLauncherArgv(entry).map(quoteShellWord).join(" ");
  const timeoutMs = dialect.maxTimeoutMs[event] ?? EVENT_DEADLINE_MS + 60_000;
  const timeout = timeoutMs / getTimeoutUnitMs(agent, timeoutMs / dialect.timeoutUnitMs);
  const optIns = AGENT_DEFINITIONS[agent].payload.optIns.filter(({ events }) => events.includes(event));
  const handler = {
    type: "command",
    ...(capabilities.hasHandlerNames && { name }),
    // The `echo` of dash would interpret the backslashes in `failure`.
    command: `${command} || printf %s ${quoteShellWord(failure)}`,
    timeout,
    ...(eventDefinition.gate && capabilities.supportsOnFailure && { onFailure: "block" }),
    ...(eventDefinition.context && capabilities.spillsContext && { additionalContextLimit: 0 }),
    ...Object.fromEntries(optIns.map(({ handlerKey }) => [handlerKey, true])),
  };
  const rewakeHandler = { type: "command", command: `${command} --rewake`, timeout, asyncRewake: true };
  return { hooks: rewake && capabilities.rewakeEvents.includes(event) ? [handler, rewakeHandler] : [handler] };
}

export function buildLauncherArgv({ agent, launcher, managed, exec, variables = [] }: GatewayEntry): string[] {
  return [launcher, "hook", "--host", agent, ...(managed ? ["--managed"] : exec ? ["--exec"] : []), ...variables];
}

export function formatMissingReason({ agent, managed, exec, recoveryScript }: GatewayEntry): string {
  const summary = "hookcell is missing or broken, so no hook ran.";
  if (exec) return `${summary} Restart ${DIALECTS[agent].title}, with or without "hookcell exec".`;
  const repairHint = managed
    ? `Ask an administrator to run: hookcell install ${agent} --managed`
    : `In a terminal, run: hookcell install ${agent}`;
  if (!recoveryScript) return `${summary} ${repairHint}`;
  const recoveryCommand = `${managed ? "sudo " : ""}perl ${quoteShellWord(recoveryScript)}`;
  return `${summary} ${repairHint}\nTo remove the gateway and restore the hooks without Node or hookcell, run: ${recoveryCommand}`;
}
