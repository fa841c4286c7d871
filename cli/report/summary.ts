import { escapeLine } from "../../system/escape.ts";
import { colorizeText, printLine } from "../terminal.ts";
import { formatCount } from "../trust/layout.ts";
import type { Comparison, Difference } from "./compare.ts";
import type { Report } from "./report.ts";
import { listRiskFindings } from "./risk-findings.ts";
import { groupByUnit, isRunning, type ReportUnit } from "./units.ts";

const MAX_LIST_LENGTH = 200;

export function printSummary(report: Report): void {
  const { hooks, extensions, boundaries, comparison } = report;
  const units = groupByUnit(report);
  const unsandboxedLines = units.flatMap(({ label, unsandboxed }) =>
    unsandboxed.map(
      ({ reason, hooks }) => `  ${escapeLine(`${label}, ${formatCount(hooks.length, "hook")}: ${reason}`)}`,
    ),
  );
  if (unsandboxedLines.length === 0) printLine("No hook runs outside the sandbox.");
  else printLine([colorizeText("red", "Outside the sandbox"), ...unsandboxedLines].join("\n"));
  for (const unit of units.filter(({ plugin, hooks }) => plugin && hooks.length > 0)) printPlugin(unit);

  const boundarySummary =
    boundaries && `${boundaries.filter(({ holds }) => holds).length} of ${boundaries.length} hold`;
  printLine(
    `\nHooks: ${hooks.filter(isRunning).length} of ${hooks.length} run. Extensions: ${extensions.length}. Boundaries: ${boundarySummary ?? "not run"}.`,
  );
  for (const { level, text } of listRiskFindings(report))
    printLine(colorizeText(level === "danger" ? "red" : "yellow", `! ${escapeLine(text)}`));
  if (report.audit) printLine(`\n${report.audit.policy}`);
  if (comparison) printComparison(comparison);
}

function printPlugin({ label, hooks, denials, unsandboxed }: ReportUnit): void {
  const formatList = (items: string[]): string => escapeLine([...new Set(items)].join(", "), MAX_LIST_LENGTH);
  const access =
    unsandboxed.length > 0 ? "everything that the user may" : formatList(hooks.flatMap(({ reach }) => reach));
  const attempts = formatList(denials.map(({ operation, target }) => `${operation} ${target}`));
  printLine(`\n${colorizeText("bold", `Plugin ${escapeLine(label, 130)}`)}: ${formatCount(hooks.length, "hook")}`);
  printLine(`  May:   ${access || "nothing, since no hook runs"}`);
  if (attempts) printLine(`  Tried: ${attempts}`);
}

function printComparison({ since, gained, other }: Comparison): void {
  const formatDifference = ({ id, subject, change }: Difference): string =>
    `${id ? `${escapeLine(id)} ` : ""}${escapeLine(subject, 80)}\n    ${escapeLine(change)}`;
  printLine(`\n${gained.length > 0 ? "Gained" : "Nothing gained"} reach since ${escapeLine(since)}`);
  for (const difference of gained) printLine(colorizeText("red", `+ ${formatDifference(difference)}`));
  for (const difference of other) printLine(`~ ${formatDifference(difference)}`);
}
