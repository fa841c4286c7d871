import { isRecord } from "../../system/errors.ts";
import type { AgentCodec } from "../codec.ts";
import { toRecord } from "../plugins.ts";

export const codec: AgentCodec = {
  encodeResponse(response, event, replacedOutput) {
    if (event !== "PostToolUse") return response;
    // Qwen Code ignores a block that has no `continue: false`, and goes on with the turn after one that has it.
    const { decision, reason, ...fields } = response;
    const updatedToolOutput = formatToolOutput(response.continue === false ? reason : replacedOutput);
    const specific = toRecord(response.hookSpecificOutput);
    const additionalContext = [reason, specific.additionalContext].filter(Boolean).join("\n\n") || undefined;
    if (!additionalContext && !updatedToolOutput) return fields;
    return { ...fields, hookSpecificOutput: { hookEventName: event, additionalContext, updatedToolOutput } };
  },
};

function formatToolOutput(output: unknown): unknown {
  if (output === undefined || (isRecord(output) && "llmContent" in output)) return output;
  return { llmContent: typeof output === "string" ? output.trim() || "(no output)" : JSON.stringify(output) };
}
