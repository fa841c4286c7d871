import type { Verdict } from "../../schemas/verdict.ts";
import type { AssistantItem, ProviderData, ToolOutcome, ToolSource, TurnError, Usage } from "./history.ts";
import type { McpContribution } from "./mcp.ts";
import type { Awaitable, SessionCall, StepCall, ThreadCall, ThreadInfo, TurnCall, TurnInfo } from "./scopes.ts";
import type { Message } from "./threads.ts";
import type { Tool } from "./tool.ts";

/** A callback whose result is ignored. On an exception or a timeout, the host emits a warning and continues. */
type Observer<Call> = (call: Call) => unknown;

/** A callback that may return a `Result`. A failure fails the turn, unless the callback's comment says otherwise. */
// biome-ignore lint/suspicious/noConfusingVoidType: a callback without a return statement must fit
type Provider<Call, Result> = (call: Call) => Awaitable<Result | undefined | void>;

/** The callbacks through which the host calls an extension. Each kind runs sequentially, in registration order. */
export interface Callbacks {
  /**
   * Fires for each new thread, including subagents. A fork starts with the history of `forkedFrom` and empty stores.
   */
  threadStart: Observer<ThreadCall & { readonly forkedFrom: string | null }>;
  /** Fires when a stored thread is reopened. A turn interrupted by a crash has been closed, without `turnAbort`. */
  threadResume: Observer<ThreadCall>;
  /** Fires when a main thread has no running turn. Once an extension starts a turn, later extensions are skipped. */
  threadIdle: Observer<ThreadCall & { readonly cause: IdleCause }>;
  threadStop: Observer<ThreadCall>;
  /**
   * Fires for a closed main thread and for each of its subagents, before the host deletes their data from `Storage`.
   * Needed only for data that is kept elsewhere. A failure aborts the deletion, which the user can repeat.
   */
  threadDelete: (call: SessionCall & { readonly thread: ThreadInfo }) => unknown;
  /** Fires after every thread has stopped, and before the extension's databases close. */
  sessionStop: Observer<SessionCall>;
  /** Fires for each thread, between turns, after this extension's settings change. */
  configChange: Observer<ThreadCall & { readonly previous: unknown }>;

  /**
   * Fires when the user sends `message` to a busy thread. The first extension to return `true` must store `message` and
   * deliver it when the thread is idle.
   */
  busyMessage: Provider<ThreadCall & { readonly message: Message }, boolean>;
  /** Runs before any other work of a turn. The first extension that returns `refuse`, or fails, prevents the turn. */
  turnAdmission: Provider<ThreadCall & { readonly turn: TurnInfo }, { readonly refuse: string }>;
  /** Followed by exactly one of `turnStop`, `turnAbort` and `turnError`. None fires for a prompt that hooks refuse. */
  turnStart: Observer<TurnCall>;
  turnStop: Observer<TurnCall & TurnStop>;
  turnAbort: Observer<TurnCall & { readonly reason: "interrupt" | "shutdown" }>;
  turnError: Observer<TurnCall & { readonly error: TurnError }>;

  /**
   * Returns text to append to the system prompt. Called before a thread's first request, and after a resume, a
   * compaction or a settings change.
   */
  threadContext: Provider<ThreadCall, string>;
  /** Returns hidden context. Called when each turn starts, and again after a compaction in that turn. */
  turnContext: Provider<TurnCall, string>;
  /** Returns hidden context for a user `message` that hooks accepted, such as a skill that `message` mentions. */
  turnInput: Provider<TurnCall & { readonly message: Message }, string>;
  /** Returns hidden context by key, before each step. A key's text is sent when changed, and again after compaction. */
  worldState: Provider<StepCall, Readonly<Record<string, string | undefined>>>;
  /** Returns the tools for one step, whose calls use these handlers. A duplicate name is rejected with a warning. */
  tools: Provider<StepCall, readonly Tool[]>;
  /**
   * Called by `threads.mcpServers`. A later extension can replace or remove an earlier one's server, with a warning.
   */
  mcpServers: Provider<ThreadCall, McpContribution>;
  /** Called just before each step's request. Later extensions see, and may override, the options of earlier ones. */
  modelRequest: Provider<StepCall & { readonly request: ModelRequest }, RequestOptions>;
  /**
   * Fires after each model response, before its tool calls run, and for a `ToolResult.usage`. A subagent's usage is
   * reported on its own thread.
   */
  tokenUsage: Observer<TurnCall & { readonly usage: Usage }>;
  /**
   * May replace `item.text` before `item` is committed. On a failure, `item` is committed unchanged, with a warning.
   */
  turnItem: Provider<StepCall & { readonly item: AssistantItem }, { readonly text: string }>;
  /** Fires after the history is replaced by a summary, and before the next request is built. */
  compaction: Observer<TurnCall & { readonly trigger: "auto" | "manual" }>;

  /** Fires when the model calls a tool, before hooks run. */
  toolStart: Observer<StepCall & ToolFacts>;
  /** Fires exactly once for each `toolStart`, including refused calls. */
  toolFinish: Observer<StepCall & ToolFacts & { readonly outcome: ToolOutcome }>;
  /**
   * Called when a tool call needs approval and no hook decided. The first `Approval` returned is final. After a
   * callback fails, only the user can approve.
   */
  approvalReview: Provider<StepCall & Review, Approval>;
  /** Fires when an extension calls `threads.announceSkill`. */
  skillInvocation: Observer<TurnCall & { readonly skill: SkillUse }>;
}

export type Kind = keyof Callbacks;

/** The return value of `Extension.setup`. */
export interface Contributors<Api = unknown> extends Partial<Callbacks> {
  /** Slash commands, keyed by name without the slash. A command runs immediately, even during a turn. */
  commands?: Readonly<Record<string, Command>>;
  /** The extension's public API, which `session.api(extension)` returns. */
  api?: Api;
}

export interface Command {
  /** The argument syntax, such as `[objective | pause]`. */
  readonly usage?: string;
  readonly description: string;
  /** The return value of `run` is shown to the user. An exception is shown as an error. */
  readonly run: Provider<ThreadCall & { readonly args: string }, string>;
}

/**
 * The last turn's status, `opened` for a newly opened thread, or `wake` for a timer, message, mode or settings change.
 */
export type IdleCause = TurnStatus | "opened" | "wake";

/**
 * `blocked`: a hook refused the prompt. `stopped`: a hook returned `continue: false`. `capped`: the turn reached the
 * limit on steps or on Stop hook blocks.
 */
export type TurnStatus = "completed" | "blocked" | "stopped" | "capped" | "interrupted" | "failed";

export interface TurnStop {
  readonly status: "completed" | "stopped" | "capped";
  readonly reason: string | null;
  /**
   * The verdict of the Stop hooks, or of the hook that stopped the turn. For a capped turn, `null` unless Stop hooks
   * had blocked.
   */
  readonly verdict: Verdict | null;
  /** The text of the last assistant message in this turn. */
  readonly reply: string;
}

/** The call metadata that `toolStart` and `toolFinish` receive. Excludes the tool's input and output. */
export interface ToolFacts {
  readonly callId: string;
  readonly name: string;
  readonly source: ToolSource;
}

export interface RequestOptions {
  readonly maxOutputTokens?: number;
  readonly temperature?: number;
  readonly headers?: Readonly<Record<string, string>>;
  readonly providerOptions?: ProviderData;
}

export interface ModelRequest extends RequestOptions {
  readonly model: string;
  readonly tools: readonly string[];
}

export interface ApprovalRequest {
  readonly id: string;
  readonly threadId: string;
  readonly turnId: string | null;
  /** The `id` of the call's future history item. `null` for a request from an extension. */
  readonly itemId: string | null;
  /** The name of the tool, or of the requesting extension. */
  readonly tool: string;
  /** The effective tool input, after any rewrite by a hook. */
  readonly input: unknown;
  readonly reason: string;
}

export interface Review {
  readonly request: ApprovalRequest;
  /** `true` if a hook returned `ask` or failed; `false` if only `Tool.approval` requires approval. */
  readonly hookAsked: boolean;
}

export interface Approval {
  readonly approved: boolean;
  /** Sent to the model if `approved` is `false`. */
  readonly reason?: string | undefined;
}

export interface SkillUse {
  readonly name: string;
  readonly path: string;
  readonly by: "user" | "model";
}
