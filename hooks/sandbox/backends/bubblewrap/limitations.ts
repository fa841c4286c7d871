import type { StartFailure } from "../../backend.ts";

/** The optional features that a system lacks, as keys of `ERROR_PATTERNS`. */
export type Limitations = ReadonlySet<string>;

/** Bubblewrap's error message for each limitation. Detection by retry adds no cost on a system without limitations. */
const ERROR_PATTERNS = {
  sizedMemory: /Unknown option --size/,
  // Overlays need bubblewrap 0.10 and Linux 5.11, and fail on some file systems.
  overlay: /^bwrap: .*(--(tmp-)?overlay|overlay mount)/m,
  proc: /Can't mount proc/,
  lastPid: /ns_last_pid/,
};
const USER_NAMESPACE_ERROR = /uid map|RTM_NEW(ADDR|LINK)|namespace|Operation not permitted/;
const USER_NAMESPACE_HINT =
  'User namespaces are restricted here. On Ubuntu, load the AppArmor profile bwrap-userns-restrict; in a container, allow them in its seccomp profile. Or set sandbox = "landlock", a weaker sandbox that needs none.';

let detectedLimitations: Limitations = new Set();

/** Returns the limitations that failed starts have detected in this process. */
export function getLimitations(): Limitations {
  return detectedLimitations;
}

/**
 * Records the limitation that `stderr` reports. The failure is retryable unless `assumedLimitations` already included
 * it.
 */
export function diagnoseStartFailure(stderr: string, assumedLimitations: Limitations): StartFailure {
  const limitation = Object.entries(ERROR_PATTERNS).find(([, pattern]) => pattern.test(stderr))?.[0];
  const isRetryable = limitation !== undefined && !assumedLimitations.has(limitation);
  if (isRetryable) detectedLimitations = new Set([...detectedLimitations, limitation]);
  return { isRetryable, hint: USER_NAMESPACE_ERROR.test(stderr) ? USER_NAMESPACE_HINT : undefined };
}

/** Whether bubblewrap can choose the sandbox's process ids. */
export function canSetLastPid(limitations: Limitations): boolean {
  return !limitations.has("proc") && !limitations.has("lastPid");
}
