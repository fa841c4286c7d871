import { Runner } from "@openai/agents";
import { createAgentWrapper } from "./agent.ts";
import type { Guard, GuardOptions } from "./api.ts";
import { AgentConversation } from "./conversation.ts";
import { runTurn } from "./turn.ts";

export type { ToolApproval } from "../guard/options.ts";
export type { Guard, GuardOptions } from "./api.ts";
export { TurnRefusal } from "./conversation.ts";

/** Opens the user's hooks for one conversation with agents of the OpenAI Agents SDK. */
export function createGuard(options: GuardOptions = {}): Guard {
  const conversation = new AgentConversation(options);
  const wrap = createAgentWrapper(conversation);
  const runner = options.runner ?? new Runner();
  return {
    run: (agent, input, runOptions = {}) => runTurn({ conversation, runner, wrap }, agent, input, runOptions),
    wrap,
    fire: (event, fields, fireOptions) => conversation.fire(event, fields, fireOptions),
    close: (closeOptions) => conversation.close(closeOptions),
  };
}
