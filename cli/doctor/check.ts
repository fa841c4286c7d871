import { getErrorMessage } from "../../system/errors.ts";

export interface CheckFinding {
  status: "warn" | "fail";
  problem: string;
  /** Lines that describe the fix. Empty if `problem` already includes the fix. */
  remedy: string[];
}

/** The return value of a check's `probe` function. */
export interface CheckResult {
  summary: string;
  findings: CheckFinding[];
  /** Machine-readable details for `--json` output. */
  facts?: Record<string, unknown>;
}

export interface Check extends Required<CheckResult> {
  name: string;
  /** The most severe status in `findings`, or `"ok"` if `findings` is empty. */
  status: "ok" | CheckFinding["status"];
}

/** Runs `probe`. An exception becomes a failure of the check `name` and does not affect other checks. */
export async function runCheck(name: string, probe: () => CheckResult | Promise<CheckResult>): Promise<Check> {
  let result: CheckResult;
  try {
    result = await probe();
  } catch (error) {
    result = { summary: "The probe failed.", findings: [createFailure(getErrorMessage(error))] };
  }
  const mostSevereFinding = result.findings.find(({ status }) => status === "fail") ?? result.findings[0];
  return { name, status: mostSevereFinding?.status ?? "ok", facts: {}, ...result };
}

export function createFailure(problem: string, ...hintLines: string[]): CheckFinding {
  return { status: "fail", problem, remedy: hintLines };
}

export function createWarning(problem: string, ...hintLines: string[]): CheckFinding {
  return { status: "warn", problem, remedy: hintLines };
}
