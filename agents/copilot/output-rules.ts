import type { EventName } from "../../schemas/events.ts";
import { isRecord } from "../../system/errors.ts";
import { parseExactJson } from "../../system/json.ts";
import type { OutputRules } from "../output-rules.ts";
import { toRecord } from "../plugins.ts";

export const outputRules: OutputRules = {
  parsesStderr: false,
  parsesJsonTwice: false,
  parsesJsonOnFailure: false,
  failureBlockEvents: ["PreToolUse", "PermissionRequest"],
  decodeText,
};

const PROGRESS_LINE = /^\s*\{\s*"type"\s*:\s*"progress"[^{}\n]*\}\s*$/gm;

/** Removes progress lines from `stdout`, and moves Copilot CLI's top-level fields into `hookSpecificOutput`. */
function decodeText(stdout: string, event: EventName): string {
  const text = stdout.replace(PROGRESS_LINE, "").trim();
  const output = tryParseJson(text);
  if (!isRecord(output)) return text;
  // Serializing would drop a duplicate key, and moving would overwrite a second decision. Either can hold a refusal.
  const keys = listKeys(text);
  const decisionCount = keys.filter((key) => DECISION_KEYS.includes(key)).length;
  if (decisionCount > 1 || keys.length !== listKeys(JSON.stringify(output)).length) return text;
  const { permissionDecision, permissionDecisionReason, additionalContext, modifiedArgs, modifiedResult } = output;
  const { behavior, message, interrupt } = output;
  const moved = Object.entries({
    permissionDecision,
    permissionDecisionReason,
    additionalContext,
    updatedInput: modifiedArgs,
    updatedToolOutput: toRecord(modifiedResult).textResultForLlm,
    decision: behavior && { behavior, message, interrupt },
  }).filter(([, value]) => value != null);
  if (moved.length === 0) return text;
  const fields = Object.entries(output).filter(([key]) => !OWN_KEYS.includes(key));
  const specific = { hookEventName: event, ...toRecord(output.hookSpecificOutput), ...Object.fromEntries(moved) };
  return JSON.stringify({ ...Object.fromEntries(fields), hookSpecificOutput: specific });
}

const OWN_KEYS = [
  ...["permissionDecision", "permissionDecisionReason", "additionalContext", "modifiedArgs", "modifiedResult"],
  ...["behavior", "message", "interrupt"],
];

const DECISION_KEYS = ["permissionDecision", "decision", "behavior"];

/** Returns every key at any depth of the valid `json`, with duplicates. */
function listKeys(json: string): string[] {
  const strings = json.matchAll(/("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?/g);
  return [...strings].flatMap(([, literal = "", colon]) => (colon ? JSON.parse(literal) : []));
}

/** Returns `undefined` if `text` is invalid, or is nested too deeply to be serialized again. */
function tryParseJson(text: string): unknown {
  try {
    const value = parseExactJson(text);
    return JSON.stringify(value) && value;
  } catch {
    return undefined;
  }
}
