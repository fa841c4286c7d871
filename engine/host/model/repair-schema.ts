import { isRecord } from "../../../system/errors.ts";

export type Schema = Record<string, unknown>;

/** Returns the value to send for a keyword, or `undefined` to omit the keyword. */
type Repair = (value: unknown) => unknown;

const TYPES: readonly unknown[] = ["object", "array", "string", "number", "integer", "boolean", "null"];

const keepIf =
  (isValid: (value: unknown) => boolean): Repair =>
  (value) =>
    isValid(value) ? value : undefined;
const repairSubschema: Repair = (value) => (typeof value === "boolean" ? value : repairSchema(value));

const KEYWORD_REPAIRS: ReadonlyMap<string, Repair> = new Map(
  Object.entries<Repair>({
    "additionalProperties items contains not if then else unevaluatedItems unevaluatedProperties": repairSubschema,
    "allOf anyOf oneOf prefixItems": (value) =>
      Array.isArray(value) && value.length > 0 ? value.map(repairSubschema) : undefined,
    "properties patternProperties dependentSchemas $defs definitions": (value) =>
      isRecord(value)
        ? Object.fromEntries(Object.entries(value).map(([name, schema]) => [name, repairSubschema(schema)]))
        : undefined,
    // OpenAI's package throws on a schema for names that are not strings.
    propertyNames: (value) =>
      isRecord(value) && (value.type ?? "string") === "string" ? repairSchema(value) : undefined,
    type: keepIf((value) => {
      const types = [value].flat();
      return types.length > 0 && types.every((type, index) => TYPES.includes(type) && types.indexOf(type) === index);
    }),
    required: (value) =>
      Array.isArray(value) ? [...new Set(value.filter((name) => typeof name === "string"))] : undefined,
    "enum examples": keepIf(Array.isArray),
    "title description format pattern $comment": keepIf((value) => typeof value === "string"),
    // The target of a reference into the root's branches is removed with them.
    $ref: keepIf((value) => typeof value === "string" && !/^#\/(all|any|one)Of\//.test(value)),
    "uniqueItems deprecated readOnly writeOnly": keepIf((value) => typeof value === "boolean"),
    "minimum maximum exclusiveMinimum exclusiveMaximum": keepIf(Number.isFinite),
    multipleOf: keepIf((value) => typeof value === "number" && value > 0),
    "minLength maxLength minItems maxItems minProperties maxProperties minContains maxContains": keepIf(
      (value) => Number.isInteger(value) && Number(value) >= 0,
    ),
    "$schema $id additionalItems": () => undefined,
  }).flatMap(([keywords, repair]) => keywords.split(" ").map((keyword) => [keyword, repair] as const)),
);

/** Converts a schema of any draft to a valid one of draft 2020-12. A keyword with an invalid value is omitted. */
export function repairSchema(schema: unknown): Schema {
  if (!isRecord(schema)) return {};
  const upgraded = { ...schema };
  if (Array.isArray(schema.items))
    Object.assign(upgraded, { prefixItems: schema.items, items: schema.additionalItems });
  if (schema.exclusiveMinimum === true) upgraded.exclusiveMinimum = schema.minimum;
  if (schema.exclusiveMaximum === true) upgraded.exclusiveMaximum = schema.maximum;
  // OpenAI rejects an array schema without `items`.
  if ([schema.type].flat().includes("array")) upgraded.items ??= {};
  return Object.fromEntries(
    Object.entries(upgraded).flatMap(([keyword, value]) => {
      const repair = KEYWORD_REPAIRS.get(keyword);
      const repaired = repair && value !== undefined ? repair(value) : value;
      return repaired === undefined ? [] : [[keyword, repaired]];
    }),
  );
}
