import { validateGrant } from "../../policies/grants.ts";
import { type Handler, isHandler } from "../../schemas/generated/config.js";
import { listConfigViolations, type Violation } from "../../schemas/validate.ts";
import { isRecord } from "../../system/errors.ts";

export interface ParsedHandler {
  /** `undefined` if a field that selects the program or its calls is invalid. */
  handler: Handler | undefined;
  /** The invalid values: omitted from `handler` if it is set, otherwise the reason that it is `undefined`. */
  violations: Violation[];
}

/** Without one of these fields, the handler would run another program, or run on calls that it excludes. */
const ESSENTIAL_FIELDS = [undefined, "type", "command", "args", "if"];

const BLOCK_SYNONYMS = ["deny", "reject", "refuse", "fail", "closed", "fail-closed"];

const toList = (value: unknown): unknown[] => [value].flat();
const stringifyScalar = (value: unknown): unknown =>
  ["number", "boolean"].includes(typeof value) ? String(value) : value;

/** Converts values that have the wrong type and an unambiguous meaning. */
const COERCIONS = new Map<string, (value: unknown) => unknown>([
  ["timeout", (value) => (typeof value === "string" && Number(value) > 0 ? Number(value) : value)],
  ["onFailure", (value) => (typeof value === "string" && BLOCK_SYNONYMS.includes(value) ? "block" : value)],
  ["grants", toList],
  ["pin", toList],
  ["args", (value) => (Array.isArray(value) ? value.map(stringifyScalar) : value)],
  [
    "env",
    (value) =>
      isRecord(value)
        ? Object.fromEntries(
            Object.entries(value).flatMap(([key, entry]) => (entry === null ? [] : [[key, stringifyScalar(entry)]])),
          )
        : value,
  ],
]);

/** Parses the fields of a command handler. An invalid optional value is omitted, so that the hook still runs. */
export function parseHandler(declared: Record<string, unknown>): ParsedHandler {
  const entries = Object.entries(declared).map(([key, value]) => [key, COERCIONS.get(key)?.(value) ?? value] as const);
  const coerced = Object.fromEntries(entries);
  const invalid = isHandler(coerced) ? [] : listConfigViolations(isHandler, coerced);
  const fatal = invalid.filter(({ path }) => ESSENTIAL_FIELDS.includes(path[0]));
  const handler: unknown = Object.fromEntries(entries.filter(([key]) => !invalid.some(({ path }) => path[0] === key)));
  if (fatal.length > 0 || !isHandler(handler)) return { handler: undefined, violations: fatal };
  if (!handler.command.trim())
    return { handler: undefined, violations: [{ path: ["command"], message: '"command" is empty' }] };

  const grantViolations = (handler.grants ?? []).flatMap((grant, index) => {
    const message = validateGrant(grant)?.replace(/\.$/, "");
    return message ? { path: ["grants", String(index)], message } : [];
  });
  const grants = handler.grants?.filter((grant) => !validateGrant(grant)) ?? [];
  return { handler: { ...handler, grants }, violations: [...invalid, ...grantViolations] };
}
