import type { ErrorObject } from "ajv";
import type { ErrorCode } from "../system/error-codes.ts";
import { HookcellError } from "../system/errors.ts";

/** An ajv validator, compiled at build time from `definitions/`. */
export interface Validator<T> {
  (value: unknown): value is T;
  errors?: ErrorObject[] | null;
}

export interface Violation {
  path: string[];
  message: string;
}

type ValidationResult = Pick<Validator<unknown>, "errors">;

const MAX_QUOTED_LENGTH = 80;
const RANGE_KEYWORDS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"];

/** Returns `value` with its type, or throws an error that names the invalid fields of `subject`. */
export function parseWithSchema<T>(
  validator: Validator<T>,
  value: unknown,
  { code, subject, hint }: { code: ErrorCode; subject: string; hint: string },
): T {
  if (validator(value)) return value;
  throw new HookcellError(code, `${subject} is not valid: ${formatValidationErrors(validator, value)}.`, hint);
}

/** Describes up to five fields of `value`, which `validator` has just rejected. Quotes no string value. */
export function formatValidationErrors(validator: ValidationResult, value: unknown): string {
  return listViolations(validator, value, { quoteEnums: false })
    .slice(0, 5)
    .map(({ message }) => message)
    .join("; ");
}

/** Describes each invalid field of `config`, which `validator` has just rejected. Quotes a misspelled enum value. */
export function listConfigViolations(validator: ValidationResult, config: unknown): Violation[] {
  return listViolations(validator, config, { quoteEnums: true });
}

function listViolations(
  validator: ValidationResult,
  root: unknown,
  { quoteEnums }: { quoteEnums: boolean },
): Violation[] {
  const byField = new Map<string, Violation>();
  for (const error of validator.errors ?? []) {
    const path = error.instancePath.split("/").slice(1);
    const field = path.join(".");
    if (byField.has(field)) continue;
    const description = describeError(error, path.reduce(getPointerChild, root), quoteEnums);
    byField.set(field, { path, message: field ? `${quoteTruncated(field)} ${description}` : description });
  }
  return [...byField.values()];
}

function getPointerChild(parent: unknown, segment: string): unknown {
  const key = segment.replaceAll("~1", "/").replaceAll("~0", "~");
  return Object.getOwnPropertyDescriptor(parent ?? {}, key)?.value;
}

function describeError({ keyword, params, message }: ErrorObject, value: unknown, quoteEnums: boolean): string {
  if (keyword === "required") return `lacks "${params.missingProperty}"`;
  if (keyword === "additionalProperties") return `has the unknown key ${quoteTruncated(params.additionalProperty)}`;
  const expected =
    keyword === "enum" ? `must be one of ${params.allowedValues.join(", ")}` : (message ?? "is not valid");
  const isQuotable = quoteEnums && keyword === "enum" && typeof value === "string";
  return `${expected} (received ${isQuotable ? quoteTruncated(value) : describeValue(value, keyword)})`;
}

/** A string can be a secret, and so can a number where a string is expected, such as a PIN in `env`. */
function describeValue(value: unknown, keyword: string): string {
  if (value == null || typeof value === "boolean" || RANGE_KEYWORDS.includes(keyword)) return String(value);
  if (value === "") return "an empty string";
  if (Array.isArray(value)) return `an array of length ${value.length}`;
  if (typeof value === "number" && !Number.isInteger(value)) return "a non-integer number";
  return typeof value === "object" ? "an object" : `a ${typeof value}`;
}

function quoteTruncated(text: string): string {
  return JSON.stringify(text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH)}…` : text);
}
