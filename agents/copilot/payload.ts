import { DIALECTS } from "../../schemas/dialects.ts";
import { isRecord } from "../../system/errors.ts";
import type { JsonObject } from "../codec.ts";
import { isPatchText } from "../patch.ts";

const PATCH_TOOL = "apply_patch";

/** The fields that keep their name in a camel-case payload. */
const SNAKE_CASE_FIELDS = ["stop_hook_active", "notification_type"];

const TOOL_ALIASES = Object.entries(DIALECTS.copilot.toolAliases).filter(([name]) => name !== PATCH_TOOL);

/** These map a tool's name in a Pascal-case event to its usual own name, and each of its own names back. */
const OWN_TOOL_NAMES = new Map<unknown, unknown>(TOOL_ALIASES.map(([name, [ownName]]) => [name, ownName]));
const COMMON_TOOL_NAMES = new Map<unknown, string>(
  TOOL_ALIASES.flatMap(([name, ownNames]) => ownNames.map((ownName) => [ownName, name] as const)),
);

export function decodePayload(input: JsonObject): JsonObject {
  const payload = "toolName" in input ? convertToolPayload(input) : input;
  const { tool_input: toolInput, tool_result: toolResult } = payload;
  return {
    ...payload,
    // The input of a patch is its text, and its Pascal-case name is Edit.
    ...(typeof toolInput === "string" &&
      (payload.tool_name === "Edit" || payload.tool_name === PATCH_TOOL || isPatchText(toolInput)) && {
        tool_name: PATCH_TOOL,
        tool_input: { command: toolInput },
      }),
    ...(isRecord(toolResult) && { tool_response: toolResult.text_result_for_llm }),
  };
}

/** Converts the camel-case payload of a tool's event, which only a permission request names, to Pascal case. */
function convertToolPayload({ hookName, toolName, toolArgs, toolResult, ...fields }: JsonObject): JsonObject {
  const callEvent = toolResult ? "PostToolUse" : "error" in fields ? "PostToolUseFailure" : "PreToolUse";
  const commonName = COMMON_TOOL_NAMES.get(toolName) ?? toolName;
  return {
    hook_event_name: hookName === "permissionRequest" ? "PermissionRequest" : callEvent,
    tool_name: commonName,
    ...(commonName !== toolName && { native_tool_name: toolName }),
    tool_input: toolArgs,
    ...renameKeys(fields, convertToSnakeCase),
    ...(typeof fields.timestamp === "number" && { timestamp: new Date(fields.timestamp).toJSON() }),
    ...(isRecord(toolResult) && { tool_result: renameKeys(toolResult, convertToSnakeCase) }),
  };
}

export function encodePayload(payload: JsonObject, isCamelCase: boolean): JsonObject {
  const { hook_event_name, tool_name, native_tool_name, tool_input, tool_response, tool_result, ...fields } = payload;
  const isPatch = tool_name === PATCH_TOOL && isRecord(tool_input);
  const toolInput = isPatch ? tool_input.command : tool_input;
  const toolResult =
    tool_result ??
    (tool_response === undefined ? undefined : { result_type: "success", text_result_for_llm: tool_response });
  const isPermissionRequest = hook_event_name === "PermissionRequest";
  if (!isCamelCase && !isPermissionRequest) {
    const toolName = isPatch ? "Edit" : tool_name;
    return { hook_event_name, ...fields, tool_name: toolName, tool_input: toolInput, tool_result: toolResult };
  }
  return {
    ...(isPermissionRequest && { hookName: "permissionRequest" }),
    ...renameKeys(fields, convertToCamelCase),
    ...(typeof fields.timestamp === "string" && { timestamp: Date.parse(fields.timestamp) }),
    toolName: native_tool_name ?? OWN_TOOL_NAMES.get(tool_name) ?? tool_name,
    [isPermissionRequest ? "toolInput" : "toolArgs"]: toolInput,
    toolResult: isRecord(toolResult) ? renameKeys(toolResult, convertToCamelCase) : undefined,
  };
}

function renameKeys(object: JsonObject, convertKey: (key: string) => string): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [convertKey(key), value]));
}

function convertToSnakeCase(key: string): string {
  return key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
}

function convertToCamelCase(key: string): string {
  return SNAKE_CASE_FIELDS.includes(key) ? key : key.replace(/_[a-z]/g, (match) => match.slice(1).toUpperCase());
}
