import type { AgentCapabilities } from "../capabilities.ts";

export const capabilities: AgentCapabilities = {
  askEvents: ["PreToolUse"],
  noRewriteEvents: [],
  usesPermissionDecision: true,
  replacesOutput: true,
  noStopEvents: ["SessionStart"],
  noContextEvents: ["Notification"],
  noMessageEvents: [],
  plainTextEvents: [],
  supportsOnFailure: true,
  spillsContext: false,
  hasHandlerNames: false,
  extraEvents: [],
  rejectsLoneSurrogates: false,
  rewakeEvents: [],
};
