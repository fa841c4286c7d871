import type { EventName } from "../schemas/events.ts";
import type { Outcome } from "../schemas/verdict.ts";
import { CONTEXT, EVENT_NAME, type EventValidation } from "./output-rules.ts";

/**
 * How an agent reads a hook's output without hookcell, which accepts more. `hookcell test` applies these rules together
 * with the agent's `outputRules`, capabilities and dialect. A path is a dotted key path in the output.
 */
export interface NativeRules {
  /** Matches the untrimmed stdout that the agent parses as JSON. Any other stdout is plain text. Default: valid JSON. */
  jsonPattern?: RegExp;
  /** When exit code 2 blocks. Absent if only `outputRules.minimumTextBlockCode` applies. */
  exitCodeBlocks?: "always" | "with-stderr";
  /** Events that a hook can block, but not by exit code 2. */
  noExitBlockEvents?: readonly EventName[];
  /** The type, or the allowed values, of each path that the agent validates. One mismatch discards the output. */
  fieldTypes: Readonly<Record<string, "string" | "boolean" | "object" | readonly string[]>>;
  /** `hookEventName` must be the event that fired. */
  requiresOwnEventName?: true;
  /** Returns the further rules by which the agent discards output on `event`. */
  getValidation?(event: EventName): EventValidation;
  /** The first entry that matches the output determines the outcome. */
  decisions: readonly DecisionRule[];
  /** Events on which plain text is a failure. */
  jsonOnlyEvents: readonly EventName[];
  /** Events on which a failure blocks if the handler declares `onFailure: "block"`. */
  onFailureEvents: readonly EventName[];
  /** Sample values of the payload fields by which a hook can detect the agent. */
  payloadFields: Readonly<Record<string, unknown>>;
}

export interface DecisionRule {
  path: string;
  value: unknown;
  outcome: Outcome;
  reasonPath?: string;
  /** Without a reason, the agent discards the output. */
  requiresReason?: true;
  /** The agent applies the outcome only after it has run the tool. */
  isDeferred?: true;
  /** Default: every event that has `outcome`. */
  events?: readonly EventName[];
}

export const PERMISSION_BEHAVIOR = "hookSpecificOutput.decision.behavior";

export const COMMON_FIELD_TYPES = {
  continue: "boolean",
  suppressOutput: "boolean",
  stopReason: "string",
  systemMessage: "string",
  reason: "string",
  hookSpecificOutput: "object",
  [EVENT_NAME]: "string",
  [CONTEXT]: "string",
} as const;

export const STOP_DECISION = { path: "continue", value: false, outcome: "stop", reasonPath: "stopReason" } as const;
export const BLOCK_DECISION = { path: "decision", value: "block", outcome: "block", reasonPath: "reason" } as const;

const PERMISSION_REQUEST = { path: PERMISSION_BEHAVIOR, events: ["PermissionRequest"] } as const;
export const PERMISSION_REQUEST_DECISIONS: readonly DecisionRule[] = [
  { ...PERMISSION_REQUEST, value: "deny", outcome: "block", reasonPath: "hookSpecificOutput.decision.message" },
  { ...PERMISSION_REQUEST, value: "allow", outcome: "allow" },
];
