import { BLOCK_DECISION, type NativeRules, STOP_DECISION } from "../native-rules.ts";

export const nativeRules: NativeRules = {
  fieldTypes: {},
  decisions: [
    // The turn ends as usual, and a block in the same output does not apply.
    { ...STOP_DECISION, outcome: "proceed", events: ["Stop"] },
    STOP_DECISION,
    BLOCK_DECISION,
    { ...BLOCK_DECISION, value: "deny" },
    { ...BLOCK_DECISION, value: "ask", outcome: "ask" },
  ],
  jsonOnlyEvents: [],
  onFailureEvents: [],
  payloadFields: {},
};
