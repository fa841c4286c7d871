import type { EventName } from "../../schemas/events.ts";
import { isRecord } from "../../system/errors.ts";
import { parseExactJson } from "../../system/json.ts";
import type { Subject } from "../translate.ts";

type Fields = Record<string, unknown>;

/** Cursor's name for an MCP tool has no server, and Claude Code's name needs one. */
const UNKNOWN_SERVER_PREFIX = "mcp__unknown__";

/** The Cursor events that call Claude Code's hooks. */
const EVENT_NAMES = new Map<unknown, EventName>([
  ["sessionStart", "SessionStart"],
  ["sessionEnd", "SessionEnd"],
  ["beforeSubmitPrompt", "UserPromptSubmit"],
  ["preToolUse", "PreToolUse"],
  ["postToolUse", "PostToolUse"],
  ["postToolUseFailure", "PostToolUseFailure"],
  ["subagentStart", "SubagentStart"],
  ["subagentStop", "SubagentStop"],
  ["preCompact", "PreCompact"],
  ["stop", "Stop"],
]);

/** By Claude Code's name: Cursor's name, further names that a matcher can use, and Cursor's names for input fields. */
const TOOLS = new Map<string, { name: string; aliases?: string[]; inputNames?: Record<string, string> }>([
  ["Bash", { name: "Shell" }],
  ["Agent", { name: "Task" }],
  ["Read", { name: "Read", inputNames: { file_path: "path" } }],
  // Cursor reports every change to a file as Write.
  ["Write", { name: "Write", aliases: ["Edit"], inputNames: { file_path: "path", content: "contents" } }],
  ["Delete", { name: "Delete", inputNames: { file_path: "path" } }],
]);

/** Cursor's names for payload fields, by Claude Code's name. */
const FIELD_NAMES = {
  session_id: "conversation_id",
  prompt_id: "generation_id",
  tool_response: "tool_output",
  error: "error_message",
  agent_id: "subagent_id",
  agent_type: "subagent_type",
};

/** Converts a Cursor payload to Claude Code's format and keeps Cursor's extra fields. Returns `undefined` for other input. */
export function decodeCursorPayload(input: unknown): Fields | undefined {
  if (!isRecord(input)) return undefined;
  const event = EVENT_NAMES.get(input.hook_event_name);
  if (!event && typeof input.cursor_version !== "string") return undefined;
  const { cwd, ...payload } = addRenamedFields(input, FIELD_NAMES);
  const tool = typeof input.tool_name === "string" ? decodeToolCall(input.tool_name, input) : undefined;
  const toolInput = isRecord(tool?.tool_input) ? tool.tool_input : {};
  const directory = [cwd, toolInput.cwd, toolInput.working_directory, input.workspace_roots]
    .flat()
    .find((path) => typeof path === "string" && path.startsWith("/"));
  return {
    ...(event === "SessionStart" && { source: "startup" }),
    ...(typeof input.loop_count === "number" && { stop_hook_active: input.loop_count > 0 }),
    ...payload,
    ...tool,
    ...(directory !== undefined && { cwd: directory }),
    hook_event_name: event ?? input.hook_event_name,
  };
}

export function addCursorAliases(subject: Subject, tool: string): Subject {
  return {
    ...subject,
    names: [...subject.names, ...getCursorAliases(tool)],
    ...(tool.startsWith(UNKNOWN_SERVER_PREFIX) && { mcpToolName: tool.slice(UNKNOWN_SERVER_PREFIX.length) }),
  };
}

/** Returns the further names by which a matcher can select `tool`, a Claude Code name, in a call from Cursor. */
function getCursorAliases(tool: string): string[] {
  if (tool.startsWith("mcp__")) return [tool.replace(/^mcp__.*?__/, "MCP:")];
  const { name = tool, aliases = [] } = TOOLS.get(tool) ?? {};
  return name === tool ? aliases : [name, ...aliases];
}

function decodeToolCall(cursorName: string, { tool_input, mcp_server_name }: Fields): Fields {
  const [name = cursorName, toolDefinition] = TOOLS.entries().find(([, tool]) => tool.name === cursorName) ?? [];
  const prefix = typeof mcp_server_name === "string" ? `mcp__${mcp_server_name}__` : UNKNOWN_SERVER_PREFIX;
  const input = parseIfJson(tool_input);
  return {
    tool_name: name.replace(/^MCP:/, () => prefix),
    tool_input: isRecord(input) ? addRenamedFields(input, toolDefinition?.inputNames ?? {}) : input,
  };
}

/** `names` maps each new key to the key that it copies. A value that is already present is kept. */
function addRenamedFields(fields: Fields, names: Record<string, string>): Fields {
  const missing = Object.entries(names).filter(([key, source]) => !fields[key] && fields[source] != null);
  return { ...fields, ...Object.fromEntries(missing.map(([key, source]) => [key, fields[source]])) };
}

/** Cursor can send the arguments of an MCP tool as JSON text. */
function parseIfJson(value: unknown): unknown {
  try {
    return typeof value === "string" ? parseExactJson(value) : value;
  } catch {
    return value;
  }
}
