import { describeAuditChange } from "../../policies/audit-changes.ts";
import type { Outcome, Run, Verdict } from "../../schemas/verdict.ts";
import { escapeControlCharacters, escapeLine } from "../../system/escape.ts";
import { formatDenialLines } from "../denials.ts";
import { colorizeText, printLine } from "../terminal.ts";

const OUTCOME_COLORS = {
  proceed: "green",
  allow: "green",
  ask: "yellow",
  block: "red",
  stop: "red",
} as const satisfies Record<Outcome, string>;

export function printVerdict({ outcome, reason, updatedInput, context, messages, runs }: Verdict): void {
  printLine(`${colorizeText(OUTCOME_COLORS[outcome], outcome)}${reason ? `: ${indentContinuationLines(reason)}` : ""}`);
  if (runs.length === 0) printLine(colorizeText("dim", "  No hook matched."));
  for (const run of runs) {
    printLine(formatRunLine(run));
    for (const line of formatDenialLines(run.denials ?? [])) printLine(`    denied: ${line}`);
    for (const change of run.audit?.changes ?? [])
      printLine(`    if enforced, it ${escapeLine(describeAuditChange(change))}`);
  }
  if (updatedInput)
    printLine(`${colorizeText("cyan", "input:")} ${escapeControlCharacters(JSON.stringify(updatedInput))}`);
  for (const text of context) printLine(`${colorizeText("cyan", "context:")} ${indentContinuationLines(text)}`);
  for (const text of messages) printLine(`${colorizeText("yellow", "note:")} ${indentContinuationLines(text)}`);
}

function formatRunLine({ id, source, status, cause, exitCode, durationMs, command, recheck }: Run): string {
  const causeLabel = cause === "exit" ? `exit ${exitCode}` : cause;
  const durationLabel = status === "skipped" ? "" : `${Math.round(durationMs)} ms`;
  const statusLabel = `${status}${causeLabel ? ` (${causeLabel})` : ""}`;
  return `  ${colorizeText("dim", id)}  ${source.padEnd(7)}  ${statusLabel.padEnd(9)}  ${durationLabel.padStart(6)}  ${escapeLine(command, 70)}${recheck ? " (on the rewritten input)" : ""}`;
}

/** Escapes `text` and indents every line after the first, so that a hook's output cannot spoof a hookcell line. */
function indentContinuationLines(text: string): string {
  return escapeControlCharacters(text).replaceAll("\n", "\n    ");
}
