import { DIALECTS } from "../../schemas/dialects.ts";
import type { AgentCapabilities } from "../capabilities.ts";

export const capabilities: AgentCapabilities = {
  askEvents: ["PreToolUse"],
  noRewriteEvents: [],
  usesPermissionDecision: true,
  replacesOutput: false,
  noStopEvents: DIALECTS.copilot.events,
  noContextEvents: [],
  noMessageEvents: [],
  plainTextEvents: [],
  supportsOnFailure: false,
  spillsContext: false,
  hasHandlerNames: false,
  extraEvents: [],
  rejectsLoneSurrogates: true,
  rewakeEvents: [],
};
