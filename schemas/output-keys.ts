import type { EventDefinition } from "./events.ts";

export const OUTPUT_KEYS: readonly string[] = [
  "continue",
  "stopReason",
  "decision",
  "reason",
  "systemMessage",
  "suppressOutput",
  "terminalSequence",
  "hookSpecificOutput",
];

/** Lists the `hookSpecificOutput` keys that have an effect on the event. */
export function listSpecificKeys(eventDefinition: EventDefinition): string[] {
  const decisionKeys = eventDefinition.alreadyAsks
    ? ["decision"]
    : [
        "permissionDecision",
        "permissionDecisionReason",
        ...(eventDefinition.rewrite ? ["updatedInput", "tool_input"] : []),
      ];
  return [
    "hookEventName",
    ...(eventDefinition.context || eventDefinition.continues ? ["additionalContext"] : []),
    ...(eventDefinition.outcomes.includes("ask") ? decisionKeys : []),
    ...(eventDefinition.passthrough ?? []),
  ];
}
