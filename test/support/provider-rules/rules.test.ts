import { expect, test } from "vitest";
import { signThinking } from "./anthropic.ts";
import { findRequestError } from "./index.ts";

const headers = { "anthropic-version": "2023-06-01" };
const user = (...content) => ({ role: "user", content: content.length > 0 ? content : "Go." });
const assistant = (...content) => ({ role: "assistant", content });
const CALL = { type: "tool_use", id: "a", name: "echo", input: {} };
const RESULT = { type: "tool_result", tool_use_id: "a", content: "ok" };
const VALID_BODY = { model: "m", max_tokens: 100, messages: [user()], input: [] };
const THINKING = {
  type: "thinking",
  thinking: "Hmm.",
  signature: signThinking({ headers, body: VALID_BODY }, "Hmm.", []),
};
const withThinking = (...blocks) => [user(), assistant(...blocks), user(RESULT)];
const createTools = (schema) => [{ name: "echo", input_schema: { type: "object", ...schema } }];

test.each([
  ["messages", "bound to a different", { system: "New.", messages: withThinking(THINKING, CALL) }],
  ["messages", "cannot be modified", { messages: withThinking(CALL, THINKING, { type: "text", text: "So." }) }],
  ["messages", "final block", { messages: withThinking(CALL, THINKING) }],
  ["messages", "tool_result", { messages: [user(), assistant(CALL), user({ type: "text", text: "So." }, RESULT)] }],
  ["messages", "must be unique", { messages: [...withThinking(CALL), assistant(CALL), user(RESULT)] }],
  ["messages", "non-whitespace", { messages: [user({ type: "text", text: " " })] }],
  ["messages", "end with a user message", { messages: [user(), assistant({ type: "text", text: "So." })] }],
  ["messages", "maximum allowed", { model: "claude-haiku-4-5", max_tokens: 128_000 }],
  ["messages", "oneOf at the top level", { tools: createTools({ oneOf: [{}] }) }],
  ["messages", "draft 2020-12", { tools: createTools({ properties: { pair: { items: [{}] } } }) }],
  ["messages", "Property keys", { tools: createTools({ properties: { $top: {} } }) }],
  ["responses", "No tool output", { input: [{ type: "function_call", call_id: "a", name: "echo" }] }],
  ["responses", "not persisted", { store: false, input: [{ type: "item_reference", id: "a" }] }],
  ["responses", "missing properties", { tools: [{ type: "function", name: "echo", parameters: { type: "object" } }] }],
  ["completions", "preceding message", { messages: [{ role: "tool", tool_call_id: "a", content: "ok" }] }],
  ["completions", "surrogate", { messages: [{ role: "user", content: "\ud83d" }] }],
])("the scripted /%s answers %j", (endpoint, expectedError, fields) => {
  const findError = (body) => findRequestError({ path: `/v1/${endpoint}`, headers, body });
  expect(findError(VALID_BODY)).toBeUndefined();
  expect(findError({ ...VALID_BODY, ...fields })).toContain(expectedError);
});
