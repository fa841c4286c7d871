import { convertProcessSignalToExitCode } from "node:util";
import type { ProcessResult, SandboxSpec } from "../spec.ts";
import { formatExcess } from "./limits.ts";

/** Returns `result` as a failure with the message `why`, unless its command was cancelled or never ran. */
export function toLimitFailure(result: ProcessResult, why: string): ProcessResult {
  if (result.kind === "cancelled" || result.kind === "no-sandbox" || result.kind === "not-started") return result;
  const hasExited = result.kind === "exited" && result.code !== convertProcessSignalToExitCode("SIGKILL");
  return { ...result, kind: "resource-limit", why, ...(hasExited && { exitCode: result.code }) };
}

/** Returns the message for `limits.file_bytes` if SIGXFSZ killed the command, or a child that a shell then reported. */
export function detectFileSizeSignal({ limits, unsandboxed }: SandboxSpec, result: ProcessResult): string | undefined {
  if (!limits || unsandboxed || result.kind !== "exited") return undefined;
  const wasSignalled =
    result.code === convertProcessSignalToExitCode("SIGXFSZ") || result.stderr.includes("File size limit exceeded");
  return wasSignalled ? formatExcess(limits, "file_bytes") : undefined;
}
