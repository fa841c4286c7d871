import { DIALECTS } from "../../schemas/dialects.ts";
import type { EventName } from "../../schemas/events.ts";
import {
  BLOCK_DECISION,
  COMMON_FIELD_TYPES,
  type NativeRules,
  PERMISSION_BEHAVIOR,
  PERMISSION_REQUEST_DECISIONS,
  STOP_DECISION,
} from "../native-rules.ts";
import {
  COMMON_PATHS,
  EVENT_NAME,
  type EventValidation,
  MCP_OUTPUT,
  MISSING_EVENT_NAME,
  PERMISSION,
  PERMISSION_REASON,
  PERMISSION_RESPONSE,
  REWRITE,
  SUPPRESSED_OUTPUT,
} from "../output-rules.ts";
import { outputRules } from "./output-rules.ts";

const { events, cannotBlock } = DIALECTS.codex;
const STOP_EVENTS: readonly EventName[] = ["Stop", "SubagentStop"];
const GATE_CONFLICTS = [SUPPRESSED_OUTPUT, { path: "continue", value: false }, { path: "stopReason" }];
const PERMISSION_DECISION = { path: PERMISSION, reasonPath: PERMISSION_REASON, events: ["PreToolUse"] } as const;

const CONFLICTS: Partial<Record<EventName, EventValidation["conflicts"]>> = {
  PreToolUse: [
    ...GATE_CONFLICTS,
    { path: PERMISSION, value: "ask" },
    { path: PERMISSION, value: "allow", unlessPaths: [REWRITE] },
    { path: PERMISSION_REASON, unlessPaths: [PERMISSION] },
    { path: REWRITE, unlessPaths: [PERMISSION] },
    { path: "decision", value: "approve", unlessPaths: [PERMISSION] },
    { path: "reason", unlessPaths: ["decision", PERMISSION] },
  ],
  PermissionRequest: [
    ...GATE_CONFLICTS,
    { path: `${PERMISSION_RESPONSE}.updatedInput` },
    { path: `${PERMISSION_RESPONSE}.updatedPermissions` },
    { path: `${PERMISSION_RESPONSE}.interrupt`, value: true },
  ],
  PostToolUse: [SUPPRESSED_OUTPUT, { path: MCP_OUTPUT }, { path: "decision", value: "approve" }],
  UserPromptSubmit: [{ path: "decision", value: "approve" }],
};

export const nativeRules: NativeRules = {
  // Codex does not trim a byte order mark.
  jsonPattern: /^[^\S\ufeff]*[{[]/,
  exitCodeBlocks: "with-stderr",
  fieldTypes: {
    ...COMMON_FIELD_TYPES,
    decision: ["approve", "block"],
    [EVENT_NAME]: events,
    [PERMISSION]: ["allow", "deny", "ask"],
    [PERMISSION_REASON]: "string",
    [PERMISSION_BEHAVIOR]: ["allow", "deny"],
  },
  getValidation: (event) => ({
    ...(STOP_EVENTS.includes(event)
      ? { allowedPaths: [...COMMON_PATHS, "decision", "reason"] }
      : outputRules.validation?.events[event]),
    conflicts: [MISSING_EVENT_NAME, ...(CONFLICTS[event] ?? [])],
  }),
  decisions: [
    STOP_DECISION,
    ...PERMISSION_REQUEST_DECISIONS,
    { ...PERMISSION_DECISION, value: "deny", outcome: "block", requiresReason: true },
    // "allow" only accompanies a rewrite, and it overrides a top-level block.
    { ...PERMISSION_DECISION, value: "allow", outcome: "proceed" },
    { ...BLOCK_DECISION, requiresReason: true },
  ],
  jsonOnlyEvents: STOP_EVENTS,
  onFailureEvents: events.filter((event) => !cannotBlock?.includes(event)),
  payloadFields: { turn_id: "turn-1" },
};
