import { type Agent, DIALECTS, getDialectEventName } from "../schemas/dialects.ts";
import { EVENTS, type EventName } from "../schemas/events.ts";
import { filterPassthrough } from "../schemas/passthrough.ts";
import { isRefusal, type Verdict } from "../schemas/verdict.ts";
import { escapeControlCharacters } from "../system/escape.ts";
import type { ClientCodec } from "./definition.ts";
import { AGENT_DEFINITIONS } from "./index.ts";
import { getRefusalReason } from "./refusal-reason.ts";

export type Decision = Omit<Verdict, "runs"> & Partial<Pick<Verdict, "runs">>;

export const PROCEED: Decision = { outcome: "proceed", reason: null, updatedInput: null, context: [], messages: [] };

/** Part of a response: top-level fields, `hookSpecificOutput` fields, and a warning about unsupported output. */
interface ResponsePart {
  top?: Record<string, unknown>;
  specific?: Record<string, unknown>;
  warning?: string;
}

interface ResponseTarget {
  agent: Agent;
  event: EventName;
}

/**
 * Encodes `decision` as the stdout that `agent` expects on `event`, with exit code 0. Omits every field that `agent`
 * does not support on `event`, because Codex discards a response that has an unknown field.
 */
export function encodeResponse(agent: Agent, event: EventName, decision: Decision): string {
  if (AGENT_DEFINITIONS[agent].capabilities.plainTextEvents.includes(event)) return encodeTextResponse(decision);
  const parts = [encodeOutcome, encodeStop, encodeContext, encodePassthrough].map((part) =>
    part({ agent, event }, decision),
  );
  const specific = Object.assign({}, ...parts.map((part) => part.specific));
  const messages = [...decision.messages, ...parts.flatMap((part) => part.warning ?? [])];
  const response = {
    ...Object.assign({}, ...parts.map((part) => part.top)),
    ...(Object.keys(specific).length > 0 && {
      hookSpecificOutput: { hookEventName: getDialectEventName(agent, event), ...specific },
    }),
    ...(messages.length > 0 && { systemMessage: escapeControlCharacters(messages.join("\n")) }),
  };
  const { updatedToolOutput, updatedMCPToolOutput } = decision.passthrough ?? {};
  const encodeForAgent = AGENT_DEFINITIONS[agent].codec?.encodeResponse;
  const json = JSON.stringify(encodeForAgent?.(response, event, updatedToolOutput ?? updatedMCPToolOutput) ?? response);
  return AGENT_DEFINITIONS[agent].capabilities.rejectsLoneSurrogates ? replaceLoneSurrogates(json) : json;
}

/** Returns the response that `client` expects, which extends the response for its agent. */
export function encodeClientResponse(client: ClientCodec, event: EventName, decision: Decision): string {
  return client.encodeResponse(event, decision, (effective) => encodeResponse(client.agent, event, effective));
}

/** `JSON.stringify` escapes a surrogate only if it is unpaired. Matching `\\` skips escaped backslashes. */
function replaceLoneSurrogates(json: string): string {
  return json.replace(/\\(?:\\|ud[89a-f]..)/g, (sequence) => (sequence.length > 2 ? "\ufffd" : sequence));
}

/**
 * Encodes a response for a `plainTextEvents` event. Exit code 2 blocks, as in the agent, although `EVENTS` treats it as
 * a failure.
 */
function encodeTextResponse(decision: Decision): string {
  const blockingRun = decision.runs?.find(({ cause, exitCode }) => cause === "exit" && exitCode === 2);
  if (!blockingRun && !isRefusal(decision.outcome))
    return escapeControlCharacters([...decision.context, ...decision.messages].join("\n\n"));
  const reason = getRefusalReason({ ...decision, reason: decision.reason ?? blockingRun?.stderr ?? null });
  return JSON.stringify({ decision: "block", reason });
}

/**
 * Encodes the response to an internal error. Blocks only if `event` is a gate, because a blocked Stop would loop
 * forever.
 */
export function encodeFailureResponse(agent: Agent, event: EventName | undefined, errorMessage: string): string {
  if (event && EVENTS[event].gate)
    return encodeResponse(agent, event, { ...PROCEED, outcome: "block", reason: errorMessage });
  return JSON.stringify({ systemMessage: escapeControlCharacters(errorMessage) });
}

/** Tests whether `agent` prompts the user for the outcome `ask` on `event`. */
export function canAsk(agent: Agent, event: EventName): boolean {
  return Boolean(EVENTS[event].alreadyAsks) || AGENT_DEFINITIONS[agent].capabilities.askEvents.includes(event);
}

export function acceptsContext(agent: Agent, event: EventName): boolean {
  return Boolean(EVENTS[event].context) && !AGENT_DEFINITIONS[agent].capabilities.noContextEvents.includes(event);
}

function encodeOutcome(target: ResponseTarget, decision: Decision): ResponsePart {
  const eventDefinition = EVENTS[target.event];
  if (eventDefinition.alreadyAsks) return encodePermissionDecision(target, decision);
  if (eventDefinition.outcomes.includes("ask")) return encodeToolDecision(target, decision);

  const { outcome, passthrough = {} } = decision;
  // If a block continues the turn, `stop` must not include one. Otherwise it must, or Claude Code ignores the stop.
  const shouldBlock = outcome === "stop" ? !eventDefinition.continues : isRefusal(outcome);
  const top =
    shouldBlock && eventDefinition.outcomes.includes("block")
      ? { decision: "block", reason: getRefusalReason(decision) }
      : undefined;
  const output = passthrough.updatedToolOutput ?? passthrough.updatedMCPToolOutput;
  if (output === undefined || AGENT_DEFINITIONS[target.agent].capabilities.replacesOutput) return { top };
  const replacement = typeof output === "string" ? output.trim() || "(no output)" : JSON.stringify(output);
  return { top: top ?? { decision: "block", reason: replacement } };
}

function encodeToolDecision({ agent, event }: ResponseTarget, decision: Decision): ResponsePart {
  const { outcome, updatedInput } = decision;
  const { rewriteKey, rewriteNeedsAllow, allowApproves } = DIALECTS[agent];
  const rewrite = updatedInput && { [rewriteKey]: updatedInput };
  const buildPermissionFields = (permissionDecision: string) => ({
    permissionDecision,
    permissionDecisionReason: getRefusalReason(decision),
  });

  if (outcome === "ask" && canAsk(agent, event)) return { specific: { ...buildPermissionFields("ask"), ...rewrite } };
  if (isRefusal(outcome)) {
    return AGENT_DEFINITIONS[agent].capabilities.usesPermissionDecision
      ? { specific: buildPermissionFields("deny") }
      : { top: { decision: "deny", reason: getRefusalReason(decision) } };
  }
  if (rewrite && AGENT_DEFINITIONS[agent].capabilities.noRewriteEvents.includes(event)) {
    const reason = `A hook rewrote this command to ${JSON.stringify(updatedInput)}, and ${DIALECTS[agent].title} cannot apply a rewrite here. Write the command that way.`;
    return encodeToolDecision({ agent, event }, { ...decision, outcome: "block", reason });
  }
  // With `rewriteNeedsAllow`, `allow` only marks a rewrite: it approves nothing, and is invalid without one.
  const allow = allowApproves ? outcome === "allow" : rewriteNeedsAllow && rewrite;
  return { specific: { ...(allow && { permissionDecision: "allow" }), ...rewrite } };
}

function encodePermissionDecision({ agent }: ResponseTarget, decision: Decision): ResponsePart {
  const { outcome, updatedInput, passthrough } = decision;
  const { permissionExtras, title } = DIALECTS[agent];
  if (outcome === "block" || outcome === "stop") {
    const interrupt = outcome === "stop" && permissionExtras && { interrupt: true };
    return { specific: { decision: { behavior: "deny", message: getRefusalReason(decision), ...interrupt } } };
  }
  if (outcome === "allow" && (permissionExtras || !updatedInput)) {
    const extras = permissionExtras && {
      ...(updatedInput && { updatedInput }),
      updatedPermissions: passthrough?.updatedPermissions,
    };
    return { specific: { decision: { behavior: "allow", ...extras } } };
  }
  // This event accepts `updatedInput` only with an approval, and no hook approved the input that the agent would use.
  if (updatedInput) {
    return {
      warning: `A hook rewrote this call, but ${title} cannot apply that here. You are asked about the original.`,
    };
  }
  return {};
}

function encodeStop({ agent, event }: ResponseTarget, decision: Decision): ResponsePart {
  if (decision.outcome !== "stop") return {};
  return AGENT_DEFINITIONS[agent].capabilities.noStopEvents.includes(event)
    ? { warning: `A hook asked ${DIALECTS[agent].title} to stop: ${getRefusalReason(decision)}` }
    : { top: { continue: false, stopReason: getRefusalReason(decision) } };
}

/** Encodes only the `passthrough` fields that `agent` defines. */
function encodePassthrough({ agent }: ResponseTarget, { passthrough }: Decision): ResponsePart {
  const { terminalSequence, updatedPermissions, ...specific } =
    filterPassthrough(passthrough, (field) => field.agent === agent) ?? {};
  return { top: { terminalSequence }, specific };
}

/** Returns the entries of `context` that the model does not already receive in the `reason` of a block. */
export function getUndeliveredContext({ context, reason, outcome }: Decision, event: EventName): string[] {
  return EVENTS[event].continues && outcome === "block" ? context.filter((text) => !reason?.includes(text)) : context;
}

function encodeContext({ agent, event }: ResponseTarget, decision: Decision): ResponsePart {
  const context = getUndeliveredContext(decision, event);
  if (context.length === 0) return {};
  const { title } = DIALECTS[agent];
  if (!acceptsContext(agent, event)) {
    return {
      warning: `${title} does not accept additionalContext on ${getDialectEventName(agent, event)}, so the model did not receive it.`,
    };
  }
  const additionalContext = context.join("\n\n");
  const limit = AGENT_DEFINITIONS[agent].capabilities.maxContextChars ?? Number.POSITIVE_INFINITY;
  return {
    specific: { additionalContext },
    ...(additionalContext.length > limit && {
      warning: `Hooks added ${additionalContext.length} characters of context. Past ${limit}, ${title} shows the model a preview and a file.`,
    }),
  };
}
