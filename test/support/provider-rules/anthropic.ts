import { hash } from "node:crypto";
import { checkTools, walkValues } from "./tools.ts";

/** The server treats any other name as a gateway's alias for a current model. */
const OLDER_MODELS = [
  [/claude-3-5/, 8192],
  [/claude-opus-4-[01]/, 32_000],
  [/claude-\w+-4-5|claude-sonnet-4-0/, 64_000],
];

const isThinking = ({ type }) => type === "thinking" || type === "redacted_thinking";
const toBlocks = ({ content }) => (typeof content === "string" ? [{ type: "text", text: content }] : content);
const computeDigest = (value) =>
  hash(
    "sha1",
    JSON.stringify(value, (key, child) => (key === "cache_control" ? undefined : child)),
  ).slice(0, 12);

/**
 * Binds a thinking block to the API key, to its text and the blocks before it in its reply, and to the prefix: the
 * system prompt, the tools and the first `messageCount` messages.
 */
export function signThinking({ headers, body }, thinking, precedingBlocks, messageCount = body.messages.length) {
  const messages = body.messages
    .slice(0, messageCount)
    .map((message) => toBlocks(message).filter((block) => !isThinking(block)));
  const position = precedingBlocks.map(({ type }) => type).filter((type) => type !== "text");
  const values = [headers["x-api-key"] ?? "", [thinking, position], [body.system, body.tools, messages]];
  return ["signed", ...values.map(computeDigest)].join(":");
}

/** Yields the errors with which the Messages API rejects `request`. */
export function* checkMessages(request) {
  const { headers, body } = request;
  const { messages, max_tokens, thinking, model } = body;
  const olderModelLimit = OLDER_MODELS.find(([pattern]) => pattern.test(model))?.[1];
  const outputLimit = olderModelLimit ?? 128_000;
  if (!headers["anthropic-version"]) yield "anthropic-version: header is required";
  if (!Number.isInteger(max_tokens) || max_tokens < 1) yield "max_tokens: Field required";
  if (max_tokens > outputLimit)
    yield `max_tokens: ${max_tokens} > ${outputLimit}, which is the maximum allowed number of output tokens for ${model}`;
  if (thinking?.type === "adaptive" && olderModelLimit) yield "adaptive thinking is not supported on this model";
  if (thinking?.block_binding && !headers["anthropic-beta"]?.includes("thinking-binding-controls-2026-08-01"))
    yield "thinking.block_binding: Extra inputs are not permitted";
  if (messages.at(-1)?.role !== "user") yield "The conversation must end with a user message.";
  if (
    walkValues(body)
      .filter((value) => value?.cache_control)
      .toArray().length > 4
  )
    yield "A maximum of 4 blocks with cache_control may be provided.";

  const tools = (body.tools ?? []).filter(({ type = "custom" }) => type === "custom");
  yield* checkTools(
    tools.map(({ name, input_schema }) => ({ name, schema: input_schema })),
    ["oneOf", "allOf", "anyOf"],
  );
  for (const key of tools.flatMap(({ input_schema }) => Object.keys(input_schema.properties ?? {}))) {
    if (!/^[\w.-]{1,64}$/.test(key)) yield `Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$': ${key}`;
  }
  yield* checkContent(messages);
  yield* checkToolPairing(messages);
  yield* checkThinking(request, !olderModelLimit && thinking?.block_binding?.prefix_mismatch_behavior !== "drop_block");
}

function* checkContent(messages) {
  for (const [index, blocks] of messages.map(toBlocks).entries()) {
    if (blocks.length === 0) yield `messages.${index}: all messages must have non-empty content`;
    if (isThinking(blocks.at(-1)))
      yield `messages.${index}: The final block in an assistant message cannot be \`thinking\`.`;
    for (const block of blocks.flatMap((outer) => [outer, ...(Array.isArray(outer.content) ? outer.content : [])])) {
      if (block.type === "text" && !block.text.trim())
        yield `messages.${index}: text content blocks must contain non-whitespace text`;
      if (block.is_error && !block.content?.length)
        yield `messages.${index}: content cannot be empty if \`is_error\` is true`;
      if (block.type !== "image" || block.source.type !== "base64") continue;
      if (!/^image\/(jpeg|png|gif|webp)$/.test(block.source.media_type))
        yield `messages.${index}: unsupported media_type`;
      if (block.source.data.length > 5 * 2 ** 20) yield `messages.${index}: image exceeds 5 MB maximum`;
    }
  }
}

function* checkToolPairing(messages) {
  const usedIds = new Set();
  let expectedIds = [];
  for (const [index, blocks] of messages.map(toBlocks).entries()) {
    const results = blocks.filter(({ type }) => type === "tool_result");
    const leadingIds = blocks.slice(0, results.length).map(({ tool_use_id }) => tool_use_id);
    if (String(leadingIds.toSorted()) !== String(expectedIds.toSorted()) || results.length !== expectedIds.length)
      yield `messages.${index}: each \`tool_use\` must have one \`tool_result\` block at the start of the next message`;
    const calls = blocks.filter(({ type }) => type === "tool_use");
    for (const { id, input } of calls) {
      if (!/^[\w-]+$/.test(id)) yield `messages.${index}: tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'`;
      if (usedIds.has(id)) yield `messages.${index}: \`tool_use\` ids must be unique`;
      if (input?.constructor !== Object) yield `messages.${index}: tool_use.input: Input should be a valid dictionary`;
      usedIds.add(id);
    }
    expectedIds = calls.map(({ id }) => id);
  }
}

function* checkThinking(request, checksPrefix) {
  for (const [index, blocks] of request.body.messages.map(toBlocks).entries()) {
    for (const [blockIndex, { type, thinking, signature = "" }] of blocks.entries()) {
      if (type !== "thinking") continue;
      const [, account, reply, prefix] = signThinking(request, thinking, blocks.slice(0, blockIndex), index).split(":");
      const path = `messages.${index}.content.${blockIndex}`;
      if (!signature.includes(account)) yield `${path}: Invalid \`signature\` in \`thinking\` block`;
      if (!signature.includes(reply))
        yield `${path}: \`thinking\` or \`redacted_thinking\` blocks in the latest assistant message cannot be modified.`;
      if (checksPrefix && !signature.includes(prefix))
        yield `${path}: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`;
    }
  }
}
