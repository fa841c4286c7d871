import { BLOCK_DECISION, type NativeRules, PERMISSION_REQUEST_DECISIONS, STOP_DECISION } from "../native-rules.ts";
import { PERMISSION, PERMISSION_REASON } from "../output-rules.ts";

const PERMISSION_DECISION = { path: PERMISSION, reasonPath: PERMISSION_REASON, events: ["PreToolUse"] } as const;

/** On PostToolUse, a block has no effect without `continue: false`. */
const BLOCK_EVENTS = [
  "PreToolUse",
  "PostToolBatch",
  "UserPromptSubmit",
  "UserPromptExpansion",
  "PreCompact",
  "Stop",
  "SubagentStop",
] as const;

export const nativeRules: NativeRules = {
  exitCodeBlocks: "with-stderr",
  noExitBlockEvents: ["PostToolUse"],
  fieldTypes: {},
  decisions: [
    STOP_DECISION,
    ...PERMISSION_REQUEST_DECISIONS,
    { ...PERMISSION_DECISION, value: "deny", outcome: "block" },
    { ...BLOCK_DECISION, events: BLOCK_EVENTS },
    { ...BLOCK_DECISION, value: "deny", events: BLOCK_EVENTS },
    { ...PERMISSION_DECISION, value: "ask", outcome: "ask" },
  ],
  jsonOnlyEvents: [],
  onFailureEvents: ["PreToolUse", "PermissionRequest", "UserPromptSubmit"],
  payloadFields: {},
};
