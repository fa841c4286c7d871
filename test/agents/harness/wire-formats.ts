import type { Agent } from "../../../schemas/dialects.ts";

/** One model reply: text, a shell command, or a tool call. */
export type Reply = { text: string } | { shell: string } | { tool: string; input: object };

type ResolvedReply = Exclude<Reply, { shell: string }>;

interface WireFormat {
  /** Whether the request belongs to the agent's main loop, as opposed to an auxiliary one such as title generation. */
  isMainLoopRequest(url: string, body: string): boolean;
  createShellCall(command: string): ResolvedReply;
  createEvents(reply: ResolvedReply, id: number): object[];
}

/** The streaming response format of each agent's model provider. */
export const WIRE_FORMATS: Record<Agent, WireFormat> = {
  codex: {
    isMainLoopRequest: (url) => url.endsWith("/responses"),
    createShellCall: (cmd) => ({ tool: "exec_command", input: { cmd, login: false } }),
    createEvents: (reply, id) => [
      { type: "response.created", response: { id: `resp_${id}` } },
      {
        type: "response.output_item.done",
        item:
          "text" in reply
            ? {
                type: "message",
                role: "assistant",
                id: `msg_${id}`,
                content: [{ type: "output_text", text: reply.text }],
              }
            : {
                type: "function_call",
                call_id: `call_${id}`,
                name: reply.tool,
                arguments: JSON.stringify(reply.input),
              },
      },
      {
        type: "response.completed",
        response: { id: `resp_${id}`, usage: { input_tokens: 100, output_tokens: 10, total_tokens: 110 } },
      },
    ],
  },
  claude: {
    isMainLoopRequest: (url, body) => /^\/v1\/messages(\?|$)/.test(url) && body.includes('"tools":[{'),
    createShellCall: (command) => ({ tool: "Bash", input: { command } }),
    createEvents: (reply, id) => [
      {
        type: "message_start",
        message: {
          id: `msg_${id}`,
          type: "message",
          role: "assistant",
          model: "claude-sonnet-4-5",
          content: [],
          usage: { input_tokens: 100, output_tokens: 0 },
        },
      },
      {
        type: "content_block_start",
        index: 0,
        content_block:
          "text" in reply
            ? { type: "text", text: "" }
            : { type: "tool_use", id: `toolu_${id}`, name: reply.tool, input: {} },
      },
      {
        type: "content_block_delta",
        index: 0,
        delta:
          "text" in reply
            ? { type: "text_delta", text: reply.text }
            : { type: "input_json_delta", partial_json: JSON.stringify(reply.input) },
      },
      { type: "content_block_stop", index: 0 },
      {
        type: "message_delta",
        delta: { stop_reason: "text" in reply ? "end_turn" : "tool_use" },
        usage: { output_tokens: 10 },
      },
      { type: "message_stop" },
    ],
  },
  gemini: {
    isMainLoopRequest: (url) => url.includes(":streamGenerateContent"),
    createShellCall: (command) => ({ tool: "run_shell_command", input: { command } }),
    createEvents: (reply) => [
      {
        candidates: [
          {
            content: {
              role: "model",
              parts: [
                "text" in reply ? { text: reply.text } : { functionCall: { name: reply.tool, args: reply.input } },
              ],
            },
            finishReason: "STOP",
          },
        ],
        usageMetadata: { promptTokenCount: 100, candidatesTokenCount: 10, totalTokenCount: 110 },
      },
    ],
  },
  copilot: createChatCompletionsFormat("bash"),
  qwen: createChatCompletionsFormat("run_shell_command"),
};

function createChatCompletionsFormat(shellTool: string): WireFormat {
  return {
    isMainLoopRequest: (url, body) => url.endsWith("/chat/completions") && body.includes(`"name":"${shellTool}"`),
    createShellCall: (command) => ({ tool: shellTool, input: { command, description: "Run a command" } }),
    createEvents(reply, id) {
      const chunk = { id: `chatcmpl-${id}`, object: "chat.completion.chunk", created: 1, model: "scripted" };
      const call = "tool" in reply && { name: reply.tool, arguments: JSON.stringify(reply.input) };
      const delta =
        "text" in reply
          ? { content: reply.text }
          : { tool_calls: [{ index: 0, id: `call_${id}`, type: "function", function: call }] };
      return [
        { ...chunk, choices: [{ index: 0, delta: { role: "assistant", ...delta }, finish_reason: null }] },
        {
          ...chunk,
          choices: [{ index: 0, delta: {}, finish_reason: call ? "tool_calls" : "stop" }],
          usage: { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 },
        },
      ];
    },
  };
}
