import type { SkillUse } from "./contributors.ts";
import type { Item } from "./history.ts";
import type { ResolvedMcpServer } from "./mcp.ts";
import type { Mode, ThreadInfo, TurnInfo } from "./scopes.ts";
import type { SubagentRequest, SubagentResult, TreeMember } from "./subagents.ts";

/** The operations that an extension can request on this session's open threads. The host may refuse a request. */
export interface Threads {
  /** Returns `undefined` if `threadId` is not open in this session. */
  get(
    threadId: string,
  ): { readonly thread: ThreadInfo; readonly mode: Mode; readonly turn: TurnInfo | null } | undefined;
  /**
   * Returns the committed items, including compacted ones, filtered by `options.turnId` if set. Empty if `threadId` is
   * not open in this session.
   */
  history(threadId: string, options?: { readonly turnId?: string }): readonly Item[];
  /**
   * Returns the main thread of `threadId`'s tree, then its subagents in order of creation, including closed ones. Empty
   * if `threadId` is not open in this session.
   */
  listTree(threadId: string): readonly TreeMember[];
  /** Returns whether `messageId` is in the thread's history, was refused by a hook, or was interrupted by the user. */
  answered(threadId: string, messageId: string): boolean;

  /**
   * Reserves the thread synchronously, or refuses. Resolves when the turn is admitted, not when the turn ends.
   * `threadIdle` fires again after a `busy` or `input-pending` refusal, and when plan mode ends.
   */
  startIfIdle(threadId: string, input: TurnRequest): Promise<StartResult>;
  /**
   * Adds hidden `context` to the running turn, which takes another step unless its step limit is reached. Returns
   * `false` if no turn can still read `context`.
   */
  inject(threadId: string, context: string): boolean;
  /**
   * Limits the running turn to `steps` more model requests; a turn that needs more ends as `capped`. The current step's
   * tool calls still run. An existing limit is never raised. Returns `false` if no turn is running.
   */
  limitSteps(threadId: string, steps: number, reason: string): boolean;
  /**
   * Fires `threadIdle` at `time` on the session's clock; until then the thread is not settled. Each extension has one
   * timer per thread, which a `time` of `null` cancels. Timers are not persisted.
   */
  wakeAt(threadId: string, time: number | null): void;

  /** Runs `command` in the workspace sandbox. No hook runs, so `command` must come from the user, not the model. */
  exec(threadId: string, command: string, options?: ExecOptions): Promise<ExecResult>;
  /** Grants the sandboxed tools of this thread and its subagents read access to `path`, until the thread closes. */
  share(threadId: string, path: string): void;
  /** Sends `question` on an isolated, ephemeral thread with no history, tools or hooks. Rejects if that turn fails. */
  askModel(threadId: string, question: ModelQuestion): Promise<string>;
  /**
   * Runs a subagent of the main thread `threadId`, with the same hooks, tools and concurrency limit as an `Agent` call.
   * Resolves when the subagent's turn ends, with any status. Rejects if that turn does not start.
   */
  runSubagent(threadId: string, request: SubagentRequest): Promise<SubagentResult>;
  /**
   * Asks the user to confirm `question`, bypassing hooks and reviewers. Resolves to `false` if there is no user to ask.
   */
  confirm(threadId: string, question: string, options?: { readonly signal?: AbortSignal }): Promise<boolean>;
  /**
   * Runs the UserPromptSubmit hooks of an open or stored thread on `prompt`, and asks the user if a hook fails. Call
   * `reviewPrompt` before user text reaches the model as context. Rejects only if `signal` aborts or the thread closes.
   */
  reviewPrompt(
    threadId: string,
    prompt: string,
    options?: { readonly signal?: AbortSignal | undefined },
  ): Promise<PromptReview>;
  /** False only if the thread is open in this session and `reviewPrompt` would accept any text. */
  hasPromptHooks(threadId: string): boolean;
  /** Returns this thread's hookcell and agent config directories, most trusted first. A directory need not exist. */
  configFolders(threadId: string): readonly ConfigFolder[];
  /**
   * Merges each `mcpServers` contribution over the servers of config files and plugins. Rejects if a contributor fails.
   */
  mcpServers(threadId: string): Promise<readonly ResolvedMcpServer[]>;
  /** Notifies `skillInvocation` contributors and front ends of `skill`. Does nothing unless a turn is running. */
  announceSkill(threadId: string, skill: SkillUse): Promise<void>;
}

export type PromptReview = { readonly accepted: true } | { readonly accepted: false; readonly reason: string };

export interface ConfigFolder {
  /** Such as `~/.claude`, `PROJECT/.agents`, or the root of a plugin. */
  readonly path: string;
  readonly source: "managed" | "user" | "project" | "plugin";
  /** The real path of the project or plugin; symlinks must resolve inside `root`. `null` for other sources. */
  readonly root: string | null;
  /** The plugin's name, if `source` is `plugin`. */
  readonly plugin?: string;
  /** Returns how the agents that read this directory restrict `skill`. `skill.path` is the real path of its SKILL.md. */
  getSkillRestriction?(skill: { readonly name: string; readonly path: string }): "disabled" | "user-only" | undefined;
}

export interface Message {
  /** Becomes the `id` of the message's history item. */
  readonly id: string;
  readonly text: string;
}

/**
 * Hidden `context` starts an automatic turn. `message` starts a user turn, which runs hooks and is allowed in plan
 * mode.
 */
export type TurnRequest = ({ readonly context: string } | { readonly message: Message }) & {
  /** Called after admission, synchronously with the start of the turn. Returning `false` withdraws the request. */
  readonly stillWanted?: () => boolean;
};

export type StartResult =
  | { readonly started: true; readonly turnId: string }
  | { readonly started: false; readonly reason: StartRefusal; readonly detail: string };

export type StartRefusal =
  "busy" | "input-pending" | "plan-mode" | "draining" | "not-open" | "not-admitted" | "withdrawn";

export interface ExecOptions {
  /** Whether the command may write to the workspace. Has no effect in plan mode. Default: `false`. */
  readonly write?: boolean;
  /** Default: ten minutes. */
  readonly timeoutMs?: number;
  readonly stdin?: string;
  readonly signal?: AbortSignal;
}

/** `not-started` covers a missing sandbox, and a program that the shell could not find or execute. */
export type ExecResult = {
  readonly stdout: string;
  readonly stderr: string;
  /** What the sandbox denied, as a phrase such as "read .env or connect to example.com". Absent if it denied nothing. */
  readonly denied?: string;
} & (
  | { readonly kind: "exited"; readonly code: number }
  | { readonly kind: "timeout" | "overflow" | "cancelled" }
  | { readonly kind: "not-started"; readonly why: string }
  | { readonly kind: "resource-limit"; readonly why: string }
);

export interface ModelQuestion {
  /** The whole system prompt. */
  readonly instructions: string;
  readonly prompt: string;
  /** `PROVIDER/NAME`. Default: the session's model. */
  readonly model?: string | undefined;
  /**
   * The JSON Schema of the answer. Each object must require all its properties, and allow no others. A model without
   * structured output only gets it as an instruction, so validate the answer.
   */
  readonly schema?: object | undefined;
  readonly signal?: AbortSignal | undefined;
}
