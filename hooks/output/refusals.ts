import type { Dialect } from "../../schemas/dialects.ts";
import { isRecord } from "../../system/errors.ts";

export interface Refusal {
  outcome: "ask" | "block" | "stop";
  reason: string | null;
}

const OUTCOME_BY_DECISION = new Map<string, Refusal["outcome"]>([
  ["block", "block"],
  ["deny", "block"],
  ["ask", "ask"],
  // In Claude Code, "defer" delegates the decision to the calling program.
  ["defer", "ask"],
]);

/** Returns every refusal in `output`, in the syntax of any dialect, even if `output` fails the schema. */
export function findRefusals(output: Record<string, unknown>, dialect: Dialect): Refusal[] {
  const specific = isRecord(output.hookSpecificOutput) ? output.hookSpecificOutput : {};
  const refusals: Refusal[] = [];
  for (const level of [specific, output]) {
    const decision = isRecord(level.decision) ? level.decision : level;
    const reasons = [
      level.permissionDecisionReason,
      level.reason,
      decision.message,
      specific.permissionDecisionReason,
      output.reason,
    ];
    const addRefusal = (decisionValue: unknown, reason: unknown): void => {
      const outcome = parseOutcome(decisionValue);
      const interrupts = outcome === "block" && dialect.permissionExtras && decision.interrupt === true;
      if (outcome) refusals.push({ outcome: interrupts ? "stop" : outcome, reason: findFirstText(reason, ...reasons) });
    };
    addRefusal(level.permissionDecision, level.permissionDecisionReason);
    addRefusal(decision.behavior, decision.message);
    addRefusal(level.decision, level.reason);
    if (level.continue === false)
      refusals.push({ outcome: "stop", reason: findFirstText(level.stopReason, ...reasons) });
  }
  // Unescaped text in the reason can close "hookSpecificOutput" and move "permissionDecision" under any other key.
  for (const other of Object.values(output)) {
    const outcome = other !== specific && isRecord(other) && parseOutcome(other.permissionDecision);
    if (outcome) refusals.push({ outcome, reason: findFirstText(specific.permissionDecisionReason) });
  }
  // These values of `action` reject an elicitation request from an MCP server.
  if (specific.action === "decline" || specific.action === "cancel")
    refusals.push({ outcome: "block", reason: findFirstText(output.reason) });
  return refusals;
}

function parseOutcome(decisionValue: unknown): Refusal["outcome"] | undefined {
  return typeof decisionValue === "string" ? OUTCOME_BY_DECISION.get(decisionValue.trim().toLowerCase()) : undefined;
}

/**
 * Returns the refusals in `text`, which is JSON that does not parse or has a duplicate key. Shell hooks interpolate the
 * model's command into the reason unescaped, so a quote in the command would otherwise bypass the guard.
 */
export function findRefusalsInMalformedJson(text: string): Refusal[] {
  const matchField = (names: string, value: string): string | undefined =>
    new RegExp(`(?<!\\\\)"(?:${names})"\\s*:\\s*${value}`, "i").exec(text)?.[1];
  const decision = "decision|permissionDecision|behavior";
  const matches: [Refusal["outcome"], string | undefined][] = [
    ["stop", matchField("continue", "(false)")],
    ["block", matchField(decision, '"(block|deny)"')],
    ["ask", matchField(decision, '"(ask|defer)"')],
  ];
  const getReason = (): string | null =>
    findFirstText(
      matchField("stopReason|permissionDecisionReason|reason|message", '"([^\\n]{1,2000})')?.replace(/"?[\s}]*$/, ""),
    );
  return /[{}]/.test(text)
    ? matches.flatMap(([outcome, match]) => (match ? { outcome, reason: getReason() } : []))
    : [];
}

export function findFirstText(...values: unknown[]): string | null {
  for (const value of values) if (typeof value === "string" && value.trim()) return value.trim();
  return null;
}
