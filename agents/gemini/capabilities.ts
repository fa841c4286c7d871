import type { AgentCapabilities } from "../capabilities.ts";

export const capabilities: AgentCapabilities = {
  askEvents: [],
  noRewriteEvents: [],
  usesPermissionDecision: false,
  replacesOutput: false,
  noStopEvents: ["SessionStart"],
  noContextEvents: ["PreToolUse", "Notification"],
  noMessageEvents: ["BeforeToolSelection"],
  plainTextEvents: [],
  supportsOnFailure: false,
  spillsContext: false,
  hasHandlerNames: true,
  // PostToolUse delivers the context that Gemini CLI discards on PreToolUse.
  extraEvents: ["PostToolUse"],
  rejectsLoneSurrogates: false,
  rewakeEvents: [],
};
