import type { Tool } from "@openai/agents";
import { HookcellError } from "../../system/errors.ts";
import type { AnyAgent, Guard } from "./api.ts";
import type { AgentConversation } from "./conversation.ts";
import { createGuardrails } from "./guardrails.ts";
import { resolveMcpToolName } from "./mcp-names.ts";

/** Returns the function for `Guard.wrap`. It returns one copy for each agent, so handoffs may form cycles. */
export function createAgentWrapper(conversation: AgentConversation): Guard["wrap"] {
  const { names = {}, unguardedTools = [] } = conversation.options;
  const aliases = new Map(Object.entries(names));
  const copies = new WeakMap<AnyAgent, AnyAgent>();
  const guardedTools = new WeakSet<Tool>();

  /** Modifies `tool`. The SDK finds a tool's parser and MCP server by its `invoke`, which must stay the same. */
  function addGuardrails<TTool extends Extract<Tool, { type: "function" }>>(
    tool: TTool,
    getName = async () => tool.name,
  ): TTool {
    guardedTools.add(tool);
    return Object.assign(
      tool,
      createGuardrails(conversation, { ...tool }, async () => aliases.get(tool.name) ?? getName()),
    );
  }

  function guardTool(tool: Tool): Tool {
    if (guardedTools.has(tool)) return tool;
    // Only the result of `Agent.asTool` has the method `on`.
    const isSubagent = "on" in tool;
    const isExempt = unguardedTools.includes(tool.name);
    if (tool.type === "function" && (!isSubagent || isExempt)) return addGuardrails({ ...tool });
    if (isExempt) return tool;
    throw new HookcellError(
      "tool-unguardable",
      `The tool "${tool.name}" ${isSubagent ? "runs an unguarded agent" : `has the type "${tool.type}", whose calls hooks cannot stop`}.`,
      `${isSubagent ? "Create it with guard.wrap(agent).asTool()" : "Use a function tool"}, or list it in \`unguardedTools\`.`,
    );
  }

  function wrap<TAgent extends AnyAgent>(agent: TAgent): TAgent {
    if (copies.has(agent)) return copies.get(agent) as TAgent;
    if ("capabilities" in agent)
      throw new HookcellError(
        "agent-unguardable",
        `The sandbox agent "${(agent as AnyAgent).name}" adds tools that hooks cannot stop.`,
        "Use an Agent with function tools.",
      );
    // Unlike `agent.clone`, this keeps the subclass and the listeners.
    const copy: TAgent = Object.assign(Object.create(Object.getPrototypeOf(agent)), agent);
    Object.assign(copy, {
      tools: agent.tools.map(guardTool),
      handoffs: [],
      getAllTools: async (...args) => (await agent.getAllTools.apply(copy, args)).map(guardTool),
      getMcpTools: async (...args) =>
        (await agent.getMcpTools.apply(copy, args)).map((tool) =>
          tool.type === "function" ? addGuardrails({ ...tool }, () => resolveMcpToolName(copy, tool.name)) : tool,
        ),
      clone: (config) => wrap(agent.clone(config)),
    } satisfies Partial<AnyAgent>);
    copy.asTool = ((options: never) => addGuardrails(agent.asTool.call(copy, options) as never)) as never;
    copies.set(agent, copy).set(copy, copy);
    try {
      copy.handoffs = agent.handoffs.map(wrapHandoff);
    } catch (error) {
      copies.delete(agent);
      throw error;
    }
    return copy;
  }

  function wrapHandoff(target: AnyAgent["handoffs"][number]): AnyAgent["handoffs"][number] {
    if (!("onInvokeHandoff" in target)) return wrap(target);
    return target.clone({
      agent: wrap(target.agent),
      agentName: target.agentName,
      onInvokeHandoff: async (...args) => wrap(await target.onInvokeHandoff(...args)),
    });
  }

  return wrap;
}
