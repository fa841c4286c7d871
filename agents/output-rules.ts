import type { EventName } from "../schemas/events.ts";

/** How an agent decodes the exit code and the output of a hook, where the agents differ. */
export interface OutputRules {
  /** With empty stdout, stderr is parsed as the output. */
  parsesStderr: boolean;
  /** A JSON string is parsed a second time. */
  parsesJsonTwice: boolean;
  /** JSON output applies with any exit code, not only with 0. */
  parsesJsonOnFailure: boolean;
  /** From this exit code up, output that is not JSON is the reason of a block. */
  minimumTextBlockCode?: number;
  /** Events on which every exit code other than 0 blocks. */
  failureBlockEvents: readonly EventName[];
  /** The agent's validation of output that refuses nothing. With `onFailure: "block"`, output that fails it blocks. */
  validation?: OutputValidation;
  /** Converts stdout in the agent's own format to the common one. Must preserve every refusal. */
  decodeText?(stdout: string, event: EventName): string;
}

/** A key path is a top-level key, or `hookSpecificOutput.KEY`. */
export interface OutputValidation {
  /** The events on which invalid output blocks, each with the rules that apply only to it. */
  events: Partial<Record<EventName, EventValidation>>;
  /** Matches stdout that must be one JSON object. */
  jsonPrefix: RegExp;
  /** The key paths whose value must not be null. */
  nonNullPaths: readonly string[];
}

export interface EventValidation {
  /** The only key paths that may be present. The default is any. */
  allowedPaths?: readonly string[];
  /** Each entry is invalid if `path` is set (to `value`, if given) and none of `unlessPaths` is set. */
  conflicts?: readonly { path: string; value?: unknown; unlessPaths?: readonly string[] }[];
}

export const EVENT_NAME = "hookSpecificOutput.hookEventName";
export const CONTEXT = "hookSpecificOutput.additionalContext";
export const PERMISSION = "hookSpecificOutput.permissionDecision";
export const PERMISSION_REASON = "hookSpecificOutput.permissionDecisionReason";
export const REWRITE = "hookSpecificOutput.updatedInput";
export const PERMISSION_RESPONSE = "hookSpecificOutput.decision";
export const MCP_OUTPUT = "hookSpecificOutput.updatedMCPToolOutput";

export const COMMON_PATHS = ["continue", "stopReason", "suppressOutput", "systemMessage"];
export const SPECIFIC_PATHS = [...COMMON_PATHS, "hookSpecificOutput", EVENT_NAME];
export const DECISION_PATHS = [...SPECIFIC_PATHS, "decision", "reason", CONTEXT];

export const MISSING_EVENT_NAME = { path: "hookSpecificOutput", unlessPaths: [EVENT_NAME] };
export const SUPPRESSED_OUTPUT = { path: "suppressOutput", value: true };
