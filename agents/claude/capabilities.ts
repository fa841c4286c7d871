import type { AgentCapabilities } from "../capabilities.ts";

export const capabilities: AgentCapabilities = {
  askEvents: ["PreToolUse", "PreModelSwitch"],
  noRewriteEvents: ["PreSkillShellCommand"],
  usesPermissionDecision: true,
  replacesOutput: true,
  noStopEvents: ["SessionStart"],
  noContextEvents: ["Notification"],
  noMessageEvents: ["PreCompact", "Notification", "StopFailure", "DirectoryAdded"],
  plainTextEvents: ["PreCompact"],
  maxContextChars: 10_000,
  supportsOnFailure: true,
  spillsContext: false,
  hasHandlerNames: false,
  extraEvents: [],
  rejectsLoneSurrogates: false,
  // Cursor, which runs the same entries, refuses a prompt only by `continue: false`.
  refusesPromptByStop: true,
  rewakeEvents: [
    "Stop",
    "StopFailure",
    "Interrupt",
    "SubagentStop",
    "TeammateIdle",
    "SessionStart",
    "PostCompact",
    "PostModelSwitch",
    "Notification",
    "ConfigChange",
    "DirectoryAdded",
  ],
};
