import { escapeLine } from "../../system/escape.ts";
import { colorizeText } from "../terminal.ts";

const LABEL_WIDTH = 13;
const CONTINUATION = "│ ";

/** Formats each non-empty string of `values` as escaped lines, with `label` before the first. */
export function formatField(label: string, values: readonly string[]): string[] {
  return values
    .filter(Boolean)
    .flatMap((value) => wrapText(value, LABEL_WIDTH))
    .map((line, index) => formatLabel(index === 0 ? label : "") + line);
}

export function formatLabel(label: string): string {
  return colorizeText("dim", `  ${label}`.padEnd(LABEL_WIDTH));
}

/**
 * Escapes `text` and splits it into lines that fit on the terminal after `indent` columns. A line that the terminal
 * wrapped, or a newline in `text`, could imitate a field, so every line after the first starts with `CONTINUATION`.
 */
export function wrapText(text: string, indent: number): string[] {
  const width = Math.max(getTerminalWidth() - indent - CONTINUATION.length, 10);
  return text
    .split("\n")
    .flatMap((line) => splitLine(escapeLine(line), width))
    .map((line, index) => (index === 0 ? line : CONTINUATION + line));
}

/** Escapes `text` as one line of a field, and removes its middle if it does not fit beside `usedColumns`. */
export function shortenText(text: string, usedColumns = 0): string {
  const width = Math.max(Math.min(getTerminalWidth(), 160) - LABEL_WIDTH - CONTINUATION.length - usedColumns, 20);
  const characters = Array.from(escapeLine(text));
  if (characters.length <= width) return characters.join("");
  const headLength = Math.floor(width / 3);
  return [...characters.slice(0, headLength), "…", ...characters.slice(headLength + 1 - width)].join("");
}

/** Returns the first `limit` of `lines`, and a count of the others. */
export function limitLines(lines: readonly string[], limit: number): string[] {
  return lines.length <= limit + 1 ? [...lines] : [...lines.slice(0, limit), `and ${lines.length - limit} more`];
}

export function formatCount(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

function getTerminalWidth(): number {
  return process.stdout.isTTY ? process.stdout.columns || 80 : Number.POSITIVE_INFINITY;
}

/** Splits at a space where possible. Counts two columns for each character that a terminal may draw wide. */
function splitLine(line: string, width: number): string[] {
  if (line.length * 2 <= width) return [line];
  const lines: string[] = [];
  let [current, columnCount] = ["", 0];
  for (const [word] of line.matchAll(/[!-~]{1,24}|./gsu)) {
    const wordWidth = /[^ -\u10ff\u2026]/.test(word) ? 2 : word.length;
    for (const part of wordWidth > width ? word : [word]) {
      const partWidth = part === word ? wordWidth : 1;
      if (columnCount + partWidth > width) {
        lines.push(current);
        [current, columnCount] = ["", 0];
      }
      current += part;
      columnCount += partWidth;
    }
  }
  return [...lines, current];
}
