import { existsSync } from "node:fs";
import { isMainThread } from "node:worker_threads";
import { hasFfi } from "../../../system/ffi.ts";
import { isKernelAtLeast } from "../../../system/kernel.ts";
import { INSTALLER_ERROR, PERL } from "../seccomp/installer.ts";

/** Explanations of the installer's error messages. */
const INSTALLER_REASONS: ReadonlyMap<string, string> = new Map([
  ["seccomp: Device or resource busy", "an outer sandbox or container already has a seccomp listener"],
  ["exec: Permission denied", "this process may not read the memory of its sandboxes"],
]);

const EXEC_ERROR = /\S*perl: (No such file|Permission denied|error while loading).*/;

let availability: { reason: string | undefined } | undefined;

/** Returns why this process cannot observe runs, or `undefined` if no obstacle is known. */
export function getUnobservableReason(): string | undefined {
  availability ??= { reason: findMissingPrerequisite() };
  return availability.reason;
}

/** If `stderr` of a failed start shows that observation caused it, disables observation and returns `true`. */
export function diagnoseObserverFailure(stderr: string): boolean {
  const message = INSTALLER_ERROR.exec(stderr)?.[1] ?? EXEC_ERROR.exec(stderr)?.[0];
  if (message !== undefined) availability = { reason: INSTALLER_REASONS.get(message) ?? message };
  return message !== undefined;
}

function findMissingPrerequisite(): string | undefined {
  if (!existsSync(PERL)) return `${PERL} is not installed`;
  if (!isKernelAtLeast(5, 14)) return "the kernel is older than Linux 5.14";
  if (!isMainThread) return "hookcell runs in a worker thread";
  return hasFfi() ? undefined : `${process.execPath} does not provide node:ffi`;
}
