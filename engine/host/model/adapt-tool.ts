import { isDeepStrictEqual } from "node:util";
import type { ToolDefinition } from "../../../extensions/api/index.ts";
import { isRecord } from "../../../system/errors.ts";
import { repairSchema, type Schema } from "./repair-schema.ts";

/** Anthropic or OpenAI rejects the whole request if the root of one tool's schema has one of these. */
const REJECTED_ROOT_KEYWORDS = ["$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const"];

/**
 * Returns a definition that providers accept: its schema is a plain object schema, whose property names match
 * `namePattern`. If that loses a constraint, the description quotes the original, against which calls are validated.
 */
export function adaptTool({ name, description, inputSchema }: ToolDefinition, namePattern?: RegExp): ToolDefinition {
  const original: Schema = { ...inputSchema };
  const { properties, required } = collectProperties(original, original, new Set());
  const isAccepted = (propertyName: string): boolean => namePattern?.test(propertyName) ?? true;
  const isExact = !REJECTED_ROOT_KEYWORDS.some((keyword) => keyword in original) && properties.keys().every(isAccepted);
  if (isExact) return { name, description, inputSchema: { properties: {}, ...repairSchema(original), type: "object" } };

  const { $defs, definitions } = original;
  const acceptedProperties = properties.entries().filter(([propertyName]) => isAccepted(propertyName));
  return {
    name,
    description: `${description}\n\nThe arguments must match this JSON Schema: ${JSON.stringify(original)}`,
    inputSchema: repairSchema({
      type: "object",
      properties: Object.fromEntries(
        acceptedProperties.map(([propertyName, anyOf]) => [propertyName, anyOf.length > 1 ? { anyOf } : anyOf[0]]),
      ),
      required: [...required].filter(isAccepted),
      $defs,
      definitions,
    }),
  };
}

interface Properties {
  /** The distinct schemas that each property has in any branch. */
  properties: Map<string, unknown[]>;
  /** The names that every valid input has. */
  required: Set<string>;
}

/** `visited` ends a cycle of references, and keeps the cost linear if many branches share one definition. */
function collectProperties(schema: unknown, root: Schema, visited: Set<unknown>): Properties {
  const result: Properties = { properties: new Map(), required: new Set() };
  if (!isRecord(schema) || visited.has(schema)) return result;
  visited.add(schema);
  const addSchema = (name: string, candidate: unknown): void => {
    const schemas = result.properties.getOrInsert(name, []);
    if (!schemas.some((other) => isDeepStrictEqual(other, candidate))) schemas.push(candidate);
  };
  for (const entry of Object.entries(isRecord(schema.properties) ? schema.properties : {})) addSchema(...entry);
  result.required = new Set(toArray(schema.required).map(String));

  const conjuncts = [resolveReference(schema.$ref, root), ...toArray(schema.allOf)].map((conjunct) => [conjunct]);
  for (const alternatives of [...conjuncts, toArray(schema.anyOf), toArray(schema.oneOf)]) {
    const branches = alternatives.map((alternative) => collectProperties(alternative, root, visited));
    for (const [name, schemas] of branches.flatMap(({ properties }) => [...properties])) {
      for (const candidate of schemas) addSchema(name, candidate);
    }
    for (const name of branches[0]?.required ?? []) {
      if (branches.every(({ required }) => required.has(name))) result.required.add(name);
    }
  }
  return result;
}

function resolveReference(reference: unknown, root: Schema): unknown {
  if (typeof reference !== "string" || !reference.startsWith("#/")) return undefined;
  return reference
    .split("/")
    .slice(1)
    .map((segment) => segment.replaceAll("~1", "/").replaceAll("~0", "~"))
    .reduce<unknown>((value, key) => (isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined), root);
}

function toArray(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
