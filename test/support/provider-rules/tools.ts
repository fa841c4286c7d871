import { Ajv2020 } from "ajv/dist/2020.js";

let ajv;

/** Yields the errors that the services give for tool names and for the root of each schema. */
export function* checkTools(tools, rejectedRootKeywords) {
  if (new Set(tools.map(({ name }) => name)).size < tools.length) yield "tools: Tool names must be unique.";
  for (const { name, schema } of tools) {
    if (!/^[\w-]{1,64}$/.test(name)) yield `tools: the name "${name}" does not match ^[a-zA-Z0-9_-]{1,64}$`;
    if (schema?.type !== "object") yield `Invalid schema for function '${name}': schema must have type 'object'`;
    for (const keyword of rejectedRootKeywords) {
      if (keyword in schema) yield `${name}: input_schema does not support ${keyword} at the top level`;
    }
    ajv ??= new Ajv2020({ logger: false });
    if (!ajv.validate("https://json-schema.org/draft/2020-12/schema", schema))
      yield `${name}: JSON schema is invalid. It must match JSON Schema draft 2020-12: ${ajv.errorsText()}`;
  }
}

/** Yields `value` and each value nested in it. */
export function* walkValues(value) {
  yield value;
  if (typeof value === "object" && value) for (const child of Object.values(value)) yield* walkValues(child);
}
