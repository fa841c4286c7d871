import {
  BLOCK_DECISION,
  COMMON_FIELD_TYPES,
  type NativeRules,
  PERMISSION_BEHAVIOR,
  PERMISSION_REQUEST_DECISIONS,
  STOP_DECISION,
} from "../native-rules.ts";
import { MISSING_EVENT_NAME, PERMISSION, PERMISSION_REASON, PERMISSION_RESPONSE, REWRITE } from "../output-rules.ts";

const PERMISSION_DECISION = {
  path: PERMISSION,
  reasonPath: PERMISSION_REASON,
  events: ["PreToolUse", "PreSkillShellCommand", "PreModelSwitch"],
} as const;
const ELICITATION_REFUSAL = {
  path: "hookSpecificOutput.action",
  outcome: "block",
  reasonPath: "reason",
  events: ["Elicitation", "ElicitationResult"],
} as const;

export const nativeRules: NativeRules = {
  jsonPattern: /^\s*\{.*\}\s*$/s,
  exitCodeBlocks: "always",
  noExitBlockEvents: ["PermissionRequest"],
  fieldTypes: {
    ...COMMON_FIELD_TYPES,
    decision: ["approve", "block"],
    [PERMISSION]: ["allow", "deny", "ask", "defer"],
    [PERMISSION_REASON]: "string",
    [REWRITE]: "object",
    [PERMISSION_RESPONSE]: "object",
    [PERMISSION_BEHAVIOR]: ["allow", "deny"],
  },
  requiresOwnEventName: true,
  getValidation: () => ({ conflicts: [MISSING_EVENT_NAME] }),
  decisions: [
    { ...STOP_DECISION, events: ["PreToolUse"], isDeferred: true },
    STOP_DECISION,
    ...PERMISSION_REQUEST_DECISIONS,
    { ...PERMISSION_DECISION, value: "deny", outcome: "block" },
    BLOCK_DECISION,
    { ...PERMISSION_DECISION, value: "ask", outcome: "ask" },
    { ...PERMISSION_DECISION, value: "defer", outcome: "ask" },
    { ...PERMISSION_DECISION, value: "allow", outcome: "allow" },
    { path: "decision", value: "approve", outcome: "allow", reasonPath: "reason", events: ["PreToolUse"] },
    { ...ELICITATION_REFUSAL, value: "decline" },
    { ...ELICITATION_REFUSAL, value: "cancel" },
  ],
  jsonOnlyEvents: [],
  onFailureEvents: ["PreToolUse", "PermissionRequest", "UserPromptSubmit"],
  payloadFields: {},
};
