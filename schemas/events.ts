import type { Payload } from "./generated/payload.js";
import type { PassthroughKey } from "./passthrough.ts";
import type { OnFailure, Outcome } from "./verdict.ts";

/** The properties of an event that the dispatch pipeline depends on. */
export interface EventDefinition {
  /** The event's possible outcomes, in addition to `proceed`. */
  outcomes: readonly Outcome[];
  /** The event-specific payload fields, with the sample values that `hookcell fire` uses. */
  sample: Partial<Payload>;
  /** The payload field that matchers test. If `match` is unset, matchers are ignored. */
  match?: string;
  /** Extracts the substring of the `match` field that matchers test. If no substring is found, every matcher matches. */
  matchPart?: RegExp;
  /** All values of the `match` field, if that field is an enumeration. */
  matchValues?: readonly string[];
  /** The event is blocking: it fires before an action that a hook can prevent. */
  gate?: true;
  /** The agent is about to prompt the user, so the outcome `ask` defers to that prompt. */
  alreadyAsks?: true;
  /** The default `onFailure` of hooks that are not managed. */
  onFailure?: OnFailure;
  /** `"json"`: the event accepts `additionalContext`. `"text"`: the event also accepts plain stdout as context. */
  context?: "json" | "text";
  /** Hooks may replace the tool's input. */
  rewrite?: true;
  /** The outcome `block` makes the agent continue, so blocks are counted and a failure never blocks. */
  continues?: true;
  /** The event starts a turn, which resets the block count of `continues` events. */
  startsTurn?: true;
  /** Another event whose hooks also run for this event. */
  alsoRuns?: "PreToolUse";
  /** Hooks receive the environment variable `CLAUDE_ENV_FILE`. */
  envFile?: true;
  /** Files that a hook installs in its private HOME are copied to the other hooks of the same plugin or config file. */
  sharesInstalls?: true;
  /** `hookSpecificOutput` fields that are forwarded to the agent without interpretation. */
  passthrough?: readonly PassthroughKey[];
  /** A hook replaces the agent's built-in action, so the gateway must not register for the event unless a hook exists. */
  replacesAgent?: true;
}

const TOOL_CALL_SAMPLE = { tool_name: "Bash", tool_input: { command: "echo hello" } };
const PROMPT_SAMPLE = { prompt: "Say hello." };
const SUBAGENT_SAMPLE = { agent_id: "agent-1", agent_type: "default" };
const STOP_SAMPLE = { stop_hook_active: false, last_assistant_message: "Done." };
const MODEL_REQUEST_SAMPLE = {
  llm_request: { model: "model", messages: [{ role: "user", content: "Say hello." }], config: {} },
};
const TASK_SAMPLE = { task_id: "1", task_subject: "Say hello" };

const REFUSAL_OUTCOMES = ["block", "stop"] as const;
const PRE_TOOL_DEFAULTS = {
  outcomes: ["allow", "ask", ...REFUSAL_OUTCOMES],
  sample: TOOL_CALL_SAMPLE,
  match: "tool_name",
  gate: true,
  onFailure: "ask",
  rewrite: true,
} as const;
const MODEL_SWITCH_DEFAULTS = {
  sample: { from_model: "claude-sonnet-4-5", to_model: "claude-opus-4-6", source: "command" },
  match: "to_model",
  // Extracts the model name without the provider prefix, date suffix or context size.
  matchPart: /claude(-[a-z]+(?![a-z\d])|-\d\d?(?!\d))+/,
} as const;
const POST_TOOL_DEFAULTS = { outcomes: REFUSAL_OUTCOMES, match: "tool_name", context: "json" } as const;

const EVENT_DEFINITIONS = {
  PreToolUse: { ...PRE_TOOL_DEFAULTS, context: "json" },
  PermissionRequest: { ...PRE_TOOL_DEFAULTS, alreadyAsks: true, passthrough: ["updatedPermissions"] },
  PreSkillShellCommand: { ...PRE_TOOL_DEFAULTS, alsoRuns: "PreToolUse" },
  UserPromptSubmit: {
    outcomes: REFUSAL_OUTCOMES,
    sample: PROMPT_SAMPLE,
    gate: true,
    onFailure: "ask",
    context: "text",
    startsTurn: true,
    passthrough: ["sessionTitle", "suppressOriginalPrompt"],
  },
  UserPromptExpansion: {
    outcomes: REFUSAL_OUTCOMES,
    sample: { ...PROMPT_SAMPLE, command_name: "greet" },
    match: "command_name",
    context: "text",
    passthrough: ["suppressOriginalPrompt"],
  },

  PostToolUse: {
    ...POST_TOOL_DEFAULTS,
    sample: { ...TOOL_CALL_SAMPLE, tool_response: "hello\n" },
    passthrough: ["updatedToolOutput", "updatedMCPToolOutput", "classifierContext", "tailToolCallRequest"],
  },
  PostToolUseFailure: { ...POST_TOOL_DEFAULTS, sample: { ...TOOL_CALL_SAMPLE, error: "Exit code 1" } },
  PostToolBatch: { outcomes: REFUSAL_OUTCOMES, sample: { tool_calls: [TOOL_CALL_SAMPLE] }, context: "json" },
  PermissionDenied: { outcomes: [], sample: TOOL_CALL_SAMPLE, match: "tool_name", passthrough: ["retry"] },

  Stop: { outcomes: REFUSAL_OUTCOMES, sample: STOP_SAMPLE, continues: true, passthrough: ["clearContext"] },
  SubagentStop: {
    outcomes: REFUSAL_OUTCOMES,
    sample: { ...SUBAGENT_SAMPLE, ...STOP_SAMPLE },
    match: "agent_type",
    continues: true,
  },
  TeammateIdle: { outcomes: REFUSAL_OUTCOMES, sample: { teammate_name: "helper" }, continues: true },
  StopFailure: { outcomes: [], sample: { error: "rate_limit" }, match: "error" },
  Interrupt: { outcomes: [], sample: {} },

  Setup: {
    outcomes: [],
    sample: { trigger: "init" },
    match: "trigger",
    context: "json",
    envFile: true,
    sharesInstalls: true,
  },
  SessionStart: {
    outcomes: ["stop"],
    sample: { source: "startup" },
    match: "source",
    matchValues: ["startup", "resume", "clear", "compact", "fork"],
    context: "text",
    envFile: true,
    sharesInstalls: true,
    passthrough: ["initialUserMessage", "sessionTitle", "watchPaths", "reloadSkills"],
  },
  SessionEnd: { outcomes: [], sample: { reason: "other" }, match: "reason" },
  SubagentStart: { outcomes: [], sample: SUBAGENT_SAMPLE, match: "agent_type", context: "text" },
  PreCompact: { outcomes: ["stop"], sample: { trigger: "manual" }, match: "trigger", matchValues: ["manual", "auto"] },
  PostCompact: { outcomes: ["stop"], sample: { trigger: "manual" }, match: "trigger", matchValues: ["manual", "auto"] },

  PreModelRequest: { outcomes: [], sample: { kind: "sampling", request_id: "request-1", attempt_number: 1 } },
  PostModelRequest: { outcomes: [], sample: { kind: "sampling", request_id: "request-1", status: "completed" } },
  BeforeModel: {
    outcomes: REFUSAL_OUTCOMES,
    sample: MODEL_REQUEST_SAMPLE,
    passthrough: ["llm_request", "llm_response"],
  },
  AfterModel: {
    outcomes: REFUSAL_OUTCOMES,
    sample: { ...MODEL_REQUEST_SAMPLE, llm_response: { text: "Hello." } },
    passthrough: ["llm_response"],
  },
  BeforeToolSelection: { outcomes: [], sample: MODEL_REQUEST_SAMPLE, passthrough: ["toolConfig"] },
  PreModelSwitch: { ...MODEL_SWITCH_DEFAULTS, outcomes: ["ask", ...REFUSAL_OUTCOMES] },
  PostModelSwitch: { ...MODEL_SWITCH_DEFAULTS, outcomes: [], context: "text" },

  Notification: {
    outcomes: [],
    sample: { notification_type: "idle_prompt", message: "Waiting." },
    match: "notification_type",
    context: "json",
  },
  MessageDisplay: { outcomes: [], sample: { delta: "Working.", final: true }, passthrough: ["displayContent"] },
  TaskCreated: { outcomes: REFUSAL_OUTCOMES, sample: TASK_SAMPLE },
  TaskCompleted: { outcomes: REFUSAL_OUTCOMES, sample: TASK_SAMPLE },
  Elicitation: {
    outcomes: REFUSAL_OUTCOMES,
    sample: { mcp_server_name: "demo" },
    match: "mcp_server_name",
    passthrough: ["action", "content"],
  },
  ElicitationResult: {
    outcomes: REFUSAL_OUTCOMES,
    sample: { mcp_server_name: "demo" },
    match: "mcp_server_name",
    passthrough: ["action", "content"],
  },
  ConfigChange: { outcomes: REFUSAL_OUTCOMES, sample: { source: "project_settings" }, match: "source" },
  InstructionsLoaded: {
    outcomes: [],
    sample: { file_path: "CLAUDE.md", load_reason: "session_start" },
    match: "load_reason",
  },
  CwdChanged: { outcomes: [], sample: { old_cwd: ".", new_cwd: "src" }, envFile: true, passthrough: ["watchPaths"] },
  FileChanged: {
    outcomes: [],
    sample: { file_path: ".envrc" },
    match: "file_path",
    matchPart: /[^/]*$/,
    envFile: true,
    passthrough: ["watchPaths"],
  },
  DirectoryAdded: { outcomes: [], sample: { directory: "../docs", source: "slash_command" }, match: "source" },
  WorktreeCreate: { outcomes: ["block"], sample: { name: "feature" }, replacesAgent: true },
  WorktreeRemove: { outcomes: [], sample: { worktree_path: "feature" }, replacesAgent: true },
} as const satisfies Record<string, EventDefinition>;

/** Canonical event names are those of Codex and Claude Code. Each dialect maps its own names to these. */
export type EventName = keyof typeof EVENT_DEFINITIONS;

export const EVENTS: Readonly<Record<EventName, EventDefinition>> = EVENT_DEFINITIONS;

export function isEventName(name: string): name is EventName {
  return Object.hasOwn(EVENT_DEFINITIONS, name);
}

export const EVENT_NAMES: readonly EventName[] = Object.keys(EVENT_DEFINITIONS).filter(isEventName);
