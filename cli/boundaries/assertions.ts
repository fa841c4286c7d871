import { isDeepStrictEqual } from "node:util";
import type { Finding } from "../../schemas/generated/boundaries.js";
import type { ProbeFixture } from "./probe-fixture.ts";

/** Exercises one boundary in `fixture` and returns the assertions about the result. */
export type Probe = (fixture: ProbeFixture) => Promise<Assertion[]>;

/** The part of a probe that runs in a subprocess, because the probe kills that process. */
export type SubprocessScenario = (fixture: ProbeFixture) => Promise<unknown>;

export interface Assertion {
  text: string;
  passed: boolean;
}

type Value = string | number | boolean | null | undefined | readonly Value[];

/** Derives both `text` and `passed` from `actual`, so the reported value is always the compared value. */
export function expectEqual(label: string, actual: Value, expected: Value): Assertion {
  return createAssertion(label, actual, isDeepStrictEqual(actual, expected), formatValue(expected));
}

export function expectInRange(label: string, actual: number, minimum: number, maximum: number): Assertion {
  return createAssertion(label, actual, actual >= minimum && actual <= maximum, `${minimum} to ${maximum}`);
}

export function summarizeAssertions(assertions: readonly Assertion[]): Finding {
  return {
    observed: assertions.map(({ text }) => text).join("; "),
    holds: assertions.length > 0 && assertions.every(({ passed }) => passed),
  };
}

function createAssertion(label: string, actual: Value, passed: boolean, expected: string): Assertion {
  return { text: `${label}: ${formatValue(actual)}${passed ? "" : ` (EXPECTED ${expected})`}`, passed };
}

function formatValue(value: Value): string {
  if (Array.isArray(value)) return value.map(formatValue).join(", ") || "none";
  if (typeof value === "boolean") return value ? "yes" : "no";
  return String(value ?? "none");
}
