import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import {
  EMPTY_HOOK_RESULT,
  escalateOutcome,
  getStrictestOutcome,
  type HookResult,
  markFailed,
} from "../../policies/hook-result.ts";
import { type Agent, DIALECTS, type Dialect, parseEventName } from "../../schemas/dialects.ts";
import { EVENTS, type EventDefinition, type EventName } from "../../schemas/events.ts";
import { type HookOutput, isHookOutput } from "../../schemas/generated/output.js";
import { removeNullFields } from "../../schemas/nulls.ts";
import { listSpecificKeys, OUTPUT_KEYS } from "../../schemas/output-keys.ts";
import { filterPassthrough } from "../../schemas/passthrough.ts";
import { formatValidationErrors } from "../../schemas/validate.ts";
import type { FailureCause } from "../../schemas/verdict.ts";
import { isRecord } from "../../system/errors.ts";
import { type Redactor, redactAndTruncate } from "../../system/redact.ts";
import type { ProcessResult } from "../sandbox/spec.ts";
import { decodeOutput } from "./decode.ts";
import { extractJsonObjects, type SplitOutput } from "./objects.ts";
import { findFirstText, findRefusals, findRefusalsInMalformedJson, type Refusal } from "./refusals.ts";
import { type Excerpter, findValidationError } from "./validate.ts";

/** A first line of stdout that makes Claude Code run the hook asynchronously. */
export const ASYNC_LINE = /^\s*\{\s*"async"\s*:\s*true\s*(,\s*"asyncTimeout"\s*:\s*\d+\s*)?\}/;

/**
 * Parses the process result `exit` in two passes: leniently for a refusal, which applies despite any failure, and
 * strictly for approval, rewrite and context, which require exit code 0 and valid output. With `isStrict`, output that
 * fails the validation of `agent` is also a failure, because the agent blocks on such output if the hook declares
 * `onFailure: "block"`. `redactSecrets` is applied to output that a diagnostic quotes.
 */
export function parseHookResult(
  exit: ProcessResult,
  event: EventName,
  agent: Agent,
  isStrict = false,
  redactSecrets: Redactor = String,
): HookResult {
  if (exit.kind === "resource-limit") {
    const ended =
      exit.exitCode === undefined ? ({ kind: "cancelled" } as const) : { kind: "exited" as const, code: exit.exitCode };
    const result = markFailed(
      parseHookResult({ ...exit, ...ended }, event, agent, isStrict, redactSecrets),
      exit.kind,
      exit.why,
    );
    // Another hook can have filled the storage, so `onFailure: "continue"` must not let it disable this guard.
    const { gate, outcomes }: EventDefinition = EVENTS[event];
    return gate && exit.isDeleteOnly
      ? escalateOutcome(result, outcomes.includes("ask") ? "ask" : "block", exit.why)
      : result;
  }
  const getExcerpt: Excerpter = (text, maxLength) => redactAndTruncate(redactSecrets(text), maxLength);
  const dialect = DIALECTS[agent];
  const isSteeringEvent = dialect.textOutputEvents.includes(event);
  const eventDefinition: EventDefinition = isSteeringEvent ? { ...EVENTS[event], context: "text" } : EVENTS[event];
  const rules = AGENT_DEFINITIONS[agent].outputRules;
  const decoded = decodeOutput(exit, event, rules);
  const stdout = decoded.stdout.replace(ASYNC_LINE, "").trim();
  const stdoutParts = extractJsonObjects(stdout);
  const exitBlocks =
    exit.kind === "exited" && exit.code === 2 && (isSteeringEvent || eventDefinition.outcomes.includes("block"));

  const refusalSource = stdout ? stdoutParts : extractJsonObjects(exit.stderr);
  const refusals = [
    ...refusalSource.objects.flatMap((object) => findRefusals(object, dialect)),
    ...findRefusalsInMalformedJson(refusalSource.strayText + refusalSource.duplicateKeyText),
  ];
  if (exitBlocks) refusals.push({ outcome: "block", reason: findFirstText(exit.stderr, stdoutParts.strayText) });
  if (decoded.exitRefusal && eventDefinition.outcomes.includes("block")) refusals.push(decoded.exitRefusal);
  // An agent that applies JSON despite a non-zero exit code also applies its implicit blocks: Stop context or a
  // redaction.
  const applied =
    decoded.appliedObject && getProcessFailure(exit)
      ? parseObjectOutput(decoded.appliedObject, event, dialect, getExcerpt)
      : EMPTY_HOOK_RESULT;
  if (applied.outcome === "block") refusals.push({ outcome: "block", reason: applied.reason });
  // On events where a block continues the turn, a stop cancels the block, so only a stop that the agent applies counts.
  const ignoresStop =
    eventDefinition.continues &&
    decoded.appliedObject?.continue !== false &&
    refusals.some(({ outcome }) => outcome === "block");
  const effective = ignoresStop ? refusals.filter(({ outcome }) => outcome !== "stop") : refusals;
  const refusal = selectStrictestRefusal(
    eventDefinition,
    isSteeringEvent ? effective.map(convertBlockToStop) : effective,
  );

  let result: HookResult;
  const failure = getProcessFailure(exit);
  if (failure) {
    const messages = stdoutParts.objects.flatMap(({ systemMessage }) => findFirstText(systemMessage) ?? []);
    result = exitBlocks
      ? { ...EMPTY_HOOK_RESULT, messages }
      : markFailed({ ...EMPTY_HOOK_RESULT, messages }, ...failure);
    result.passthrough = filterPassthrough(
      applied.passthrough,
      ({ despiteRefusal, cosmetic }) => despiteRefusal && !cosmetic,
    );
  } else if (!stdout) result = EMPTY_HOOK_RESULT;
  else if (stdoutParts.objects.length === 1 && !stdoutParts.strayText)
    result = parseObjectOutput(stdoutParts.objects[0], event, dialect, getExcerpt);
  else result = parseTextOutput(stdout, stdoutParts, eventDefinition, dialect, refusal !== undefined, getExcerpt);

  if (isStrict && !result.failure && !exitBlocks && (!refusal || refusal.outcome === "ask")) {
    const error = findValidationError(decoded.stdout, event, rules.validation, getExcerpt);
    if (error) result = markFailed(result, "invalid-output", `${dialect.title} rejects the hook's output: ${error}.`);
  }

  if (refusal) {
    const passthrough = filterPassthrough(result.passthrough, ({ despiteRefusal }) => despiteRefusal);
    return { ...result, ...refusal, rewrite: refusal.outcome === "ask" ? result.rewrite : null, passthrough };
  }
  const [unsupportedRefusal] = refusals;
  return unsupportedRefusal
    ? {
        ...result,
        warnings: [...result.warnings, `answered "${unsupportedRefusal.outcome}", which ${event} cannot do`],
      }
    : result;
}

function convertBlockToStop(refusal: Refusal): Refusal {
  return refusal.outcome === "block" ? { ...refusal, outcome: "stop" } : refusal;
}

function selectStrictestRefusal(eventDefinition: EventDefinition, refusals: readonly Refusal[]): Refusal | undefined {
  const supported = refusals.flatMap((refusal): Refusal[] => {
    if (eventDefinition.outcomes.includes(refusal.outcome)) return [refusal];
    return eventDefinition.gate ? [{ ...refusal, outcome: "block" }] : [];
  });
  const strictestOutcome = supported.reduce(
    (strictest, { outcome }) => getStrictestOutcome(strictest, outcome),
    getStrictestOutcome(),
  );
  const strictestRefusals = supported.filter(({ outcome }) => outcome === strictestOutcome);
  return strictestRefusals.find(({ reason }) => reason !== null) ?? strictestRefusals[0];
}

function getProcessFailure(exit: ProcessResult): [FailureCause, string] | undefined {
  switch (exit.kind) {
    case "exited":
      return exit.code === 0 ? undefined : ["exit", `Hook exited with code ${exit.code}.`];
    case "timeout":
      return ["timeout", `Hook killed after ${exit.afterMs / 1000} s. Increase "timeout" to allow more time.`];
    case "overflow":
      return ["overflow", `Hook killed: stdout and stderr exceeded limits.output_bytes (${exit.limitBytes} bytes).`];
    case "cancelled":
      return ["cancelled", "Hook cancelled."];
    default:
      return [exit.kind, exit.why];
  }
}

function parseTextOutput(
  text: string,
  { objects, strayText }: SplitOutput,
  eventDefinition: EventDefinition,
  dialect: Dialect,
  hasRefusal: boolean,
  getExcerpt: Excerpter,
): HookResult {
  const excerpt = JSON.stringify(getExcerpt(strayText || text, 80));
  const outputObjects = objects.filter((object) => OUTPUT_KEYS.some((key) => key in object));
  if (hasRefusal) return { ...EMPTY_HOOK_RESULT, warnings: [`printed more than one JSON object: ${excerpt}`] };
  if (
    text.startsWith("{") ||
    (eventDefinition.context !== "text" && outputObjects.some((object) => "hookSpecificOutput" in object))
  ) {
    return markFailed(
      EMPTY_HOOK_RESULT,
      "invalid-output",
      `Hook output is not one JSON object: ${excerpt}. Print other text to stderr.`,
    );
  }
  if (!dialect.textIsContext) return { ...EMPTY_HOOK_RESULT, messages: [text] };
  if (eventDefinition.context === "text") return { ...EMPTY_HOOK_RESULT, context: [text] };
  return outputObjects.length > 0
    ? { ...EMPTY_HOOK_RESULT, warnings: [`printed text around its JSON, which was ignored: ${excerpt}`] }
    : EMPTY_HOOK_RESULT;
}

function parseObjectOutput(object: unknown, event: EventName, dialect: Dialect, getExcerpt: Excerpter): HookResult {
  const eventDefinition = EVENTS[event];
  const output = removeNullFields(object, "hookSpecificOutput", "decision");
  const createInvalidResult = (detail: string): HookResult =>
    markFailed(EMPTY_HOOK_RESULT, "invalid-output", `Hook output is not valid: ${detail}.`);
  if (!isHookOutput(output)) return createInvalidResult(formatValidationErrors(isHookOutput, output));
  const specific = output.hookSpecificOutput ?? {};
  const { hookEventName = event, additionalContext } = specific;
  if (parseEventName(hookEventName) !== event) {
    return createInvalidResult(`"hookEventName" is ${JSON.stringify(getExcerpt(hookEventName, 40))}, not ${event}`);
  }

  const permission = parsePermission(output, eventDefinition, dialect);
  if (typeof permission === "string") return createInvalidResult(permission);
  const context = findFirstText(additionalContext);
  const blocks = context !== null && eventDefinition.continues && dialect.stopContextBlocks;
  const passthroughValues: Record<string, unknown> = {
    ...(eventDefinition.alreadyAsks ? permission.outcome === "allow" && specific.decision : specific),
    terminalSequence: output.terminalSequence,
  };
  const passthroughKeys = [...(eventDefinition.passthrough ?? []), "terminalSequence"].filter(
    (key) => passthroughValues[key] !== undefined,
  );
  const allowedKeys = listSpecificKeys(eventDefinition).filter(
    (key) => key === dialect.rewriteKey || !["updatedInput", "tool_input"].includes(key),
  );
  const unknownKeys = [
    ...listUnknownKeys(output, OUTPUT_KEYS),
    ...listUnknownKeys(specific, allowedKeys).map((key) => `hookSpecificOutput.${key}`),
  ];
  return {
    ...EMPTY_HOOK_RESULT,
    ...permission,
    ...(blocks && { outcome: "block", reason: context }),
    passthrough:
      passthroughKeys.length > 0
        ? Object.fromEntries(passthroughKeys.map((key) => [key, passthroughValues[key]]))
        : null,
    context: context !== null && (eventDefinition.context || blocks) ? [context] : [],
    messages: [findFirstText(output.systemMessage) ?? []].flat(),
    warnings:
      unknownKeys.length > 0
        ? [`printed keys that have no effect on ${event}: ${getExcerpt(unknownKeys.slice(0, 8).join(", "), 200)}`]
        : [],
  };
}

/** Returns the approval and the rewrite in `output`, or an error message if `dialect` rejects them. */
function parsePermission(
  output: HookOutput,
  eventDefinition: EventDefinition,
  dialect: Dialect,
): Partial<Pick<HookResult, "outcome" | "reason" | "rewrite">> | string {
  const specific = output.hookSpecificOutput ?? {};
  if (!eventDefinition.rewrite) return {};
  if (eventDefinition.alreadyAsks) {
    const { behavior, updatedInput, updatedPermissions, interrupt } = specific.decision ?? {};
    if (behavior !== "allow") return {};
    if (!dialect.permissionExtras && (updatedInput || updatedPermissions || interrupt))
      return `${dialect.title} does not accept "updatedInput", "updatedPermissions" or "interrupt" with "allow"`;
    return { outcome: "allow", rewrite: updatedInput ?? null };
  }
  const allows = ["allow", "approve"].includes(specific.permissionDecision ?? output.decision ?? "");
  const rewrite = specific[dialect.rewriteKey] ?? null;
  if (rewrite && dialect.rewriteNeedsAllow && specific.permissionDecision !== "allow") {
    return `${dialect.title} accepts "${dialect.rewriteKey}" only with "permissionDecision": "allow"`;
  }
  return allows && dialect.allowApproves
    ? { outcome: "allow", reason: findFirstText(specific.permissionDecisionReason, output.reason), rewrite }
    : { rewrite };
}

/** Returns the keys of `object` outside `allowedKeys`. An echoed payload (with `hook_event_name`) yields none. */
function listUnknownKeys(object: unknown, allowedKeys: readonly string[]): string[] {
  return isRecord(object) && !("hook_event_name" in object)
    ? Object.keys(object).filter((key) => !allowedKeys.includes(key))
    : [];
}
