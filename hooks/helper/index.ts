// `hookcell/hook`. This module has no hookcell imports, not even types, so that a plugin can vendor it.
import { readFileSync } from "node:fs";

/**
 * Reads the payload from stdin, calls `handler` if the event matches `name`, and prints the answer in the calling
 * agent's format. Returning `undefined` lets the agent proceed. If `handler` throws, or no `on` call matches the event,
 * the hook fails and its `onFailure` applies.
 */
export async function on<Name extends EventName>(
  name: Name | readonly Name[],
  // biome-ignore lint/suspicious/noConfusingVoidType: a handler that only observes has no return statement
  handler: (payload: Payload<Name>) => Answer<Name> | void | Promise<Answer<Name> | void>,
): Promise<void> {
  input ??= readPayload();
  const event = GEMINI_EVENTS[input.hook_event_name] ?? input.hook_event_name;
  // Types are not checked at run time, and a guard for a misspelled event would allow every call.
  if (events.length === 0) process.once("beforeExit", () => failIfUnhandled(event));
  events.push([name].flat());
  if (!events.at(-1)?.includes(event)) return;
  const payload = {
    ...input,
    hook_event_name: event,
    ...(input.tool_name && { tool_name: TOOL_NAMES[input.tool_name] ?? input.tool_name }),
    ...(input.prompt_response && { last_assistant_message: input.prompt_response }),
  };
  const answer = await handler(payload as Payload<Name>);
  // In plain JavaScript, a misspelled answer key would otherwise allow the call.
  if (answer && typeof answer !== "object") throw new TypeError(`Expected an answer object, got ${typeof answer}.`);
  const invalidKey = Object.keys(answer ?? {}).find((key) => !ANSWER_KEYS.includes(key));
  if (invalidKey) throw new TypeError(`Unknown key "${invalidKey}". Expected: ${ANSWER_KEYS.join(", ")}.`);
  if (answer) process.stdout.write(JSON.stringify(formatAnswer(answer, event, input)));
}

/** A hook's input, with Claude Code's event and tool names. Agent-specific fields are passed through. */
export type Payload<Name extends EventName = EventName> = Name extends EventName
  ? Events[Name][0] & {
      hook_event_name: Name;
      cwd: string;
      session_id: string;
      transcript_path: string | null;
      [field: string]: unknown;
    }
  : never;

/** The values that a handler for the event `Name` may return. */
export type Answer<Name extends EventName = EventName> = {
  [Key in keyof Answers]?: Key extends Events[Name][1] | "message" ? Answers[Key] : never;
};

export type EventName = keyof Events;

interface Answers {
  /** Blocks the action, with a reason for the model. On Stop, makes the agent continue. */
  block: string;
  /** Ends the turn. */
  stop: string;
  /** Prompts the user to approve the call. Blocks in a non-interactive session. */
  ask: string;
  /** Skips the permission prompt. Needs the `approve` grant. */
  allow: string;
  /** Replaces the entire `tool_input`. Needs the `rewrite` grant. */
  rewrite: Record<string, unknown>;
  /** Text to add to the model's context. */
  context: string;
  /** Text to display to the user. */
  message: string;
}

interface ToolCall {
  tool_name: string;
  /** Bash has `command`; Read, Write and Edit have `file_path`. */
  tool_input: { command?: string; file_path?: string; content?: string; [field: string]: unknown };
  tool_use_id?: string;
}
type StringFields<Field extends string> = Record<Field, string>;
type StopFields = { stop_hook_active: boolean; last_assistant_message?: string | null };
type Subagent = StringFields<"agent_id" | "agent_type">;
type Request = { llm_request: Record<string, unknown> };
type Compaction = { trigger: "manual" | "auto" };
type ModelSwitch = StringFields<"from_model" | "to_model" | "source">;
type Refusal = "block" | "stop";
type Permission = Refusal | "ask" | "allow" | "rewrite";

/** Each event's payload fields and accepted answer keys. A test compares this with the event table. */
interface Events {
  PreToolUse: [ToolCall, Permission | "context"];
  PermissionRequest: [ToolCall, Permission];
  PreSkillShellCommand: [ToolCall, Permission];
  UserPromptSubmit: [StringFields<"prompt">, Refusal | "context"];
  UserPromptExpansion: [StringFields<"prompt" | "command_name">, Refusal | "context"];
  PostToolUse: [ToolCall & { tool_response: unknown }, Refusal | "context"];
  PostToolUseFailure: [ToolCall & StringFields<"error">, Refusal | "context"];
  PostToolBatch: [{ tool_calls: ToolCall[] }, Refusal | "context"];
  PermissionDenied: [ToolCall, never];
  Stop: [StopFields, Refusal];
  SubagentStop: [Subagent & StopFields, Refusal];
  TeammateIdle: [StringFields<"teammate_name">, Refusal];
  StopFailure: [StringFields<"error">, never];
  Interrupt: [unknown, never];
  Setup: [StringFields<"trigger">, "context"];
  SessionStart: [{ source: "startup" | "resume" | "clear" | "compact" | "fork" }, "stop" | "context"];
  SessionEnd: [StringFields<"reason">, never];
  SubagentStart: [Subagent, "context"];
  PreCompact: [Compaction, "stop"];
  PostCompact: [Compaction, "stop"];
  PreModelRequest: [StringFields<"kind" | "request_id"> & { attempt_number: number }, never];
  PostModelRequest: [StringFields<"kind" | "request_id" | "status">, never];
  BeforeModel: [Request, Refusal];
  AfterModel: [Request & { llm_response: Record<string, unknown> }, Refusal];
  BeforeToolSelection: [Request, never];
  PreModelSwitch: [ModelSwitch, Refusal | "ask"];
  PostModelSwitch: [ModelSwitch, "context"];
  Notification: [StringFields<"notification_type" | "message">, "context"];
  MessageDisplay: [{ delta: string; final: boolean }, never];
  TaskCreated: [StringFields<"task_id" | "task_subject">, Refusal];
  TaskCompleted: [StringFields<"task_id" | "task_subject">, Refusal];
  Elicitation: [StringFields<"mcp_server_name">, Refusal];
  ElicitationResult: [StringFields<"mcp_server_name">, Refusal];
  ConfigChange: [StringFields<"source">, Refusal];
  InstructionsLoaded: [StringFields<"file_path" | "load_reason">, never];
  CwdChanged: [StringFields<"old_cwd" | "new_cwd">, never];
  FileChanged: [StringFields<"file_path">, never];
  DirectoryAdded: [StringFields<"directory" | "source">, never];
  WorktreeCreate: [StringFields<"name">, "block"];
  WorktreeRemove: [StringFields<"worktree_path">, never];
}

type RawPayload = StringFields<"hook_event_name"> &
  Partial<StringFields<"tool_name" | "prompt_response"> & { [field: string]: unknown }>;
let input: RawPayload | undefined;
/** The event names passed to each `on` call. */
const events: string[][] = [];

function getDialect({ hook_event_name: event, turn_id, timestamp }: RawPayload): string {
  const { HOOKCELL_DIALECT, COPILOT_PROJECT_DIR } = process.env;
  if (HOOKCELL_DIALECT) return HOOKCELL_DIALECT;
  if (GEMINI_EVENTS[event]) return "gemini";
  return turn_id ? "codex" : timestamp && COPILOT_PROJECT_DIR ? "copilot" : "claude";
}

/** Reads stdin, and gives a payload of Copilot CLI the field names of Claude Code. */
function readPayload(): RawPayload {
  const payload = JSON.parse(readFileSync(0, "utf8"), preserveLargeInteger);
  if (getDialect(payload) !== "copilot") return payload;
  if (payload.hookName === "permissionRequest") {
    const { sessionId: session_id, toolName: tool_name, toolInput: tool_input } = payload;
    Object.assign(payload, { hook_event_name: "PermissionRequest", session_id, tool_name, tool_input });
  }
  const { tool_name, tool_input, tool_result } = payload;
  if (tool_result) payload.tool_response = tool_result.text_result_for_llm;
  // A patch arrives as an Edit whose input is the text of the patch.
  return typeof tool_input === "string"
    ? { ...payload, tool_name: "apply_patch", tool_input: { command: tool_input } }
    : { ...payload, tool_input: renameFileFields(tool_name, tool_input, COPILOT_FIELDS) };
}

/** `names` has pairs of an old and a new field name, which apply only to a file tool's `toolInput`. */
function renameFileFields(toolName = "", toolInput: object | undefined, names: string[][]): object | undefined {
  if (!toolInput || !/^(Read|Write|Edit)$/.test(TOOL_NAMES[toolName] ?? toolName)) return toolInput;
  const getNewName = (key: string) => names.find(([oldName]) => oldName === key)?.[1] ?? key;
  return Object.fromEntries(Object.entries(toolInput).map(([key, value]) => [getNewName(key), value]));
}

/** Keeps an integer above 2^53 as `JSON.rawJSON`, so that a rewrite returns it unchanged. Node 20 passes no `context`. */
function preserveLargeInteger(_: string, value: unknown, context?: { source?: string }): unknown {
  const source = context?.source ?? "";
  return /^-?\d+$/.test(source) && `${value}` !== source ? JSON.rawJSON(source) : value;
}

function failIfUnhandled(event: string): void {
  if (events.flat().includes(event)) return;
  console.error(`This hook got ${event}, and has handlers only for: ${events.flat().join(", ")}.`);
  process.exitCode ||= 1;
}

const ANSWER_KEYS = ["block", "stop", "ask", "allow", "rewrite", "context", "message"];

/** Maps an agent's names to Claude Code's. The null prototype keeps keys such as "constructor" from matching. */
type NameTable = Readonly<Record<string, string | null>>;

const GEMINI_EVENTS: NameTable = {
  __proto__: null,
  BeforeTool: "PreToolUse",
  AfterTool: "PostToolUse",
  BeforeAgent: "UserPromptSubmit",
  AfterAgent: "Stop",
  PreCompress: "PreCompact",
};

const TOOL_NAMES: NameTable = {
  __proto__: null,
  run_shell_command: "Bash",
  write_file: "Write",
  replace: "Edit",
  read_file: "Read",
  glob: "Glob",
  grep_search: "Grep",
  web_fetch: "WebFetch",
  google_web_search: "WebSearch",
  invoke_agent: "Agent",
  activate_skill: "Skill",
  agent: "Agent",
  skill: "Skill",
  bash: "Bash",
  view: "Read",
  create: "Write",
  edit: "Edit",
};

const COPILOT_FIELDS = [
  ["path", "file_path"],
  ["file_text", "content"],
  ["old_str", "old_string"],
  ["new_str", "new_string"],
];

function formatAnswer(answer: Partial<Answers>, event: string, payload: RawPayload): object {
  const { hook_event_name: hookEventName } = payload;
  const dialect = getDialect(payload);
  const isCodex = dialect === "codex";
  const isCopilot = dialect === "copilot";
  const isToolCall = /^(PreToolUse|PermissionRequest|PreSkillShellCommand)$/.test(event);
  // Without hookcell, Codex runs the tool after "ask" or "continue": false, so both are converted to a block.
  const blocksOnly = isToolCall && !process.env.HOOKCELL_DIALECT && isCodex;
  const stop = blocksOnly ? undefined : getReason(answer.stop);
  const ask = event === "PermissionRequest" ? undefined : getReason(answer.ask);
  const block =
    getReason(answer.block) ?? (isToolCall ? (getReason(answer.stop) ?? (blocksOnly ? ask : undefined)) : undefined);
  const ownNames = isCopilot ? COPILOT_FIELDS.map((pair) => [...pair].reverse()) : [];
  const rewrite = block ? undefined : renameFileFields(payload.tool_name, answer.rewrite, ownNames);
  const allow = block || answer.ask !== undefined ? undefined : getReason(answer.allow);

  const output: Record<string, unknown> = { systemMessage: answer.message };
  const specific: Record<string, unknown> = { additionalContext: answer.context };
  if (stop) Object.assign(output, { continue: false, stopReason: stop });
  if (event === "PermissionRequest") {
    if (block) specific.decision = { behavior: "deny", message: block };
    else if (allow) specific.decision = { behavior: "allow", updatedInput: rewrite };
  } else if (block && isCopilot && isToolCall)
    Object.assign(specific, { permissionDecision: "deny", permissionDecisionReason: block });
  else if (block) Object.assign(output, { decision: "block", reason: block });
  else if (dialect === "gemini") {
    if (ask) Object.assign(output, { decision: "ask", reason: ask });
    specific.tool_input = rewrite;
  } else {
    // In Codex, "allow" grants no approval. It is valid only with `updatedInput`, which requires it.
    const allows = isCodex ? rewrite : allow;
    if (ask || allows) specific.permissionDecision = ask ? "ask" : "allow";
    specific.permissionDecisionReason = ask ?? (isCodex ? undefined : allow);
    specific.updatedInput = ask && isCodex ? undefined : rewrite;
  }
  // Copilot CLI reads `hookSpecificOutput` only on PreToolUse.
  if (isCopilot && event !== "PreToolUse")
    return Object.assign(output, specific.decision, { additionalContext: answer.context });
  const hasFields = Object.values(specific).some((value) => value !== undefined);
  return hasFields ? { ...output, hookSpecificOutput: { hookEventName, ...specific } } : output;
}

/** Replaces an empty `reason`, because Codex ignores a refusal that has none. */
function getReason(reason: string | undefined): string | undefined {
  return reason === undefined ? undefined : reason.trim() || "The hook gave no reason.";
}
