import type { Dialect } from "./dialect.ts";
import { EVENT_NAMES, type EventName, isEventName } from "./events.ts";

export const AGENTS = ["codex", "claude", "gemini", "copilot", "qwen"] as const;

/** An agent, or the dialect that its hooks speak. */
export type Agent = (typeof AGENTS)[number];

/** The dialect of hookcell's own files, of sample payloads, and of the names by which hookcell identifies tools. */
export const DEFAULT_DIALECT = "claude" satisfies Agent;

/** The agents' names, for help and error messages. */
export const AGENT_CHOICES = `${AGENTS.slice(0, -1).join(", ")} or ${AGENTS.at(-1)}`;

export type { Dialect };

const splitWords = (text: string): string[] => text.split(/\s+/);

const COMMON = [
  "SessionStart",
  "SessionEnd",
  "UserPromptSubmit",
  "PreToolUse",
  "PostToolUse",
  "PreCompact",
  "Stop",
] as const;
const CODEX_ONLY: readonly EventName[] = ["PreModelRequest", "PostModelRequest"];
const GEMINI_ONLY: readonly EventName[] = ["BeforeModel", "AfterModel", "BeforeToolSelection"];

export const DIALECTS: Readonly<Record<Agent, Dialect>> = {
  codex: {
    title: "Codex",
    events: [
      ...COMMON,
      ...CODEX_ONLY,
      "PermissionRequest",
      "PostCompact",
      "SubagentStart",
      "SubagentStop",
      "Interrupt",
    ],
    eventNames: {},
    toolNames: { Agent: "spawn_agent" },
    toolAliases: { apply_patch: ["Edit", "Write"], spawn_agent: ["Agent"] },
    inputNames: {},
    urlsInPrompt: false,
    patchTool: "apply_patch",
    mcpSeparator: "__",
    timeoutUnitMs: 1000,
    defaultTimeoutMs: 600_000,
    eventTimeoutMs: { SessionEnd: 1000, Interrupt: 1000 },
    shell: "bash",
    regex: "re2",
    namesAreRegex: false,
    allowApproves: false,
    rewriteKey: "updatedInput",
    rewriteNeedsAllow: true,
    permissionExtras: false,
    textIsContext: true,
    stopContextBlocks: false,
    textOutputEvents: [],
    regexTrigger: /[^\w|]/,
    sequentialOrdersEvent: false,
    zeroTimeoutMs: 1000,
    tools: splitWords("Bash apply_patch Edit Write spawn_agent Agent create_goal get_goal update_goal"),
    handlerTypes: ["command", "mcp_tool"],
    commandTypes: ["command"],
    handlerFields: splitWords(`type command commandWindows timeout async statusMessage onFailure additionalContextLimit
      includeWorkspaceRoots`),
    groupFields: ["matcher", "hooks"],
    variables: [],
    pluginVariables: splitWords("PLUGIN_ROOT PLUGIN_DATA CLAUDE_PLUGIN_ROOT CLAUDE_PLUGIN_DATA"),
    separator: /\|/,
    sessionVariables: [],
    maxTimeoutMs: { SessionEnd: 3000, Interrupt: 3000 },
    reportsMaxTimeout: true,
    cannotBlock: ["PreModelRequest", "PostModelRequest", "SessionEnd"],
    strict: {
      topKeys: ["hooks", "description"],
      types: ["command", "mcp_tool", "prompt", "agent"],
      onFailure: ["continue", "block"],
    },
  },
  claude: {
    title: "Claude Code",
    events: EVENT_NAMES.filter((name) => !CODEX_ONLY.includes(name) && !GEMINI_ONLY.includes(name)),
    eventNames: {},
    toolNames: {},
    toolAliases: {
      Agent: ["Task"],
      TaskStop: ["KillShell", "KillBash"],
      ListAgents: ["ListPeers"],
      SendUserMessage: ["Brief"],
      SetGoal: ["ProposeGoal"],
      ListMcpResourcesTool: ["ListMcpResources"],
      ReadMcpResourceTool: ["ReadMcpResource"],
      ReadMcpResourceDirTool: ["ReadMcpResourceDir"],
    },
    inputNames: {},
    urlsInPrompt: false,
    mcpSeparator: "__",
    timeoutUnitMs: 1000,
    defaultTimeoutMs: 600_000,
    eventTimeoutMs: { UserPromptSubmit: 30_000, PreModelSwitch: 30_000, PostModelSwitch: 30_000, SessionEnd: 1500 },
    shell: "sh",
    regex: "javascript",
    projectVariable: "CLAUDE_PROJECT_DIR",
    namesAreRegex: false,
    allowApproves: true,
    rewriteKey: "updatedInput",
    rewriteNeedsAllow: false,
    permissionExtras: true,
    textIsContext: true,
    stopContextBlocks: true,
    textOutputEvents: ["PreCompact"],
    shellTools: ["Monitor"],
    sequentialOrdersEvent: false,
    tools: splitWords(`Bash PowerShell Monitor Edit MultiEdit Write Read NotebookEdit Glob Grep LSP WebFetch WebSearch
      Agent Task Skill Workflow TodoWrite AskUserQuestion EnterPlanMode ExitPlanMode EnterWorktree ExitWorktree ToolSearch
      TaskCreate TaskGet TaskList TaskUpdate TaskOutput TaskStop KillShell KillBash GetTask CronCreate CronDelete CronList
      ScheduleWakeup RemoteTrigger PushNotification ReadNotifications ListAgents ListPeers SendMessage SendUserMessage
      Brief SendFile SendUserFile GetGoal SetGoal ProposeGoal PauseGoal ReportFindings SwitchModel EndConversation
      ListMcpResourcesTool ListMcpResources ReadMcpResourceTool ReadMcpResource ReadMcpResourceDirTool ReadMcpResourceDir
      RefreshMcpTools WaitForMcpServers SearchMcpRegistry McpEvents McpTaskCheck McpTaskResumePolling McpTaskShowQuestion
      Artifact ArtifactCheck ArtifactComments ArtifactData AskToOpenSites CodeHost DesignSync FetchInboxMessage
      GitStatusCheck ListConnectors ListPlugins ListSkills SearchPlugins SearchSkills SuggestConnectors SuggestSkills
      SuggestPluginInstall PublishPlugin SavePlugin MarkChapter NoReplyNeeded OfferChromeSetup OtherAgentsCheck Poll
      Projects SendToProject SendToProjectContext ReadWidgetContext ShareOnboardingGuide ShowOnboardingRolePicker
      ThreadsReadMessages ThreadsSendMessage WrapUp Yield BashOutput LS NotebookRead TodoRead SlashCommand`),
    handlerTypes: ["command", "http", "mcp_tool", "prompt", "agent"],
    ignoresHttpOn: ["SessionStart", "Setup"],
    commandTypes: ["command"],
    handlerFields: splitWords(`type command args shell if timeout statusMessage once async asyncRewake rewakeMessage
      rewakeSummary onFailure bindResolvedPaths`),
    groupFields: ["matcher", "hooks"],
    variables: ["CLAUDE_PROJECT_DIR"],
    pluginVariables: ["CLAUDE_PLUGIN_ROOT", "CLAUDE_PLUGIN_DATA"],
    sessionVariables: splitWords("CLAUDECODE CLAUDE_CODE_SESSION_ID CLAUDE_CODE_REMOTE CLAUDE_CODE_ENTRYPOINT"),
    envFileVariable: "CLAUDE_ENV_FILE",
    canDetach: true,
    maxTimeoutMs: { SessionEnd: 60_000 },
    cwdFollowsModel: true,
    separator: /\s*[|,]\s*/,
  },
  gemini: {
    title: "Gemini CLI",
    events: [...COMMON, ...GEMINI_ONLY, "Notification"],
    eventNames: {
      PreToolUse: "BeforeTool",
      PostToolUse: "AfterTool",
      UserPromptSubmit: "BeforeAgent",
      Stop: "AfterAgent",
      PreCompact: "PreCompress",
    },
    toolNames: {
      Bash: "run_shell_command",
      Write: "write_file",
      Edit: "replace",
      Read: "read_file",
      Glob: "glob",
      Grep: "grep_search",
      WebFetch: "web_fetch",
      WebSearch: "google_web_search",
      Agent: "invoke_agent",
      Skill: "activate_skill",
    },
    toolAliases: {},
    inputNames: {
      Glob: { path: "dir_path" },
      Grep: { path: "dir_path", glob: "include_pattern" },
      Agent: { subagent_type: "agent_name" },
      Skill: { skill: "name" },
    },
    urlsInPrompt: true,
    mcpSeparator: "_",
    timeoutUnitMs: 1,
    defaultTimeoutMs: 60_000,
    eventTimeoutMs: {},
    shell: "bash",
    regex: "javascript",
    projectVariable: "GEMINI_PROJECT_DIR",
    namesAreRegex: true,
    allowApproves: false,
    rewriteKey: "tool_input",
    rewriteNeedsAllow: false,
    permissionExtras: false,
    textIsContext: false,
    stopContextBlocks: false,
    textOutputEvents: [],
    regexTrigger: /^/,
    trimsMatcher: true,
    ignoresMatcherOn: ["Notification"],
    sequentialOrdersEvent: true,
    tools: splitWords(`run_shell_command write_file replace read_file read_many_files list_directory glob grep_search
      web_fetch google_web_search write_todos ask_user activate_skill invoke_agent enter_plan_mode exit_plan_mode`),
    handlerTypes: ["command", "plugin"],
    commandTypes: ["command", "plugin"],
    handlerFields: splitWords("type command name description timeout env"),
    groupFields: ["matcher", "sequential", "hooks"],
    variables: splitWords("GEMINI_PROJECT_DIR GEMINI_CWD CLAUDE_PROJECT_DIR"),
    pluginVariables: ["extensionPath", "workspacePath"],
    sessionVariables: splitWords("GEMINI_CWD GEMINI_SESSION_ID GEMINI_PLANS_DIR"),
    expandsSettings: true,
    maxTimeoutMs: {},
    quotesVariables: true,
    separator: /\|/,
    exactSubjects: true,
  },
  copilot: {
    title: "Copilot CLI",
    events: [...COMMON, "PermissionRequest", "PostToolUseFailure", "SubagentStart", "SubagentStop", "Notification"],
    eventNames: {},
    alternateEventNames: {
      sessionStart: "SessionStart",
      sessionEnd: "SessionEnd",
      userPromptSubmitted: "UserPromptSubmit",
      preToolUse: "PreToolUse",
      permissionRequest: "PermissionRequest",
      postToolUse: "PostToolUse",
      postToolUseFailure: "PostToolUseFailure",
      agentStop: "Stop",
      subagentStart: "SubagentStart",
      subagentStop: "SubagentStop",
      preCompact: "PreCompact",
      notification: "Notification",
    },
    unsupportedEvents: ["userPromptTransformed", "errorOccurred", "ErrorOccurred"],
    toolNames: {},
    // The first alias is the tool's name in a camel-case event.
    toolAliases: {
      Bash: ["bash", "powershell"],
      Read: ["view"],
      Write: ["create"],
      Edit: ["edit", "str_replace_editor"],
      Grep: ["grep", "rg"],
      Glob: ["glob"],
      WebFetch: ["web_fetch"],
      WebSearch: ["web_search"],
      AskUserQuestion: ["ask_user"],
      TodoWrite: ["update_todo"],
      Agent: ["task", "Task"],
      apply_patch: ["Edit"],
    },
    inputNames: {
      Read: { file_path: "path" },
      Write: { file_path: "path", content: "file_text" },
      Edit: { file_path: "path", old_string: "old_str", new_string: "new_str" },
      Grep: { path: "paths" },
      Glob: { path: "paths" },
      Agent: { subagent_type: "agent_type" },
    },
    urlsInPrompt: false,
    optionalPatchTool: "apply_patch",
    mcpSeparator: "-",
    omitsMcpPrefix: true,
    timeoutUnitMs: 1000,
    defaultTimeoutMs: 30_000,
    eventTimeoutMs: {},
    shell: "bash",
    regex: "javascript",
    projectVariable: "COPILOT_PROJECT_DIR",
    namesAreRegex: false,
    allowApproves: true,
    rewriteKey: "updatedInput",
    rewriteNeedsAllow: false,
    permissionExtras: true,
    textIsContext: false,
    stopContextBlocks: false,
    textOutputEvents: [],
    sequentialOrdersEvent: false,
    tools: splitWords("Bash Read Write Edit Grep Glob WebFetch Agent Task apply_patch"),
    handlerTypes: ["command", "http", "prompt"],
    commandTypes: ["command"],
    handlerFields: splitWords("type command bash powershell timeout timeoutSec cwd env"),
    groupFields: ["matcher", "hooks"],
    hasFlatEntries: true,
    variables: ["COPILOT_PROJECT_DIR", "CLAUDE_PROJECT_DIR"],
    pluginVariables: splitWords(
      "PLUGIN_ROOT COPILOT_PLUGIN_ROOT COPILOT_PLUGIN_DATA CLAUDE_PLUGIN_ROOT CLAUDE_PLUGIN_DATA",
    ),
    sessionVariables: ["COPILOT_CLI"],
    maxTimeoutMs: {},
    separator: /\|/,
  },
  qwen: {
    title: "Qwen Code",
    events: [
      ...COMMON,
      ...([
        "PermissionRequest",
        "PermissionDenied",
        "PostToolUseFailure",
        "PostToolBatch",
        "UserPromptExpansion",
      ] as const),
      ...(["MessageDisplay", "StopFailure", "SubagentStart", "SubagentStop", "PostCompact", "Notification"] as const),
      ...(["InstructionsLoaded", "FileChanged"] as const),
    ],
    eventNames: {},
    unsupportedEvents: ["TodoCreated", "TodoCompleted", "SessionDelete"],
    toolNames: {
      Bash: "run_shell_command",
      Write: "write_file",
      Edit: "edit",
      Read: "read_file",
      Glob: "glob",
      Grep: "grep_search",
      WebFetch: "web_fetch",
      Agent: "agent",
      Skill: "skill",
    },
    toolAliases: {
      run_shell_command: ["Bash", "Shell", "ShellTool"],
      write_file: ["Write", "WriteFile", "WriteFileTool"],
      edit: ["Edit", "EditTool", "replace"],
      read_file: ["Read", "ReadFile", "ReadFileTool"],
      grep_search: ["Grep", "GrepTool", "search_file_content"],
      glob: ["Glob", "GlobTool", "FindFiles"],
      web_fetch: ["WebFetch"],
      agent: ["Agent", "Task", "task"],
      skill: ["Skill"],
    },
    inputNames: {},
    urlsInPrompt: false,
    shellTools: ["monitor"],
    mcpSeparator: "__",
    timeoutUnitMs: 1000,
    millisecondsFrom: 1000,
    defaultTimeoutMs: 60_000,
    eventTimeoutMs: {},
    shell: "bash",
    regex: "javascript",
    projectVariable: "QWEN_PROJECT_DIR",
    namesAreRegex: true,
    trimsAlternatives: true,
    allowApproves: false,
    rewriteKey: "updatedInput",
    rewriteNeedsAllow: false,
    permissionExtras: true,
    textIsContext: true,
    stopContextBlocks: false,
    textOutputEvents: ["PreCompact"],
    sequentialOrdersEvent: true,
    tools: splitWords(`run_shell_command write_file edit read_file glob grep_search web_fetch agent skill
      Bash Write Edit Read Glob Grep WebFetch Agent Task Skill`),
    handlerTypes: ["command", "http", "prompt"],
    commandTypes: ["command"],
    handlerFields: splitWords("type command args name description timeout async env shell statusMessage onFailure if"),
    groupFields: ["matcher", "sequential", "hooks"],
    variables: splitWords("QWEN_PROJECT_DIR GEMINI_PROJECT_DIR CLAUDE_PROJECT_DIR"),
    pluginVariables: ["CLAUDE_PLUGIN_ROOT", "extensionPath"],
    sessionVariables: [],
    expandsSettings: true,
    maxTimeoutMs: {},
    separator: /\s*\|\s*/,
  },
};

/** Returns the union of one list over all agents. */
export function listAcrossAgents(
  list:
    | "tools"
    | "handlerTypes"
    | "handlerFields"
    | "groupFields"
    | "variables"
    | "pluginVariables"
    | "sessionVariables",
): string[] {
  return [...new Set(AGENTS.flatMap((agent) => DIALECTS[agent][list]))];
}

export const ENV_FILE_VARIABLES = AGENTS.flatMap((agent) => DIALECTS[agent].envFileVariable ?? []);

export function isAgent(name: string): name is Agent {
  return Object.hasOwn(DIALECTS, name);
}

export function getDialectEventName(dialect: Agent, event: EventName): string {
  return DIALECTS[dialect].eventNames[event] ?? event;
}

const SPELLINGS = new Map(
  AGENTS.flatMap((agent) => EVENT_NAMES.map((event) => [getDialectEventName(agent, event), event])),
);

/** The event names of all dialects. */
export const EVENT_SPELLINGS: readonly string[] = [...SPELLINGS.keys()];

/** Returns the event that `name` denotes in any dialect. */
export function parseEventName(name: string): EventName | undefined {
  return isEventName(name) ? name : SPELLINGS.get(name);
}

const ALTERNATE_SPELLINGS = new Map(
  AGENTS.flatMap((agent) => Object.entries(DIALECTS[agent].alternateEventNames ?? {})),
);

/** Returns the event that `key` denotes in the `alternateEventNames` of `dialect`, or of any dialect by default. */
export function parseAlternateEventName(key: string, dialect?: Agent): EventName | undefined {
  const isKnown = !dialect || Object.hasOwn(DIALECTS[dialect].alternateEventNames ?? {}, key);
  return isKnown ? ALTERNATE_SPELLINGS.get(key) : undefined;
}

/** Returns the number of milliseconds in one unit of the declared `timeout`. */
export function getTimeoutUnitMs(dialect: Agent, timeout: number): number {
  const { timeoutUnitMs, millisecondsFrom = Number.POSITIVE_INFINITY } = DIALECTS[dialect];
  return timeout >= millisecondsFrom ? 1 : timeoutUnitMs;
}
