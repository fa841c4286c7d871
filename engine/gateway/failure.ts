import { decodeClientPayload } from "../../agents/event.ts";
import { encodeClientResponse, encodeFailureResponse, PROCEED } from "../../agents/response.ts";
import { type Agent, parseEventName } from "../../schemas/dialects.ts";
import { EVENTS, type EventName } from "../../schemas/events.ts";
import { getErrorMessage } from "../../system/errors.ts";

/** Returns the response to a payload whose hooks could not run. An event that is, or may be, a gate is blocked. */
export function formatFailure(agent: Agent, eventName: string, payload: object, error: unknown): string {
  const reason = formatFailureReason(error);
  const decoded = decodeClientPayload(payload);
  const event =
    parseEventName(String(decoded?.payload.hook_event_name ?? eventName)) ?? inferBlockingEvent(eventName, payload);
  return event && EVENTS[event].gate && decoded
    ? encodeClientResponse(decoded.client, event, { ...PROCEED, outcome: "block", reason })
    : encodeFailureResponse(agent, event, reason);
}

/** Returns the known gate that an unknown event resembles, by its name or its payload's fields. */
function inferBlockingEvent(eventName: string, payload: object): EventName | undefined {
  const hasField = (...fields: string[]): boolean => fields.some((field) => Object.hasOwn(payload, field));
  if (/^(post|after)|stop$|end$/i.test(eventName) || hasField("tool_response", "tool_output")) return undefined;
  if (hasField("tool_name", "tool_input", "command")) return "PreToolUse";
  if (hasField("prompt") || /prompt/i.test(eventName)) return "UserPromptSubmit";
  return /^(pre|before)|permission/i.test(eventName) ? "PreToolUse" : undefined;
}

export function formatFailureReason(error: unknown): string {
  const recoveryHint = "The recover-AGENT.pl script in ~/.config/hookcell or /etc/hookcell removes the gateway.";
  return `hookcell could not run the hooks. ${getErrorMessage(error)} ${recoveryHint} To diagnose the error, run: hookcell doctor`;
}
