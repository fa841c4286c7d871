import { relative } from "node:path";
import { diffLines } from "diff";
import type { Mismatch } from "../../hooks/tools/test/compare.ts";
import type { CaseResult } from "../../hooks/tools/test/run.ts";
import { DIALECTS } from "../../schemas/dialects.ts";
import type { Verdict } from "../../schemas/verdict.ts";
import { isRecord } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { formatDenialLines } from "../denials.ts";
import { colorizeText, printError, printLine } from "../terminal.ts";

const MARKS = { passed: ["green", "ok  "], failed: ["red", "FAIL"], skipped: ["dim", "skip"] } as const;
const MAX_LINES = 40;
const MAX_WIDTH = 500;

export function countByStatus(cases: readonly CaseResult[]): Record<CaseResult["status"], number> {
  const countCases = (expectedStatus: string): number => cases.filter(({ status }) => status === expectedStatus).length;
  return { passed: countCases("passed"), failed: countCases("failed"), skipped: countCases("skipped") };
}

export function printResults(cases: readonly CaseResult[]): void {
  for (const [index, { file, line, name, status, runs }] of cases.entries()) {
    const path = escapeLine(relative(process.cwd(), file));
    if (file !== cases[index - 1]?.file) printLine(colorizeText("bold", path));
    const [colour, mark] = MARKS[status];
    const agentNames = runs.map(({ host }) => host).join(", ") || "it is for other agents";
    printLine(`  ${colorizeText(colour, mark)}  ${escapeLine(name, 200)}  ${colorizeText("dim", `(${agentNames})`)}`);
    const denials = runs.flatMap(({ verdict }) => verdict.runs.flatMap((run) => run.denials ?? []));
    for (const text of new Set(formatDenialLines(denials))) printLine(`        denied: ${text}`);

    // Agents with identical mismatches share one report.
    const agentsByReport = new Map<string, string[]>();
    for (const { host, mismatches, verdict } of runs.filter((run) => run.mismatches.length > 0)) {
      // `verdict` is the result behind hookcell, which does not explain a result in the agent alone.
      const diagnostics = mismatches.some(({ explanation }) => explanation)
        ? []
        : formatDiagnostics(verdict, mismatches);
      const lines = [...mismatches.flatMap(formatMismatch), ...diagnostics];
      const report = lines.map((text) => `          ${text}`).join("\n");
      agentsByReport.getOrInsert(report, []).push(host);
    }
    for (const [report, agents] of agentsByReport)
      printLine(
        `        ${path}:${line}, as ${agents.join(", ")} ${colorizeText("dim", "(- expected, + actual)")}\n${report}`,
      );
  }
  const { passed, failed, skipped } = countByStatus(cases);
  printLine(`\n${passed} passed, ${failed} failed${skipped > 0 ? `, ${skipped} skipped` : ""}`);
}

/** Names the agents that were not judged alone, and the flag that skips that judgement if it failed. */
export function printNativeNotes(cases: readonly CaseResult[]): void {
  const runs = cases.flatMap((result) => result.runs);
  const titles = new Set(runs.flatMap(({ host, judgedAlone }) => (judgedAlone ? [] : DIALECTS[host].title)));
  if (titles.size > 0)
    printError(`Judged only behind hookcell, since they cannot load these hooks alone: ${[...titles].join(", ")}.`);
  if (runs.some(({ mismatches }) => mismatches.some(({ explanation }) => explanation)))
    printError("If these hooks run only behind hookcell, add --hookcell-only.");
}

function formatMismatch({ field, expected, actual, partial, explanation }: Mismatch): string[] {
  const [expectedText, actualText] = [formatValue(expected), formatValue(actual)];
  const changes = diffLines(expectedText, actualText, { maxEditLength: 2000 }) ?? [
    { value: expectedText, added: false, removed: true },
    { value: actualText, added: true, removed: false },
  ];
  const lines = changes.flatMap(({ value, added, removed }) => {
    const changeLines = value.replace(/\n$/, "").split("\n");
    const visibleLines =
      added || removed || changeLines.length <= 7
        ? changeLines
        : [...changeLines.slice(0, 3), "…", ...changeLines.slice(-3)];
    const [colour, sign] = removed
      ? (["red", "-"] as const)
      : added
        ? (["green", "+"] as const)
        : (["dim", " "] as const);
    return visibleLines.map((text) => `  ${colorizeText(colour, `${sign} ${escapeLine(text, MAX_WIDTH)}`)}`);
  });
  const overflowNotice =
    lines.length > MAX_LINES ? [`  and ${lines.length - MAX_LINES} more lines; --json has all`] : [];
  return [
    `${escapeLine(field)}${partial ? ", which should hold" : ""}`,
    ...lines.slice(0, MAX_LINES),
    ...overflowNotice,
    ...(explanation ? [escapeLine(explanation, MAX_WIDTH)] : []),
  ];
}

/** Formats `value` for a line diff. A trailing newline and carriage returns are escaped to make them visible. */
function formatValue(value: unknown): string {
  if (value === null) return "(none)\n";
  if (typeof value === "string") return `${value.replaceAll("\r", "\\r").replace(/\n$/, "⏎")}\n`;
  const sortKeys = (_key: string, entry: unknown): unknown =>
    isRecord(entry) ? Object.fromEntries(Object.entries(entry).sort(([a], [b]) => a.localeCompare(b))) : entry;
  return `${JSON.stringify(value, sortKeys, 2)}\n`;
}

function formatDiagnostics({ reason, messages, runs }: Verdict, mismatches: readonly Mismatch[]): string[] {
  const isMismatched = (name: string): boolean => mismatches.some(({ field }) => field === name);
  const failed = runs.some(({ cause }) => cause);
  return [
    ...(runs.length === 0 ? ["No hook matched."] : []),
    ...(reason && !failed && !isMismatched("reason") ? [`reason: ${reason}`] : []),
    ...(isMismatched("message") ? [] : messages.map((text) => `note: ${text}`)),
    ...runs.flatMap(({ stderr }) =>
      stderr && !reason?.includes(stderr) ? stderr.split("\n").map((text) => `stderr: ${text}`) : [],
    ),
  ].map((text) => colorizeText("dim", escapeLine(text, MAX_WIDTH)));
}
