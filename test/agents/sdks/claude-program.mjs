// A program on the Claude Agent SDK. It runs one turn for each line of stdin, and prints each message as JSON.
import { createInterface } from "node:readline";
import { query } from "@anthropic-ai/claude-agent-sdk";
import { guardOptions } from "hookcell/claude-agent-sdk";

const { isUnguarded, isClosedEarly, hasCallbacks, queryOptions, options } = JSON.parse(process.argv[2]);
const printJson = (value) => console.log(JSON.stringify(value));

const callbacks = {
  async canUseTool(_name, input, { decisionReason }) {
    printJson({ type: "approval", decisionReason });
    return input.command.includes("approved")
      ? { behavior: "allow", updatedInput: input }
      : { behavior: "deny", message: "Declined" };
  },
  hooks: { PreToolUse: [{ matcher: "Bash", hooks: [decideCall] }] },
};

/** Denies the calls that contain "caller", and allows those that contain "blocked". */
async function decideCall({ tool_input: { command } }) {
  const permissionDecision = command.includes("caller") ? "deny" : command.includes("blocked") ? "allow" : undefined;
  return {
    hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision, permissionDecisionReason: "caller_reason" },
  };
}

async function* readPrompts() {
  for await (const line of createInterface({ input: process.stdin })) yield JSON.parse(line);
}

const baseOptions = {
  model: "claude-sonnet-4-5",
  permissionMode: "default",
  allowedTools: ["Bash"],
  ...(hasCallbacks && callbacks),
  ...queryOptions,
};
const onMessage = (text) => printJson({ type: "hookcell", text });
const guard = isUnguarded ? undefined : guardOptions(baseOptions, { onMessage, ...options });
if (isClosedEarly) await guard.close();
for await (const message of query({ prompt: process.argv[3] ?? readPrompts(), options: guard?.options ?? baseOptions }))
  printJson(message);
if (!isClosedEarly) await guard?.close();
