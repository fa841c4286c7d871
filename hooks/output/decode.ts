import type { OutputRules } from "../../agents/output-rules.ts";
import type { EventName } from "../../schemas/events.ts";
import { OUTPUT_KEYS } from "../../schemas/output-keys.ts";
import { isRecord } from "../../system/errors.ts";
import type { ProcessResult } from "../sandbox/spec.ts";
import { tryParseJson } from "./objects.ts";
import { findFirstText, type Refusal } from "./refusals.ts";

export interface DecodedOutput {
  /** The text to read as stdout: the JSON object that the agent would parse, or else the trimmed stdout. */
  stdout: string;
  /** The JSON object that the agent would apply, given the exit code. */
  appliedObject?: Record<string, unknown> | undefined;
  /** The block that the agent derives from a non-zero exit code, excluding the common rule for exit code 2. */
  exitRefusal?: Refusal | undefined;
}

/** Decodes the streams and the exit code of a hook by the `rules` of its agent. */
export function decodeOutput(exit: ProcessResult, event: EventName, rules: OutputRules): DecodedOutput {
  const stdout = (rules.decodeText?.(exit.stdout, event) ?? exit.stdout).trim();
  const text = stdout || (rules.parsesStderr ? exit.stderr.trim() : "");
  const outerValue = text ? tryParseJson(text) : undefined;
  const isEncodedTwice = rules.parsesJsonTwice && typeof outerValue === "string";
  const value = isEncodedTwice ? tryParseJson(outerValue) : outerValue;
  // A structured log record on stderr has no output key.
  const isOutput = isRecord(value) && (stdout !== "" || OUTPUT_KEYS.some((key) => Object.hasOwn(value, key)));

  const failureCode = exit.kind === "exited" ? exit.code : 0;
  const isTextBlock = text !== "" && value === undefined && failureCode >= (rules.minimumTextBlockCode ?? Infinity);
  const isBlock = isTextBlock || (failureCode !== 0 && rules.failureBlockEvents.includes(event));
  return {
    stdout: isOutput ? (isEncodedTwice ? outerValue.trim() : text) : stdout,
    appliedObject: isOutput && (failureCode === 0 || rules.parsesJsonOnFailure) ? value : undefined,
    exitRefusal: isBlock ? { outcome: "block", reason: findFirstText(text, exit.stderr) } : undefined,
  };
}
