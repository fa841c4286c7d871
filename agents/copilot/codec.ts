import { quoteShellWord } from "../../system/quote.ts";
import type { AgentCodec, JsonObject } from "../codec.ts";
import { toRecord } from "../plugins.ts";
import { decodePayload, encodePayload } from "./payload.ts";

export const codec: AgentCodec = {
  decodePayload,
  encodePayload,
  encodeResponse,
  decodeHandler,
  // Only a camel-case payload tells `rg` from `grep`.
  entryKeys: { PreToolUse: "preToolUse", PostToolUse: "postToolUse", PostToolUseFailure: "postToolUseFailure" },
  // In a policy file, a group or a `command` key makes Copilot CLI deny every tool call.
  encodeEntry: ({ type, command, timeout }) => ({ type, bash: command, timeoutSec: timeout }),
};

/** Copilot CLI reads `hookSpecificOutput` only under the key PreToolUse. Elsewhere, its fields belong at the top level. */
function encodeResponse({ hookSpecificOutput, ...fields }: JsonObject): JsonObject {
  const { hookEventName, decision, updatedInput, ...specific } = toRecord(hookSpecificOutput);
  return { ...fields, ...specific, ...toRecord(decision), modifiedArgs: updatedInput };
}

function decodeHandler({ bash, powershell, timeoutSec, cwd, ...fields }: JsonObject): JsonObject {
  const command = bash ?? fields.command;
  const hasDirectory = typeof command === "string" && typeof cwd === "string" && !["", "."].includes(cwd);
  const timeout = timeoutSec ?? fields.timeout;
  return {
    ...fields,
    ...(command !== undefined && { command: hasDirectory ? `cd ${quoteShellWord(cwd)} || exit\n${command}` : command }),
    ...(timeout !== undefined && { timeout }),
    // The handler runs only on Windows.
    ...(command === undefined && powershell !== undefined && { type: "powershell" }),
  };
}
