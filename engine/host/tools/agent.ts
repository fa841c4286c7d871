import { AGENT_NAME_PATTERN } from "../state/tree.ts";
import type { BuiltinWithSchema } from "./builtin.ts";

const inputSchema = {
  type: "object",
  required: ["prompt"],
  properties: {
    prompt: { type: "string", minLength: 1, description: "The whole task: the subagent sees nothing else." },
    description: { type: "string", description: "The task, in a few words." },
    name: { type: "string", pattern: AGENT_NAME_PATTERN, description: "Identifies the subagent. Default: agent-N." },
    subagent_type: { type: "string", description: '"review" can only read. Default: "default".' },
  },
} as const;

export const AGENT: BuiltinWithSchema<typeof inputSchema> = {
  name: "Agent",
  description:
    "Gives a task to a subagent with a fresh context and the same tools, and returns its last message. Consecutive " +
    "Agent calls in one reply run at the same time in the same workspace, so give them independent tasks.",
  inputSchema,
  // The subagent inherits plan mode.
  readOnly: true,
  isConcurrent: true,
  formatResponse: (text, { prompt }) => ({ prompt, content: [{ type: "text", text }] }),
  async run({ prompt, name, subagent_type }, { thread, signal: turnSignal }, { itemId, stepSignal }) {
    const signal = AbortSignal.any([turnSignal, stepSignal]);
    const kind = subagent_type === "review" ? "review" : "subagent";
    const task = { kind, prompt, name, itemId, signal } as const;
    const { status, reason, reply } = await thread.dependencies.runSubagent(thread, task);
    signal.throwIfAborted();
    if (status === "completed") return reply;
    return { errorCode: `subagent-${status}`, text: `The subagent ended as ${status}: ${reason}\n${reply}`.trimEnd() };
  },
};
