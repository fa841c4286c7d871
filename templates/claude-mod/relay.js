// Builds the requests of the mcp_tool and prompt handlers that the mod runs through Claude Code, and reads their replies.
import { convertOutput } from "./convert.js";

const REPLY_FORMAT =
  'Decide whether the check below passes. Reply with only a JSON object: {"ok": true} or {"ok": false, "reason": "TEXT"}.';

/** On these events, a failed prompt check also ends the turn, unless the handler sets `continueOnBlock`. */
const TOOL_EVENTS = ["PreToolUse", "PostToolUse"];

/** The events on which text that is not JSON becomes context. */
const TEXT_EVENTS = ["SessionStart", "UserPromptSubmit", "UserPromptExpansion"];

/** Replaces each `${a.b}` in the strings of `value` with that field of `payload`. */
export function expandInput(value, payload) {
  if (Array.isArray(value)) return value.map((element) => expandInput(element, payload));
  if (value && typeof value === "object")
    return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, expandInput(field, payload)]));
  if (typeof value !== "string") return value;
  return value.replace(/\$\{([\w.]+)\}/g, (_, path) => {
    const field = path
      .split(".")
      .reduce((parent, key) => (Object.hasOwn(parent ?? {}, key) ? parent[key] : ""), payload);
    return typeof field === "string" ? field : (JSON.stringify(field ?? undefined) ?? "");
  });
}

export function buildPrompt({ prompt }, payload) {
  const json = JSON.stringify(payload);
  const check = prompt.includes("$ARGUMENTS") ? prompt.replaceAll("$ARGUMENTS", () => json) : `${prompt}\n\n${json}`;
  return `${REPLY_FORMAT}\n\n${check}`;
}

/** Returns the hook output that the model's `reply` to a prompt handler stands for. */
export function parseModelReply(name, { continueOnBlock }, reply) {
  if (!reply.isAnswered) throw new Error(`the model did not reply (${reply.reason})`);
  const { ok, reason = "A prompt hook refused." } = JSON.parse(reply.text.match(/\{.*\}/s)?.[0] ?? "{}");
  if (typeof ok !== "boolean") throw new Error('the reply of the model has no boolean "ok"');
  const stop = TOOL_EVENTS.includes(name) && !continueOnBlock && { continue: false, stopReason: reason };
  return ok ? {} : { decision: "block", reason, ...stop };
}

/** Returns the hook output in the result of an mcp_tool handler. */
export function parseToolResult(name, { content, isError }) {
  const text = content
    .flatMap((block) => (block.type === "text" ? block.text : []))
    .join("\n")
    .trim();
  if (isError) throw new Error(text.slice(0, 200));
  if (text.startsWith("{")) return JSON.parse(text);
  return text && TEXT_EVENTS.includes(name) ? { hookSpecificOutput: { additionalContext: text } } : {};
}

/** Adds the hook `outputs` to `converted`, the gateway's converted response. The strictest decision applies. */
export function mergeOutputs(name, converted, outputs) {
  const parts = [
    ...outputs.map((output) => convertOutput(name, JSON.stringify(normalizeBlock(name, output)))),
    converted,
  ];
  const results = parts.map(({ result }) => result);
  const context = results.flatMap(({ additionalContext = [] }) => additionalContext);
  const denial = results.find(({ decision }) => decision?.behavior === "deny");
  const { deny, ask, allow, ...result } = Object.assign({}, ...results, denial);
  const [toolDecision] = Object.entries({ deny, ask, allow }).filter(([, value]) => value !== undefined);
  return {
    result: {
      ...result,
      ...(toolDecision && Object.fromEntries([toolDecision])),
      ...(context.length > 0 && { additionalContext: context }),
    },
    stopReason: parts.findLast(({ stopReason }) => stopReason !== undefined)?.stopReason,
    messages: parts.flatMap(({ messages }) => messages),
  };
}

/** `convertOutput` expects the gateway's form of a refusal, which always has a reason. */
function normalizeBlock(name, output) {
  const { decision, reason = "A hook refused.", hookSpecificOutput, ...rest } = output;
  const common = { stopReason: reason, ...rest };
  const specific = { permissionDecisionReason: reason, ...hookSpecificOutput };
  if (name === "PreToolUse")
    return {
      ...common,
      hookSpecificOutput: { ...specific, ...(decision === "block" && { permissionDecision: "deny" }) },
    };
  if (name === "PermissionRequest" && decision === "block")
    return { ...common, hookSpecificOutput: { decision: { behavior: "deny", message: reason } } };
  return { ...common, decision, reason, hookSpecificOutput };
}
