import {
  DECISION_PATHS,
  MISSING_EVENT_NAME,
  type OutputRules,
  PERMISSION,
  PERMISSION_REASON,
  REWRITE,
} from "../output-rules.ts";

const BLOCKING_EVENT = { conflicts: [MISSING_EVENT_NAME, { path: "decision", value: "allow" }] };

export const outputRules: OutputRules = {
  parsesStderr: false,
  parsesJsonTwice: false,
  parsesJsonOnFailure: true,
  failureBlockEvents: ["WorktreeCreate"],
  validation: {
    jsonPrefix: /^\{/,
    nonNullPaths: [...DECISION_PATHS, PERMISSION, PERMISSION_REASON, REWRITE],
    events: { PreToolUse: BLOCKING_EVENT, PermissionRequest: BLOCKING_EVENT, UserPromptSubmit: BLOCKING_EVENT },
  },
};
