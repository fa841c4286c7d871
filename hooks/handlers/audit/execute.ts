import { statSync } from "node:fs";
import type { DeniedAttempt } from "../../../policies/denials.ts";
import { EMPTY_HOOK_RESULT, escalateOutcome, type HookResult, markFailed } from "../../../policies/hook-result.ts";
import { isLikelySecret } from "../../../policies/variables.ts";
import { isRefusal } from "../../../schemas/verdict.ts";
import { getErrorMessage } from "../../../system/errors.ts";
import { createSecretRedactor, redactTokens } from "../../../system/redact.ts";
import { tryStat } from "../../../system/stat.ts";
import { countRun, shouldObserve } from "../../denials/schedule.ts";
import type { Definition } from "../../discovery/declaration.ts";
import { readNativeOutput } from "../../output/native/read-output.ts";
import { parseHookResult } from "../../output/read.ts";
import { filterEnvironment } from "../../planning/environment.ts";
import { getTimeoutMs } from "../../planning/hook-settings.ts";
import type { Observation } from "../../sandbox/observation.ts";
import { diagnoseObserverFailure, getUnobservableReason } from "../../sandbox/observer/availability.ts";
import { runInSandbox } from "../../sandbox/run.ts";
import type { ProcessResult, RunOptions, SandboxSpec } from "../../sandbox/spec.ts";
import { hasStrictOutput } from "../result.ts";
import type { HandlerContext, HookJob, RunResult } from "../runner.ts";
import { prepareUnconfinedSpec } from "./plan.ts";
import { predictDenials } from "./predict-denials.ts";

const STDERR_TAIL_LENGTH = 2000;
const SETUID_OR_SETGID = 0o6000;
const SETUID_RETENTION_MS = 365 * 24 * 3600 * 1000;

/** Runs a command hook as its agent would, and predicts what its sandbox would have denied. */
export async function runUnconfined(job: HookJob, context: HandlerContext): Promise<RunResult> {
  const { hook } = job;
  const { session, input, signal, onStdout } = context;
  const { id, definition } = hook.declaration;
  const startMark = performance.now();
  let spec: SandboxSpec;
  try {
    spec = prepareUnconfinedSpec(session, hook, context);
  } catch (error) {
    const hookResult = markFailed(EMPTY_HOOK_RESULT, "not-started", getErrorMessage(error));
    return { hookResult, exitCode: null, durationMs: 0, stderr: "", warm: false, denials: [] };
  }

  // Under the observer's filter, a program such as sudo gains no privileges. A hook that starts one is not observed again.
  const setuidKey = `setuid:${id}`;
  const knownSetuidPath = session.store.eventState.get(setuidKey);
  const observe = !knownSetuidPath && shouldObserve(session, hook) && getUnobservableReason() === undefined;
  const outputBytes = hook.policy.settings["limits.output_bytes"];
  const options = { stdin: input, timeoutMs: getTimeoutMs(hook), outputBytes, signal, onStdout };
  const result = await runWithFallback({ ...spec, observe }, options);
  const durationMs = Math.round((performance.now() - startMark) * 10) / 10;
  countRun(session, hook, true);
  const setuidPath = knownSetuidPath ?? findSetuidProgram(result.observation);
  if (setuidPath && !knownSetuidPath) session.store.eventState.set(setuidKey, setuidPath, SETUID_RETENTION_MS);

  const redactSecrets = createSecretRedactor(filterEnvironment(spec.env, isLikelySecret));
  const setuidAttempts: DeniedAttempt[] = setuidPath
    ? [
        {
          operation: "execute",
          target: `${setuidPath} with its owner's privileges`,
          grant: "unsandboxed",
          isOffered: false,
        },
      ]
    : [];
  // A gate blocks on "no-sandbox" whatever the failure rules say, and this run needs no sandbox.
  const exit = result.kind === "no-sandbox" ? { ...result, kind: "not-started" as const } : result;
  const parsedResult = parseHookResult(
    exit,
    definition.event,
    definition.dialect,
    hasStrictOutput(hook),
    redactSecrets,
  );
  // hookcell's own files have no agent whose rules could apply.
  const isAgentHook = hook.declaration.owner !== "hookcell";
  const hookResult = isAgentHook ? applyAgentRules(parsedResult, exit, definition) : parsedResult;
  return {
    // The log stores the reason. Other output reaches the agent as it is.
    hookResult: { ...hookResult, reason: hookResult.reason && redactSecrets(hookResult.reason) },
    exitCode: result.kind === "exited" ? result.code : null,
    durationMs,
    // Copies the text: a V8 sliced string retains its parent.
    stderr: Buffer.from(redactTokens(redactSecrets(result.stderr)).slice(-STDERR_TAIL_LENGTH).trim()).toString(),
    warm: false,
    denials: [],
    unobservableReason: getUnobservableReason(),
    prediction: {
      ...(await predictDenials(job, context, { result, env: spec.env, redactSecrets, setuidAttempts })),
      enforcedResult: isAgentHook ? parsedResult : undefined,
      outputBytes: Buffer.byteLength(result.stdout) + Buffer.byteLength(result.stderr),
    },
  };
}

/** If the observer's installer fails, the command has not started, so it runs without the observer. */
async function runWithFallback(spec: SandboxSpec, options: RunOptions): Promise<ProcessResult> {
  const result = await runInSandbox(spec, options);
  const hasStarted = !spec.observe || result.kind !== "exited" || result.observation?.paths.length;
  if (hasStarted || !diagnoseObserverFailure(result.stderr)) return result;
  return runInSandbox({ ...spec, observe: false }, options);
}

/** hookcell finds refusals in output that the agent discards, and honours `onFailure` on events where the agent does not. */
function applyAgentRules(
  result: HookResult,
  exit: ProcessResult,
  { event, dialect, onFailure }: Definition,
): HookResult {
  if (!isRefusal(result.outcome) && !result.failure) return result;
  const { outcome, reason, cause } = readNativeOutput(exit, event, dialect, onFailure);
  if (isRefusal(outcome)) return escalateOutcome(result, outcome, reason ?? cause ?? "");
  return isRefusal(result.outcome) ? { ...result, outcome: "proceed", reason: null } : result;
}

function findSetuidProgram(observation: Observation | undefined): string | undefined {
  return observation?.paths.find(
    ({ operation, path }) => operation === "execute" && (tryStat(path, statSync)?.mode ?? 0) & SETUID_OR_SETGID,
  )?.path;
}
