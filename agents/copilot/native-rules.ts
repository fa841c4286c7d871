import { BLOCK_DECISION, type NativeRules, PERMISSION_REQUEST_DECISIONS } from "../native-rules.ts";
import { PERMISSION, PERMISSION_REASON } from "../output-rules.ts";

const PERMISSION_DECISION = { path: PERMISSION, reasonPath: PERMISSION_REASON, events: ["PreToolUse"] } as const;

/** The paths are those of the output after `OutputRules.decodeText`. */
export const nativeRules: NativeRules = {
  fieldTypes: {},
  decisions: [
    ...PERMISSION_REQUEST_DECISIONS,
    { ...PERMISSION_DECISION, value: "deny", outcome: "block" },
    { ...PERMISSION_DECISION, value: "ask", outcome: "ask" },
    { ...PERMISSION_DECISION, value: "allow", outcome: "allow" },
    { ...BLOCK_DECISION, events: ["UserPromptSubmit", "PostToolUse", "Stop", "SubagentStop"] },
  ],
  jsonOnlyEvents: [],
  onFailureEvents: [],
  payloadFields: { timestamp: "2026-01-01T00:00:00.000Z" },
};
