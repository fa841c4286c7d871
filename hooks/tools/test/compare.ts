import { isDeepStrictEqual } from "node:util";
import type { Verdict } from "../../../schemas/verdict.ts";
import type { CaseDefinition } from "./read.ts";

export interface Mismatch {
  /** Such as `outcome` or `files: out.txt`. */
  field: string;
  expected: unknown;
  actual: unknown;
  /** Set if `expected` is a substring to search for, not the full value. */
  partial?: true;
  /** Set if the case passes behind hookcell and `actual` is the result in the agent alone: the agent and the cause. */
  explanation?: string;
}

/**
 * Compares `verdict` and `files` (the content of each expected file after the run) with `expect`. A failed or skipped
 * hook is a mismatch unless `expect.failure` names the cause.
 */
export function findMismatches(
  expect: CaseDefinition["expect"],
  verdict: Verdict,
  files: Readonly<Record<string, string | null>>,
): Mismatch[] {
  const compareExact = (field: string, expected: unknown, actual: unknown): Mismatch[] =>
    expected === undefined || isDeepStrictEqual(expected, actual) ? [] : [{ field, expected, actual }];
  const compareSubstring = (field: "reason" | "context" | "message", texts: readonly string[]): Mismatch[] => {
    const [expected, actual] = [expect[field], texts.length > 0 ? texts.join("\n") : null];
    if (typeof expected !== "string") return compareExact(field, expected, actual);
    return actual?.includes(expected) ? [] : [{ field, expected, actual, partial: true }];
  };
  const causes = new Set(verdict.runs.flatMap(({ cause }) => cause ?? []));
  return [
    ...compareExact("outcome", expect.outcome, verdict.outcome),
    ...compareExact("failure", expect.failure ?? null, [...causes].join(", ") || null),
    ...compareSubstring("reason", verdict.reason === null ? [] : [verdict.reason]),
    ...compareSubstring("context", verdict.context),
    ...compareSubstring("message", verdict.messages),
    ...compareExact("updatedInput", expect.updatedInput, verdict.updatedInput),
    ...Object.entries(expect.files ?? {}).flatMap(([name, text]) =>
      compareExact(`files: ${name}`, text, files[name] ?? null),
    ),
  ];
}
