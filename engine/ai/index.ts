import type { Tool, ToolSet } from "ai";
import { HookcellError } from "../../system/errors.ts";
import { Conversation } from "../guard/conversation.ts";
import { isStop } from "../guard/refusal.ts";
import type { Guard, GuardOptions } from "./api.ts";
import { guardTool } from "./tool.ts";

export type { ToolApproval } from "../guard/options.ts";
export { ToolRefusal } from "../guard/refusal.ts";
export type { Guard, GuardOptions } from "./api.ts";

/** Wraps each tool in `tools` so that the user's hooks run before and after every call. */
export function guardTools<Tools extends ToolSet>(tools: Tools, options: GuardOptions<Tools> = {}): Guard<Tools> {
  const executableTools = Object.entries(tools).map(([name, tool]) => {
    if (tool.execute && !isRebound(tool)) return { name, tool, execute: tool.execute.bind(tool) };
    const reason = tool.execute ? "gets its execute function from the SDK" : "has no execute function";
    throw new HookcellError(
      "tool-unguardable",
      `The tool "${name}" ${reason}, so it runs where hooks cannot stop it.`,
      `To offer it unguarded, add it afterwards: { ...guard.tools, ${name} }.`,
    );
  });
  const conversation = new Conversation(options);
  const aliases = new Map<string, string | undefined>(Object.entries(options.names ?? {}));
  const guardedEntries = executableTools.map((entry) => [
    entry.name,
    guardTool(conversation, { ...entry, approve: options.approve, alias: aliases.get(entry.name) ?? entry.name }),
  ]);
  return {
    tools: Object.fromEntries(guardedEntries),
    stopped: ({ steps }) => steps.at(-1)?.content.some((part) => "error" in part && isStop(part.error)) ?? false,
    fire: (event, fields, callOptions) => conversation.fire(event, fields, callOptions),
    close: (callOptions) => conversation.close(callOptions),
  };
}

/** Whether the SDK replaces `tool.execute` at each step, as it does for tool search and code mode. */
function isRebound(tool: Tool): boolean {
  return Symbol.for("vercel.ai.toolSearch") in tool || "experimental_toolCaller" in tool;
}
