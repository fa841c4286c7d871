import type { Denial } from "../schemas/verdict.ts";
import { escapeLine } from "../system/escape.ts";
import { colorizeText } from "./terminal.ts";

const MAX_LINE_COUNT = 20;

/** Formats each of `denials` as one escaped line: its operation, its target and its grant. */
export function formatDenialLines(denials: readonly Denial[]): string[] {
  const lines = denials.slice(0, MAX_LINE_COUNT).map(({ operation, target, grant }) => {
    const remedy = grant === null ? "no grant is offered" : `needs ${escapeLine(grant, 200)}`;
    return `${colorizeText("yellow", operation.padEnd(10))} ${escapeLine(target, 200)} ${colorizeText("dim", `(${remedy})`)}`;
  });
  return denials.length > MAX_LINE_COUNT ? [...lines, `and ${denials.length - MAX_LINE_COUNT} more`] : lines;
}
