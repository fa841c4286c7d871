// A program on the OpenAI Agents SDK. It runs one turn for each line of stdin, and prints each result as JSON.
import "./openai-client.mjs";
import { execSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import {
  Agent,
  handoff,
  MCPServerStdio,
  ToolGuardrailFunctionOutputFactory as Output,
  RunState,
  run,
  tool,
  webSearchTool,
} from "@openai/agents";
import { createGuard } from "hookcell/openai-agents";
import { z } from "zod";

const { hasApprover, hasMcpServer } = JSON.parse(process.argv[2]);
const printJson = (value) => console.log(JSON.stringify(value));
const rejectIf = (condition) => (condition ? Output.rejectContent("caller_reason") : Output.allow());

const shell = tool({
  name: "shell",
  description: "Runs a command.",
  parameters: z.object({ command: z.string() }),
  execute: ({ command }) => execSync(command, { encoding: "utf8" }),
  needsApproval: async (_context, { command }) => command.includes("sensitive"),
  inputGuardrails: [{ name: "caller", run: async ({ toolCall }) => rejectIf(toolCall.arguments.includes("caller")) }],
  outputGuardrails: [{ name: "caller", run: async ({ output }) => rejectIf(output.includes("private_output")) }],
});
const write = tool({
  name: "Write",
  description: "Writes a file.",
  parameters: z.object({ file_path: z.string(), content: z.string() }),
  execute: ({ file_path, content }) => writeFileSync(file_path, content),
  needsApproval: true,
});
const serverPath = fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-everything/dist/index.js"));
const mcpServers = hasMcpServer
  ? [
      new MCPServerStdio({
        name: "demo",
        command: process.execPath,
        args: [serverPath],
        clientSessionTimeoutSeconds: 300,
      }),
    ]
  : [];
await mcpServers[0]?.connect();

const guard = createGuard({
  names: { shell: "Bash" },
  approve: hasApprover ? ({ input }) => input.command.includes("approved") : undefined,
  onMessage: (text) => printJson({ type: "hookcell", text }),
});
const createAgent = (name, fields) => new Agent({ name, model: "gpt-5.5", tools: [shell, write], ...fields });
const [direct, configured, subagent] = ["direct", "configured", "subagent"].map((name) => createAgent(name));
const agent = createAgent("main", {
  tools: [shell, write, guard.wrap(subagent).asTool({ toolName: "subagent" })],
  handoffs: [direct, handoff(configured)],
  mcpServers,
});
direct.handoffs.push(agent);

/** Approves every call for which the SDK pauses, in a state that was serialized. */
async function runAndApprove(prompt, restoredAgent = guard.wrap(agent)) {
  let result = await guard.run(agent, prompt, { maxTurns: null });
  while (result.interruptions.length > 0) {
    const state = await RunState.fromString(restoredAgent, result.state.toString());
    for (const interruption of state.getInterruptions()) state.approve(interruption);
    result = await guard.run(agent, state, { maxTurns: null });
  }
  return result;
}

/** Prompts that select another way to run the turn. */
const SCENARIOS = new Map(
  Object.entries({
    hostedTool: () => guard.run(createAgent("hosted", { tools: [webSearchTool()] }), "Go on."),
    unguardedSubagent: () => guard.run(createAgent("parent", { tools: [subagent.asTool({})] }), "Go on."),
    unguardedState: () => runAndApprove("Go on.", agent),
    async stream() {
      const result = await run(guard.wrap(agent), "Go on.", { stream: true });
      await result.completed;
      return result;
    },
    async closed() {
      await guard.close();
      return run(guard.wrap(agent), "Go on.");
    },
  }),
);

for await (const line of createInterface({ input: process.stdin })) {
  const prompt = JSON.parse(line).message.content;
  await (SCENARIOS.get(prompt) ?? runAndApprove)(prompt).then(
    ({ finalOutput }) => printJson({ type: "result", finalOutput }),
    ({ code, outcome, message }) => printJson({ type: "result", code, outcome, message }),
  );
}
await Promise.all([guard.close(), mcpServers[0]?.close()]);
