import type { HookEvent } from "../../../../agents/event.ts";
import { AGENT_DEFINITIONS } from "../../../../agents/index.ts";
import { CONTEXT } from "../../../../agents/output-rules.ts";
import { DIALECTS, getDialectEventName } from "../../../../schemas/dialects.ts";
import { EVENTS, type EventName } from "../../../../schemas/events.ts";
import { isRefusal, type Outcome } from "../../../../schemas/verdict.ts";
import { type Answer, type MergedAnswer, mergeAnswers, supportsOutcome } from "../../../output/native/answer.ts";
import { formatDecision } from "../../../output/native/read-object.ts";
import type { Mismatch } from "../compare.ts";
import type { CaseDefinition } from "../read.ts";

/** Returns the parts of `expected`, the hooks' answer behind hookcell, that `answers` lack in `agent` alone. */
export function findLosses(
  expected: MergedAnswer,
  answers: readonly Answer[],
  { agent, name: event }: HookEvent,
  expect: CaseDefinition["expect"],
): Mismatch[] {
  const { title, rewriteKey } = DIALECTS[agent];
  const { capabilities, nativeRules } = AGENT_DEFINITIONS[agent];
  const eventName = getDialectEventName(agent, event);
  const actual = mergeAnswers(
    answers.filter(({ isDeferred }) => !isDeferred),
    event,
  );
  const causes = [...new Set(answers.flatMap(({ cause }) => cause ?? []))].join(" ");
  const createLoss = (field: string, values: [unknown, unknown], effect: string, defaultCause: string): Mismatch => ({
    field,
    expected: values[0],
    actual: values[1],
    explanation: `${title} alone would ${effect}. ${causes || defaultCause}`,
  });

  if (!preservesOutcome(expected.outcome, actual.outcome, event)) {
    const decisions = nativeRules.decisions.filter(
      ({ outcome, events }) => outcome === expected.outcome && (events?.includes(event) ?? true),
    );
    const cause =
      decisions.length > 0 && supportsOutcome(agent, event, expected.outcome)
        ? `On ${eventName}, it needs ${decisions.map(formatDecision).join(" or ")}.`
        : `It has no outcome "${expected.outcome}" on ${eventName}.`;
    const effect = `ignore the ${isRefusal(expected.outcome) ? "refusal" : "approval"}`;
    return [createLoss("outcome", [expected.outcome, actual.outcome], effect, cause)];
  }

  // Text is compared through `expect`, because it can differ between two runs of a hook.
  const findTextLoss = (
    field: "reason" | "context" | "message",
    key: "reasons" | "context" | "messages",
    cause: string,
  ) => {
    const text = expect[field];
    const isPresent = (answer: MergedAnswer): boolean =>
      typeof text === "string" ? answer[key].join("\n").includes(text) : answer[key].length > 0;
    const isRequired = typeof text === "string" || (field !== "reason" && !isRefusal(expected.outcome));
    if (!isRequired || !isPresent(expected) || isPresent(actual)) return [];
    return [createLoss(field, [text ?? "(any text)", null], `drop the ${field}`, cause)];
  };
  const describeField = (path: string, ignoredEvents: readonly EventName[]): string =>
    ignoredEvents.includes(event) ? `It ignores "${path}" on ${eventName}.` : `It reads only "${path}".`;
  const losesRewrite = expected.rewrites.length > 0 && actual.rewrites.length === 0 && actual.outcome !== "block";
  return [
    ...findTextLoss("reason", "reasons", "It reads the reason only from the field that belongs to the decision."),
    ...findTextLoss("context", "context", describeField(CONTEXT, capabilities.noContextEvents)),
    ...findTextLoss("message", "messages", describeField("systemMessage", capabilities.noMessageEvents)),
    ...(losesRewrite
      ? [createLoss("updatedInput", ["(a rewrite)", null], "drop the rewrite", `It reads only "${rewriteKey}".`)]
      : []),
    ...expected.passthroughKeys
      .filter((key) => !actual.passthroughKeys.includes(key))
      .map((key) => createLoss(key, ["(a value)", null], `drop "${key}"`, 'It reads only "hookSpecificOutput".')),
  ];
}

function preservesOutcome(expected: Outcome, actual: Outcome, event: EventName): boolean {
  if (expected === "proceed" || expected === actual) return true;
  // On these events a block continues the turn, and every other outcome ends it.
  if (EVENTS[event].continues) return expected === "stop" && actual !== "block";
  return isRefusal(expected) && (actual === "block" || actual === "stop");
}
