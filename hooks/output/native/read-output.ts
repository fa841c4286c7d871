import { AGENT_DEFINITIONS } from "../../../agents/index.ts";
import { EMPTY_HOOK_RESULT } from "../../../policies/hook-result.ts";
import { type Agent, DIALECTS } from "../../../schemas/dialects.ts";
import { EVENTS, type EventName } from "../../../schemas/events.ts";
import type { OnFailure } from "../../../schemas/verdict.ts";
import type { ProcessResult } from "../../sandbox/spec.ts";
import { decodeOutput } from "../decode.ts";
import { extractJsonObjects } from "../objects.ts";
import { findFirstText } from "../refusals.ts";
import { type Answer, supportsOutcome } from "./answer.ts";
import { readNativeObject } from "./read-object.ts";

/** Returns what `agent`, without hookcell, takes from a hook that ended with `exit` and declares `onFailure`. */
export function readNativeOutput(exit: ProcessResult, event: EventName, agent: Agent, onFailure?: OnFailure): Answer {
  const { outputRules, nativeRules } = AGENT_DEFINITIONS[agent];
  const createFailure = (cause: string | undefined): Answer => ({
    ...EMPTY_HOOK_RESULT,
    outcome: onFailure === "block" && nativeRules.onFailureEvents.includes(event) ? "block" : "proceed",
    cause,
  });
  if (exit.kind !== "exited") return createFailure(`The hook failed (${exit.kind}).`);

  const { appliedObject, exitRefusal } = decodeOutput(exit, event, outputRules);
  const isJson = nativeRules.jsonPattern?.test(exit.stdout) ?? appliedObject !== undefined;
  const parsed = isJson && appliedObject ? readNativeObject(appliedObject, event, agent) : undefined;
  const answer = typeof parsed === "object" ? parsed : undefined;

  const stderr = findFirstText(exit.stderr);
  const exitCodeBlocks = !nativeRules.noExitBlockEvents?.includes(event) && nativeRules.exitCodeBlocks;
  const isExitBlock = exit.code === 2 && (exitCodeBlocks === "always" || (exitCodeBlocks && stderr));
  if ((isExitBlock || exitRefusal) && supportsOutcome(agent, event, "block")) {
    const reason = [answer?.reason, exitRefusal?.reason ?? stderr].filter(Boolean).join("\n") || null;
    const cause = `With exit code ${exit.code}, it reads the reason from stderr.`;
    return { ...EMPTY_HOOK_RESULT, ...answer, outcome: "block", isDeferred: false, reason, cause };
  }
  if (answer && (exit.code === 0 || answer.outcome !== "proceed")) return answer;
  if (typeof parsed === "string") return createFailure(`It discards the whole output: ${parsed}.`);
  if (exit.code !== 0) {
    const failure = createFailure(describeExitFailure(exit, exit.code, event, agent));
    return answer ? { ...answer, outcome: failure.outcome, cause: failure.cause } : failure;
  }

  const cause = describeUnparsedOutput(exit);
  const text = exit.stdout.trim();
  if (isJson || (text && nativeRules.jsonOnlyEvents.includes(event))) return createFailure(cause);
  return { ...EMPTY_HOOK_RESULT, ...(text && readPlainText(text, event, agent)), cause };
}

function readPlainText(text: string, event: EventName, agent: Agent): Partial<Answer> {
  const { textIsContext, textOutputEvents } = DIALECTS[agent];
  if (!textIsContext) return { messages: [text] };
  return EVENTS[event].context === "text" || textOutputEvents.includes(event) ? { context: [text] } : {};
}

function describeExitFailure(
  { stdout, stderr }: ProcessResult,
  exitCode: number,
  event: EventName,
  agent: Agent,
): string {
  const { outputRules, nativeRules } = AGENT_DEFINITIONS[agent];
  if (exitCode === 2 && nativeRules.noExitBlockEvents?.includes(event)) return `Exit code 2 does not block ${event}.`;
  if (exitCode === 2 && !stderr.trim()) return "Exit code 2 blocks only with a reason on stderr.";
  if (stdout.trim() && !outputRules.parsesJsonOnFailure)
    return `It reads stdout only with exit code 0, got ${exitCode}.`;
  if (exitCode === 2 && stdout.trim()) return "JSON on stdout overrides exit code 2.";
  return `It treats exit code ${exitCode} as a failure, and proceeds.`;
}

function describeUnparsedOutput({ stdout, stderr }: ProcessResult): string | undefined {
  if (!stdout.trim())
    return extractJsonObjects(stderr).objects.length > 0 ? "It reads JSON from stdout, not from stderr." : undefined;
  if (stdout.startsWith("\ufeff")) return "stdout starts with a byte order mark, so it is not read as JSON.";
  return extractJsonObjects(stdout).objects.length > 0
    ? "stdout has other text before or after the JSON object, so it is not read as JSON. Print that text to stderr."
    : "stdout is not a valid JSON object.";
}
