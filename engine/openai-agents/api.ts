import type { AgentInputItem, NonStreamRunOptions, Runner, RunResult, RunState } from "@openai/agents";
import type { FireOptions } from "../../hooks/runtime/index.ts";
import type { EventName } from "../../schemas/events.ts";
import type { Payload } from "../../schemas/generated/payload.js";
import type { Verdict } from "../../schemas/verdict.ts";
import type { ApprovalCallback, ConversationOptions } from "../guard/options.ts";

/** An agent with any context and output type. */
export type AnyAgent = Parameters<Runner["run"]>[0];

export interface GuardOptions extends ConversationOptions {
  /** The `tool_name` of each tool in hook payloads, such as `{ shell: "Bash" }`. Default: the tool's name. */
  names?: Readonly<Record<string, string>> | undefined;
  /** Resolves a hook's `ask` outcome. Default: the call is refused. */
  approve?: ApprovalCallback | undefined;
  /** The names of the tools that hooks cannot stop, and that the model may use nevertheless. */
  unguardedTools?: readonly string[] | undefined;
  /** The runner that `Guard.run` uses. Default: a new `Runner`. */
  runner?: Runner | undefined;
}

/** The hooks of one conversation. */
export interface Guard {
  /** Runs one turn like the SDK's `run`, with hooks on the prompt, on each tool call and on the end of the turn. */
  run<TAgent extends AnyAgent, TContext = undefined>(
    agent: TAgent,
    input: string | AgentInputItem[] | RunState<TContext, TAgent>,
    options?: NonStreamRunOptions<TContext, TAgent>,
  ): Promise<RunResult<TContext, TAgent>>;
  /** Returns a copy of `agent` with hooks around its tools, its MCP servers' tools and those of its handoffs. */
  wrap<TAgent extends AnyAgent>(agent: TAgent): TAgent;
  /** Fires any other event, with `session_id` and `cwd` filled in. Acting on the verdict is up to the caller. */
  fire(event: EventName, fields?: Partial<Payload>, options?: FireOptions): Promise<Verdict>;
  /** Waits for async hooks, or kills them if `cancel` is set, then writes the run log. Later calls are refused. */
  close(options?: { cancel?: boolean }): Promise<void>;
}
