import { AGENT_DEFINITIONS } from "../../../agents/index.ts";
import type { DecisionRule } from "../../../agents/native-rules.ts";
import { CONTEXT, EVENT_NAME, PERMISSION_RESPONSE } from "../../../agents/output-rules.ts";
import { type Agent, DIALECTS, getDialectEventName } from "../../../schemas/dialects.ts";
import { EVENTS, type EventName } from "../../../schemas/events.ts";
import { isRecord } from "../../../system/errors.ts";
import { getNestedValue } from "../../../system/json.ts";
import { redactAndTruncate } from "../../../system/redact.ts";
import { findFirstText } from "../refusals.ts";
import { findObjectError } from "../validate.ts";
import { type Answer, supportsOutcome } from "./answer.ts";

type Output = Record<string, unknown>;

/** Returns what `agent` takes from the JSON `output` of a hook, or the error with which it discards all of it. */
export function readNativeObject(output: Output, event: EventName, agent: Agent): Answer | string {
  const { nativeRules, capabilities } = AGENT_DEFINITIONS[agent];
  const { rewriteKey, stopContextBlocks } = DIALECTS[agent];
  const { context: contextFormat, continues, rewrite: canRewrite, alreadyAsks } = EVENTS[event];
  const error = findSchemaError(output, event, agent);
  if (error) return error;

  const rules = nativeRules.decisions.filter(
    ({ events, outcome }) => (events?.includes(event) ?? true) && supportsOutcome(agent, event, outcome),
  );
  const matches = rules.filter(({ path, value }) => getField(output, path) === value);
  const [decision] = matches;
  const getReason = ({ reasonPath }: DecisionRule) => (reasonPath ? findFirstText(getField(output, reasonPath)) : null);
  if (decision?.requiresReason && !getReason(decision))
    return `${formatDecision(decision)} requires a non-empty "${decision.reasonPath}"`;

  const contextBlocks = Boolean(continues && stopContextBlocks);
  const takesContext = (contextFormat || contextBlocks) && !capabilities.noContextEvents.includes(event);
  const context = takesContext ? findFirstText(getField(output, CONTEXT)) : null;
  const message = capabilities.noMessageEvents.includes(event) ? null : findFirstText(output.systemMessage);
  const rewrite = getField(output, `${alreadyAsks ? PERMISSION_RESPONSE : "hookSpecificOutput"}.${rewriteKey}`);
  const isDeferred = Boolean(decision?.isDeferred) && !matches.some(({ outcome }) => outcome === "block");
  return {
    outcome: decision?.outcome ?? (context && contextBlocks ? "block" : "proceed"),
    reason: [...matches.map(getReason), contextBlocks && context].filter(Boolean).join("\n") || null,
    context: context ? [context] : [],
    messages: message ? [message] : [],
    rewrite: canRewrite && isRecord(rewrite) ? rewrite : null,
    passthrough: isRecord(output.hookSpecificOutput) ? output.hookSpecificOutput : null,
    isDeferred,
    cause: isDeferred ? 'It runs the tool before it applies "continue": false. Block the call as well.' : undefined,
  };
}

export function formatDecision({ path, value }: DecisionRule): string {
  return `"${path}": ${JSON.stringify(value)}`;
}

function findSchemaError(output: Output, event: EventName, agent: Agent): string | undefined {
  const { nativeRules, outputRules } = AGENT_DEFINITIONS[agent];
  const eventName = nativeRules.requiresOwnEventName && { [EVENT_NAME]: [getDialectEventName(agent, event)] };
  for (const [path, type] of Object.entries({ ...nativeRules.fieldTypes, ...eventName })) {
    const value = getField(output, path) ?? undefined;
    if (value === undefined) continue;
    const actualType = Array.isArray(value) ? "array" : typeof value;
    if (typeof type === "string" ? type === actualType : type.some((allowed) => allowed === value)) continue;
    const expected = typeof type === "string" ? `of type ${type}` : type.map((name) => `"${name}"`).join(" or ");
    return `"${path}" must be ${expected}`;
  }
  const validation = nativeRules.getValidation?.(event) ?? {};
  return findObjectError(output, event, validation, outputRules.validation?.nonNullPaths ?? [], redactAndTruncate);
}

function getField(output: Output, path: string): unknown {
  return getNestedValue(output, path.split("."));
}
