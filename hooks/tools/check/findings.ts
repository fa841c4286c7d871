import type { Problem } from "../../../system/errors.ts";
import { type Finding, isRuleName, RULES, type RuleDiagnostic } from "./rules.ts";

export function toDiagnostic({ code, line, column = 1, message }: Problem): RuleDiagnostic {
  return {
    code: isRuleName(code) ? code : "config-invalid",
    at: line === null ? undefined : { line, column },
    message,
  };
}

/** Converts the `diagnostics` of `file` to findings, deduplicated and sorted by position. */
export function buildFindings(file: string, diagnostics: readonly RuleDiagnostic[]): Finding[] {
  const getDiagnosticKey = (code: RuleDiagnostic["code"], at: RuleDiagnostic["at"]): string =>
    `${at?.line} ${at?.column} ${code}`;
  const diagnosticKeys = new Set(diagnostics.map(({ code, at }) => getDiagnosticKey(code, at)));
  const suggestions = new Map(
    diagnostics.flatMap(({ code, at, message, suggestion }) =>
      message ? [] : [[getDiagnosticKey(code, at), suggestion]],
    ),
  );

  const findings = new Map<string, Finding>();
  for (const { code, at, message, suggestion } of diagnostics) {
    // A handler type that no agent supports is a typo, which `hook-invalid` already reports.
    if (!message || (code === "handler-unsupported" && diagnosticKeys.has(getDiagnosticKey("hook-invalid", at))))
      continue;
    findings.set(`${getDiagnosticKey(code, at)} ${message}`, {
      code,
      severity: RULES[code].severity,
      file,
      line: at?.line ?? null,
      column: at?.column ?? null,
      message,
      suggestion: suggestion ?? suggestions.get(getDiagnosticKey(code, at)) ?? null,
    });
  }
  return [...findings.values()].sort((a, b) => (a.line ?? 0) - (b.line ?? 0) || (a.column ?? 0) - (b.column ?? 0));
}
