import { readFileSync } from "node:fs";
import { relative } from "node:path";
import type { CheckResult } from "../../hooks/tools/check/check.ts";
import type { Finding, Severity } from "../../hooks/tools/check/rules.ts";
import { escapeLine } from "../../system/escape.ts";
import { isWithin } from "../../system/paths.ts";
import { colorizeText } from "../terminal.ts";

const COLOURS = { error: "red", warning: "yellow", note: "cyan" } as const;
const EXCERPT_COLUMNS_BEFORE = 40;
const EXCERPT_COLUMNS_AFTER = 76;

export function formatCheckResult({ files, hooks, problems }: CheckResult, cwd: string): string {
  if (files.length === 0)
    return "There is no hook config here. To start one: hookcell init. To check the user's own: hookcell check ~";
  const sources = new Map<string, string[]>();
  let needsExcerpt = false;
  const blocks = problems.map((finding, index) => {
    const { file, line, column, severity, code } = finding;
    const location = [isWithin(file, cwd) ? relative(cwd, file) : file, line, column].filter((part) => part !== null);
    const label = colorizeText(COLOURS[severity], `${severity}:`);
    const heading = `${colorizeText("bold", escapeLine(location.join(":")))}: ${label} ${formatFindingMessage(finding)} ${colorizeText("dim", `[${code}]`)}`;
    // Findings at the same location share one excerpt, printed after the last. A location with only notes has none.
    const hasSameLocation = (other?: Finding): boolean =>
      other?.file === file && other.line === line && other.column === column;
    needsExcerpt = severity !== "note" || (needsExcerpt && hasSameLocation(problems[index - 1]));
    if (line === null || column === null || !needsExcerpt || hasSameLocation(problems[index + 1])) return heading;
    if (!sources.has(file)) sources.set(file, new TextDecoder().decode(readFileSync(file)).split(/\r?\n/));
    return `${heading}\n${formatExcerpt(sources.get(file)?.[line - 1] ?? "", line, column)}`;
  });

  const formatSeverityCount = (severity: Severity): string =>
    formatCount(problems.filter((problem) => problem.severity === severity).length, severity);
  const summary = `${formatSeverityCount("error")}, ${formatSeverityCount("warning")}, ${formatSeverityCount("note")}`;
  return [
    ...blocks,
    `${blocks.length > 0 ? "\n" : ""}${formatCount(hooks, "hook")} in ${formatCount(files.length, "file")}: ${summary}.`,
  ].join("\n");
}

export function formatFindingMessage({ message, suggestion }: Finding): string {
  return escapeLine(message, 1000) + (suggestion === null ? "" : ` Did you mean "${escapeLine(suggestion)}"?`);
}

/** Formats the part of `text` around `column`, with a caret under `column`. */
function formatExcerpt(text: string, line: number, column: number): string {
  const prefix = text.slice(Math.max(0, column - 1 - EXCERPT_COLUMNS_BEFORE), column - 1);
  const before = (column - 1 > EXCERPT_COLUMNS_BEFORE ? "…" : "") + escapeLine(prefix).trimStart();
  const after = escapeLine(text.slice(column - 1, column + EXCERPT_COLUMNS_AFTER), EXCERPT_COLUMNS_AFTER);
  const gutter = String(line).padStart(5);
  return `${gutter} | ${before}${after}\n${" ".repeat(gutter.length)} | ${" ".repeat([...before].length)}^`;
}

function formatCount(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
