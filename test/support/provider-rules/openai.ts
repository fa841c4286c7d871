import { checkTools, walkValues } from "./tools.ts";

const OUTPUT_LIMITS = [
  [/gpt-4o/, 16_384],
  [/gpt-4\.1/, 32_768],
  [/./, 128_000],
];

export const encryptReasoning = ({ headers }) => `encrypted:${btoa(headers.authorization ?? "").slice(-12)}`;

/** Yields the errors with which the Responses API rejects `request`. */
export function* checkResponses(request) {
  const { input, tools = [], store, prompt_cache_key = "", max_output_tokens, text, model } = request.body;
  if (prompt_cache_key.length > 64) yield "Invalid 'prompt_cache_key': string too long.";
  if (max_output_tokens < 16) yield "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16.";
  yield* checkOutputLimit(model, max_output_tokens);
  yield* checkFunctions(tools.filter(({ type }) => type === "function"));
  if (text?.format?.strict) yield* checkStrictSchema(text.format.schema);

  const unansweredIds = new Set();
  for (const [index, item] of input.entries()) {
    const { type, id, call_id } = item;
    if (store === false && (type === "item_reference" || (type === "reasoning" && !item.encrypted_content)))
      yield `Item with id '${id}' not found. Items are not persisted when \`store\` is set to false.`;
    if (type === "reasoning") {
      const next = input.slice(index).find((later) => later.type !== "reasoning");
      if (item.encrypted_content !== encryptReasoning(request))
        yield `The encrypted content for item ${id} could not be verified. (invalid_encrypted_content)`;
      if (!next || next.role === "user" || next.type === "function_call_output")
        yield `Item '${id}' of type 'reasoning' was provided without its required following item.`;
    }
    if (type === "function_call") {
      if (!/^.{1,64}$/.test(call_id)) yield `Invalid 'input[${index}].call_id': expected 1 to 64 characters.`;
      if (!/^[\w-]+$/.test(item.name)) yield `Invalid 'input[${index}].name': string does not match pattern.`;
      unansweredIds.add(call_id);
    }
    if (type === "function_call_output" && !unansweredIds.delete(call_id))
      yield `No tool call found for function call output with call_id ${call_id}.`;
  }
  for (const id of unansweredIds) yield `No tool output found for function call ${id}.`;
}

/** Yields the errors with which OpenAI's Chat Completions API rejects `request`. */
export function* checkCompletions({ body }) {
  const { messages, tools, response_format, model } = body;
  if (tools?.length === 0 || tools?.length > 128) yield "Invalid 'tools': expected an array of 1 to 128 tools.";
  yield* checkOutputLimit(model, body.max_completion_tokens ?? body.max_tokens);
  yield* checkFunctions((tools ?? []).map((tool) => tool.function));
  if (response_format?.json_schema?.strict) yield* checkStrictSchema(response_format.json_schema.schema);

  let unansweredIds = new Set();
  for (const { role, content, tool_calls, tool_call_id } of [...messages, {}]) {
    if (role !== "user" && Array.isArray(content) && content.some(({ type }) => type === "image_url"))
      yield "Image URLs are only allowed for messages with role 'user'.";
    if (role === "tool") {
      if (!unansweredIds.delete(tool_call_id))
        yield "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'.";
      continue;
    }
    if (unansweredIds.size > 0)
      yield "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'.";
    if (role === "assistant" && !content && !tool_calls?.length)
      yield "An assistant message needs 'content' or 'tool_calls'.";
    if (tool_calls?.some((call) => !/^[\w-]+$/.test(call.function.name)))
      yield "Invalid 'function.name' in 'tool_calls'.";
    unansweredIds = new Set(tool_calls?.map(({ id }) => id));
  }
}

function* checkOutputLimit(model, requestedLimit) {
  const [, limit] = OUTPUT_LIMITS.find(([pattern]) => pattern.test(model));
  if (requestedLimit > limit)
    yield `max_tokens is too large: ${requestedLimit}. This model supports at most ${limit} completion tokens.`;
}

function* checkFunctions(functions) {
  yield* checkTools(
    functions.map(({ name, parameters }) => ({ name, schema: parameters })),
    ["oneOf", "anyOf", "allOf", "enum", "not"],
  );
  for (const { name, parameters, strict } of functions) {
    if (!parameters.properties) yield `Invalid schema for function '${name}': object schema missing properties.`;
    if (walkValues(parameters).some((schema) => schema?.type === "array" && !("items" in schema)))
      yield `Invalid schema for function '${name}': array schema missing items.`;
    if (strict) yield* checkStrictSchema(parameters);
  }
}

function* checkStrictSchema(root) {
  for (const schema of walkValues(root).filter((value) => value?.type === "object")) {
    if (schema.additionalProperties !== false)
      yield "'additionalProperties' is required to be supplied and to be false.";
    if (Object.keys(schema.properties ?? {}).some((name) => !schema.required?.includes(name)))
      yield "'required' is required to be supplied and to be an array including every key in properties.";
  }
}
