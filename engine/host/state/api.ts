import type {
  Approval,
  ApprovalRequest,
  Awaitable,
  Clock,
  Extension,
  Item,
  Mode,
  Seed,
  ThreadInfo,
  ToolDefinition,
  ToolResult,
  TurnInfo,
} from "../../../extensions/api/index.ts";
import type { Hooks, HooksOptions } from "../../../hooks/runtime/index.ts";
import type { HostEvent, TurnEnd } from "./events.ts";
import type { Model, ModelCapabilities } from "./model.ts";

export interface SessionOptions {
  /** `openai/NAME`, `anthropic/NAME`, `compatible/NAME`, or an AI SDK model. Required only to run turns. */
  model?: string | Model | undefined;
  /** The server of `model`'s provider. Default: `OPENAI_BASE_URL` or `ANTHROPIC_BASE_URL`, then the public API. */
  baseUrl?: string | undefined;
  /** Overrides the built-in capabilities of `model`. `limits.contextWindow` overrides its window. */
  modelCapabilities?:
    | { [Name in Exclude<keyof ModelCapabilities, "contextWindow">]?: ModelCapabilities[Name] | undefined }
    | undefined;
  /** The default working directory of threads. Default: `process.cwd()`. */
  cwd?: string | undefined;
  /** Replaces `process.env` as the source of `HOME`, the XDG directories and the model's API key. */
  env?: HooksOptions["env"];
  /** Selects the hooks that each thread loads. Default: those in every agent's config files and in hookcell's. */
  hooks?: Omit<HooksOptions, "cwd" | "env"> | undefined;
  /** Contributors run in the order of this array. */
  extensions?: readonly Extension[] | undefined;
  /** Settings keyed by extension name. A function is called again before each turn. */
  settings?: Settings | (() => Settings) | undefined;
  /** Replaces the default first paragraph of the system prompt. */
  instructions?: string | undefined;
  /** Requests approval from the user. If omitted, a request that no hook or reviewer approves is refused. */
  approve?: ((request: ApprovalRequest, signal: AbortSignal) => Awaitable<Approval | boolean>) | undefined;
  /** Whether `approve` can reach the user of a thread. If not, a prompt hook's `ask` blocks. Default: always. */
  canApprove?: ((threadId: string) => boolean) | undefined;
  onEvent?: ((event: HostEvent) => void) | undefined;
  onMetric?: ((metric: Metric) => void) | undefined;
  clock?: Clock | undefined;
  limits?: { [Name in keyof Limits]?: number | undefined } | undefined;
}

export type Settings = Readonly<Record<string, unknown>>;

export interface Limits {
  /** The model's context window, in tokens. Default: that of the model's capabilities, or 128,000. */
  contextWindow: number;
  /** Maximum tokens in one tool result. Default: the lesser of 10,000 and a quarter of `contextWindow`. */
  toolResultTokens: number;
  /** Maximum steps in one turn. Default: 500. */
  stepsPerTurn: number;
  /** Maximum subagents that run at once under one main thread. Further ones are queued. Default: 4. */
  concurrentSubagents: number;
  /** Maximum attempts for one model request, including the first. Default: 5. */
  attempts: number;
  /** Inactivity timeout of a model's response stream. Default: 300,000 (five minutes). */
  stallMs: number;
  /** Timeout of one contributor callback. Default: 10,000. */
  deadlineMs: number;
}

export interface Metric {
  extension: string;
  kind: "count" | "record";
  name: string;
  value: number;
  tags: Readonly<Record<string, string>>;
}

export interface Session {
  startThread(options?: ThreadOptions): Promise<Thread>;
  /**
   * Rejects if another session has the thread open. Mode, tool policy and dynamic tools default to the stored values.
   */
  resumeThread(id: string, options?: Omit<ThreadOptions, "cwd" | "ephemeral">): Promise<Thread>;
  /**
   * Copies the finished turns of thread `id`, up to `throughTurn`, to a new thread. `id` may be open in any session.
   */
  forkThread(id: string, options?: ForkOptions): Promise<Thread>;
  /** Returns the main thread `id` if it is open in this session. */
  thread(id: string): Thread | undefined;
  /**
   * Lists the stored main threads of this session's project, or of every project if `all` is set, latest turn first.
   */
  listThreads(options?: { all?: boolean }): ThreadSummary[];
  /** Reads the metadata of thread `id`, without loading its event log. */
  readThreadHeader(id: string): ThreadHeader;
  /** Reads the event log of thread `id` without opening the thread. */
  readThread(id: string): ThreadHeader & { events: HostEvent[] };
  /**
   * Deletes the main thread `id`, its subagents' threads, and all extensions' data for them. Resolves to the deleted ids.
   * If this session has the thread open, interrupts and closes it first. Rejects if another session has it open.
   */
  deleteThread(id: string): Promise<string[]>;
  /** Lists the hooks that a new thread in `cwd` would load. */
  listHooks(cwd?: string): Promise<ReturnType<Hooks["list"]>>;
  /** Returns the function that unsubscribes. */
  subscribe(listener: (event: HostEvent) => void): () => void;
  /** The operations that an extension's `setup` returned as `api`. */
  api<Api>(extension: Extension<Api>): Api;
  /** Replaces one extension's settings, from each thread's next turn on. */
  configure(extension: string, settings: unknown): void;
  readonly commands: readonly { name: string; usage?: string; description: string }[];
  /**
   * Refuses new turns, waits up to `graceMs` for running turns and background tasks, then cancels them. Default: 10,000
   * for turns, and 30,000 for background tasks.
   */
  close(options?: { graceMs?: number }): Promise<void>;
}

export interface ThreadOptions {
  cwd?: string | undefined;
  ephemeral?: boolean | undefined;
  mode?: Mode | undefined;
  /** Read-only values, such as `seed(TOOL_POLICY, { deny: ["Bash"] })`. */
  seeds?: readonly Seed[] | undefined;
  /** Tools that the embedding program implements. Their definitions are stored with the thread. */
  dynamicTools?: readonly ToolDefinition[] | undefined;
  /** Handles calls to `dynamicTools`. If omitted, the thread has no dynamic tools. */
  onDynamicCall?: ((call: DynamicCall) => Awaitable<string | ToolResult>) | undefined;
  /** Sets `Tool.exactNumbers` on the dynamic tools. */
  exactNumbers?: boolean | undefined;
}

export interface ForkOptions extends ThreadOptions {
  /** The id of the last turn to copy. */
  throughTurn?: string | undefined;
}

export interface DynamicCall {
  threadId: string;
  turnId: string;
  callId: string;
  name: string;
  input: Record<string, unknown>;
  signal: AbortSignal;
}

export interface ThreadSummary {
  id: string;
  cwd: string;
  project: string;
  createdAt: number;
  updatedAt: number;
}

export interface ThreadHeader {
  thread: ThreadInfo;
  /** The text of the first user message, or `""` if there is none. */
  firstMessage: string;
  createdAt: number;
  updatedAt: number;
}

export interface Thread {
  readonly id: string;
  readonly info: ThreadInfo;
  readonly mode: Mode;
  /** The turn that is running. */
  readonly turn: TurnInfo | null;
  /** Starts a turn. If the thread is busy, queues `text` instead, and `turnId` is `null`. */
  send(text: string): Promise<{ messageId: string; turnId: string | null }>;
  /** Sends `text`, and resolves when the turn that handles it ends, even if that turn fails. */
  run(text: string): Promise<TurnEnd>;
  /** Summarises history in a separate turn. */
  compact(): Promise<TurnEnd>;
  /** Runs an extension's command, such as `/goal pause`, and resolves to the output for the user. */
  command(line: string): Promise<string | undefined>;
  /** Resolves once the running turn has ended. */
  interrupt(): Promise<void>;
  /** Applies from the next turn. */
  setMode(mode: Mode): void;
  /** Resolves when no turn runs, no extension starts one, and none has a timer set; or when the thread closes. */
  settled(): Promise<void>;
  history(): readonly Item[];
  /** The hooks that were declared when the thread opened. */
  hooks(): ReturnType<Hooks["list"]>;
  close(options?: { graceMs?: number }): Promise<void>;
}
