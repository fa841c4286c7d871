// Converts between the JSON of a command hook and the events and results of a mod.

const COMMON_FIELDS = ["cwd", "session_root_dir", "permission_mode", "agent_type", "effort", "model", "context_window"];

/** The fields of `hookSpecificOutput` that a mod's result has under the same name. */
const RESULT_FIELDS = [
  ...["sessionTitle", "suppressOriginalPrompt", "initialUserMessage", "watchPaths", "reloadSkills", "retry"],
  ...["permissionDecision", "permissionDecisionReason", "decision", "displayContent"],
  ...["updatedToolOutput", "updatedMCPToolOutput"],
];

export function getCommonFields(payload) {
  return pickFields(payload, COMMON_FIELDS);
}

/** Rebuilds the payload of PreToolUse from `event`, which has only the tool, its id and its arguments. */
export function buildToolPayload(event, { sessionId, cwd, info, mainPayload, loopPayload }) {
  const { tool, tool_use_id, ...input } = event;
  return {
    session_id: sessionId,
    transcript_path: info.transcriptPath,
    scratchpad_dir: info.scratchpadDir,
    prompt_id: info.promptId,
    ...mainPayload,
    cwd,
    ...loopPayload,
    hook_event_name: "PreToolUse",
    tool_name: tool,
    tool_input: input,
    tool_use_id,
  };
}

/** Converts `stdout`, the gateway's response to the event `name`. `messages` are for the user. */
export function convertOutput(name, stdout) {
  const text = stdout.trim();
  // The gateway answers only PreCompact with plain text, for which a mod's result has no field.
  if (name === "PreCompact" && !text.startsWith('{"')) return { result: {}, messages: text ? [text] : [] };
  const { decision, reason, systemMessage, hookSpecificOutput: specific = {}, ...output } = JSON.parse(text || "{}");
  const stopReason = output.continue === false ? output.stopReason : undefined;
  const context = specific.additionalContext && { additionalContext: [specific.additionalContext] };
  const isDeclined = specific.action === "decline" || specific.action === "cancel";
  const result =
    name === "PreToolUse"
      ? { ...convertToolDecision(specific), ...pickFields(specific, ["updatedInput"]), ...context }
      : {
          ...((decision === "block" || isDeclined) && { block: reason ?? "A hook declined the request." }),
          ...(stopReason !== undefined && { preventContinuation: true, stopReason }),
          ...pickFields(specific, RESULT_FIELDS),
          ...context,
        };
  return { result, stopReason, messages: systemMessage?.split("\n") ?? [] };
}

function convertToolDecision({ permissionDecision, permissionDecisionReason }) {
  return permissionDecision && { [permissionDecision]: permissionDecision === "allow" || permissionDecisionReason };
}

/** A mod's result takes `true` or no value for a flag. */
function pickFields(source, names) {
  return Object.fromEntries(
    names.map((name) => [name, source[name]]).filter(([, value]) => (value ?? false) !== false),
  );
}
