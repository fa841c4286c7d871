import type { ValidateFunction } from "ajv";
import type { ToolDefinition } from "../../../extensions/api/index.ts";
import { formatValidationErrors } from "../../../schemas/validate.ts";
import { isRecord } from "../../../system/errors.ts";
import { parseExactJson } from "../../../system/json.ts";
import { roundRawNumbers } from "../../../system/numbers.ts";

/** Parses `text` as JSON, or returns it unchanged if it is invalid. Some servers send `""` for no arguments. */
export function parseInput(text: string, exactNumbers = false): unknown {
  try {
    const input: unknown = JSON.parse(text.trim() || "{}");
    return exactNumbers && isRecord(input) ? parseExactJson(text.trim() || "{}") : input;
  } catch {
    return text;
  }
}

/** Returns a mutable deep copy. `structuredClone` throws on raw JSON numbers. */
export function cloneInput(input: Record<string, unknown>, exactNumbers = false): Record<string, unknown> {
  return exactNumbers ? (parseExactJson(JSON.stringify(input)) as typeof input) : structuredClone(input);
}

/** Returns `input` if it matches `tool.inputSchema`, otherwise an error message for the model. */
export async function validateToolInput(
  tool: ToolDefinition,
  input: unknown,
): Promise<Record<string, unknown> | string> {
  const rounded = roundRawNumbers(input);
  if (!isRecord(input) || !isRecord(rounded))
    return `The arguments of ${tool.name} must be a JSON object, not: ${String(rounded).slice(0, 200)}`;
  const validate = await getValidator(tool.inputSchema);
  return !validate || validate(rounded)
    ? input
    : `The arguments of ${tool.name} are not valid: ${formatValidationErrors(validate, rounded)}.`;
}

/** Keyed by the schema's JSON text, since a contributor may create new schema objects for each step. */
const validators = new Map<string, ValidateFunction | undefined>();

async function getValidator(schema: object): Promise<ValidateFunction | undefined> {
  const text = JSON.stringify(schema);
  if (!validators.has(text)) validators.set(text, await compileSchema(schema));
  return validators.get(text);
}

const AJV_OPTIONS = {
  strict: false,
  allErrors: true,
  ownProperties: true,
  meta: false,
  validateSchema: false,
  logger: false,
} as const;

/** The dialects, by a part of their `$schema`. MCP's default is first. */
const DIALECTS = [
  { uriPart: "/2020-12/", load: async () => (await import("ajv/dist/2020.js")).Ajv2020 },
  { uriPart: "/2019-09/", load: async () => (await import("ajv/dist/2019.js")).Ajv2019 },
  { uriPart: "/draft-0", load: async () => (await import("ajv")).Ajv },
];

/**
 * If `schema` names no known dialect, uses the first in which it compiles. Returns `undefined` if it does not compile.
 * The tool itself then validates its input.
 */
async function compileSchema(schema: { $schema?: string }): Promise<ValidateFunction | undefined> {
  const namedDialect = DIALECTS.find(({ uriPart }) => String(schema.$schema).includes(uriPart));
  for (const { load } of namedDialect ? [namedDialect] : DIALECTS) {
    const Ajv = await load();
    try {
      return new Ajv(AJV_OPTIONS).compile({ ...schema, $async: false });
    } catch {}
  }
  return undefined;
}
