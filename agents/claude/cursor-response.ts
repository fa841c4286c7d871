import { EVENTS, type EventName } from "../../schemas/events.ts";
import { isRefusal } from "../../schemas/verdict.ts";
import { getRefusalReason } from "../refusal-reason.ts";
import type { Decision } from "../response.ts";

/** Returns Claude Code's response with Cursor's fields added, since Cursor reads only some of Claude Code's. */
export function encodeCursorResponse(
  event: EventName,
  decision: Decision,
  encodeForAgent: (decision: Decision) => string,
): string {
  // Cursor does not reliably enforce `ask`.
  const effective: Decision = decision.outcome === "ask" ? { ...decision, outcome: "block" } : decision;
  const fields = JSON.stringify(getCursorFields(event, effective)).slice(1, -1);
  const response = encodeForAgent(effective);
  if (!fields) return response;
  // Concatenated as text, because parsing `response` again would round large numbers.
  return response.startsWith('{"') ? `${response.slice(0, -1)},${fields}}` : `{${fields}}`;
}

function getCursorFields(event: EventName, decision: Decision): object {
  const { outcome, updatedInput, context } = decision;
  const eventDefinition = EVENTS[event];
  const reason = getRefusalReason(decision);
  if (eventDefinition.continues) return outcome === "block" ? { followup_message: reason } : {};
  if (eventDefinition.gate && isRefusal(outcome)) {
    // The response for the outcome `stop` already has `continue`.
    if (eventDefinition.startsTurn) return { ...(outcome !== "stop" && { continue: false }), user_message: reason };
    return { permission: "deny", user_message: reason, agent_message: reason };
  }
  return {
    ...(updatedInput && { updated_input: updatedInput }),
    ...(context.length > 0 && { additional_context: context.join("\n\n") }),
  };
}
