import type { ErrorCode } from "./error-codes.ts";

/** An expected failure. `code` is stable for programs; the message is `problem` followed by `hint`, which gives the fix. */
export class HookcellError extends Error {
  override name = "HookcellError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, problem: string, hint: string, options?: ErrorOptions) {
    super(`${problem} ${hint}`.trim(), options);
    this.code = code;
  }
}

/** A diagnostic for a config file. The other entries of the file still apply. */
export interface Problem {
  code: ErrorCode;
  file: string;
  line: number | null;
  column?: number;
  message: string;
  /** `"error"` if a declared hook or setting does not take effect. */
  severity: "error" | "warning";
  /** Set if the problem affects only this event. */
  event?: string;
  /** Set if the problem affects only this tool. */
  tool?: string;
}

export function formatProblem({ file, line, message }: Problem): string {
  return `${file}${line ? `:${line}` : ""}: ${message}`;
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system, SQLite or hookcell error. */
export function getErrorCode(error: unknown): string | undefined {
  return isRecord(error) && typeof error.code === "string" ? error.code : undefined;
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
