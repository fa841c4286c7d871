import type { AgentCapabilities } from "../capabilities.ts";

export const capabilities: AgentCapabilities = {
  askEvents: [],
  noRewriteEvents: [],
  usesPermissionDecision: true,
  replacesOutput: false,
  noStopEvents: ["PreToolUse", "PermissionRequest"],
  noContextEvents: [],
  noMessageEvents: [],
  plainTextEvents: [],
  supportsOnFailure: true,
  spillsContext: true,
  hasHandlerNames: false,
  extraEvents: [],
  rejectsLoneSurrogates: true,
  rewakeEvents: [],
};
