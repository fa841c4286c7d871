import {
  COMMON_PATHS,
  CONTEXT,
  DECISION_PATHS,
  MCP_OUTPUT,
  MISSING_EVENT_NAME,
  type OutputRules,
  PERMISSION,
  PERMISSION_REASON,
  PERMISSION_RESPONSE,
  REWRITE,
  SPECIFIC_PATHS,
  SUPPRESSED_OUTPUT,
} from "../output-rules.ts";

export const outputRules: OutputRules = {
  parsesStderr: false,
  parsesJsonTwice: false,
  parsesJsonOnFailure: false,
  failureBlockEvents: [],
  validation: {
    jsonPrefix: /^[{[]/,
    nonNullPaths: ["continue", "suppressOutput"],
    events: {
      PreToolUse: {
        allowedPaths: [...DECISION_PATHS, PERMISSION, PERMISSION_REASON, REWRITE],
        conflicts: [
          MISSING_EVENT_NAME,
          SUPPRESSED_OUTPUT,
          { path: "stopReason" },
          { path: "decision", value: "allow" },
          { path: "decision", unlessPaths: [PERMISSION] },
          { path: "reason", unlessPaths: [PERMISSION] },
          { path: PERMISSION, unlessPaths: [REWRITE] },
          { path: PERMISSION_REASON, unlessPaths: [PERMISSION] },
        ],
      },
      PermissionRequest: {
        allowedPaths: [...SPECIFIC_PATHS, PERMISSION_RESPONSE],
        conflicts: [MISSING_EVENT_NAME, SUPPRESSED_OUTPUT, { path: "stopReason" }],
      },
      PostToolUse: {
        allowedPaths: [...DECISION_PATHS, MCP_OUTPUT],
        conflicts: [
          MISSING_EVENT_NAME,
          SUPPRESSED_OUTPUT,
          { path: "decision" },
          { path: "reason" },
          { path: MCP_OUTPUT },
        ],
      },
      UserPromptSubmit: { allowedPaths: DECISION_PATHS, conflicts: [MISSING_EVENT_NAME, { path: "decision" }] },
      SessionStart: { allowedPaths: [...SPECIFIC_PATHS, CONTEXT], conflicts: [MISSING_EVENT_NAME] },
      PreCompact: { allowedPaths: COMMON_PATHS },
      PostCompact: { allowedPaths: COMMON_PATHS },
    },
  },
};
