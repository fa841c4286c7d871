import type { EventValidation, OutputValidation } from "../../agents/output-rules.ts";
import type { EventName } from "../../schemas/events.ts";
import { isRecord } from "../../system/errors.ts";
import { getNestedValue } from "../../system/json.ts";
import { tryParseJson } from "./objects.ts";

/** Returns up to `maxLength` characters of a hook's output, without secrets. */
export type Excerpter = (text: string, maxLength: number) => string;

/**
 * Returns the error with which the agent's `validation` rejects `stdout` on `event`, or `undefined` if `stdout` is
 * accepted.
 */
export function findValidationError(
  stdout: string,
  event: EventName,
  validation: OutputValidation | undefined,
  getExcerpt: Excerpter,
): string | undefined {
  const rules = validation?.events[event];
  if (!rules || !validation.jsonPrefix.test(stdout)) return undefined;
  const output = tryParseJson(stdout);
  if (!isRecord(output)) return `expected one JSON object, got ${JSON.stringify(getExcerpt(stdout, 80))}`;
  return findObjectError(output, event, rules, validation.nonNullPaths, getExcerpt);
}

/** Returns the first violation of `rules` or `nonNullPaths` in the parsed `output`. */
export function findObjectError(
  output: Record<string, unknown>,
  event: EventName,
  rules: EventValidation,
  nonNullPaths: readonly string[],
  getExcerpt: Excerpter,
): string | undefined {
  const specificKeys = isRecord(output.hookSpecificOutput) ? Object.keys(output.hookSpecificOutput) : [];
  const paths = [...Object.keys(output), ...specificKeys.map((key) => `hookSpecificOutput.${key}`)];
  const getValue = (path: string): unknown => getNestedValue(output, path.split("."));
  const isSet = (path: string): boolean => (getValue(path) ?? null) !== null;

  const unknownPath = paths.find((path) => rules.allowedPaths?.includes(path) === false);
  if (unknownPath !== undefined) return `${JSON.stringify(getExcerpt(unknownPath, 80))} is not a key of ${event}`;
  const nullPath = nonNullPaths.find((path) => getValue(path) === null);
  if (nullPath) return `"${nullPath}" must not be null`;
  const conflict = rules.conflicts?.find(
    ({ path, value, unlessPaths = [] }) =>
      isSet(path) && (value === undefined || getValue(path) === value) && !unlessPaths.some(isSet),
  );
  if (!conflict) return undefined;
  return conflict.unlessPaths
    ? `"${conflict.path}"${conflict.value === undefined ? "" : `: ${JSON.stringify(conflict.value)}`} requires "${conflict.unlessPaths.join('" or "')}"`
    : `"${conflict.path}" must not be ${getExcerpt(JSON.stringify(getValue(conflict.path)), 80)} on ${event}`;
}
