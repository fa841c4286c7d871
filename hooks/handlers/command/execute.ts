import { EMPTY_HOOK_RESULT, markFailed } from "../../../policies/hook-result.ts";
import { isRefusal } from "../../../schemas/verdict.ts";
import { getErrorMessage } from "../../../system/errors.ts";
import { createSecretRedactor, redactTokens } from "../../../system/redact.ts";
import { applyObservation, countRun } from "../../denials/schedule.ts";
import type { CommandHandler } from "../../discovery/handler-types.ts";
import { ConfigMonitor } from "../../planning/config-monitor.ts";
import type { RunContext } from "../../planning/context.ts";
import { isUnsandboxed } from "../../planning/hook-settings.ts";
import { createPlaceholders, planPlaceholders } from "../../planning/placeholders.ts";
import type { RunPlan } from "../../planning/plan.ts";
import { addReadTargets, listReadTargets } from "../../planning/read-targets.ts";
import { shareInstalls } from "../../planning/shared-installs.ts";
import { refreshWorkspace } from "../../planning/workspace.ts";
import { classifyStartError, runInSandbox } from "../../sandbox/run.ts";
import type { SandboxSpec } from "../../sandbox/spec.ts";
import type { ResolvedHook } from "../../session/resolve-hook.ts";
import type { HookSession } from "../../session/session.ts";
import type { ConfigSnapshot } from "../../session/snapshot.ts";
import { fillCompileCache } from "../compile-cache/fill.ts";
import { createDesktopService } from "../desktop/serve.ts";
import { redactResult } from "../result.ts";
import type { HandlerContext, HandlerRunner, HookJob, RunResult } from "../runner.ts";
import { createDenialContext, reportDenials } from "./denials.ts";
import { interpretRun } from "./interpret.ts";
import { getRunPlan } from "./plan-cache.ts";
import { recordStarts } from "./standby/history.ts";
import { getPreloadedSpec } from "./warm-interpreter.ts";

/** Runs a command hook in a sandbox. */
export const COMMAND_RUNNER: HandlerRunner<CommandHandler> = {
  run: (_handler, job, context) => runCommand(job, context),
  prewarm(session, snapshot, hook, runContext) {
    const requestSandbox = (): void =>
      requestWarmSandbox(session, hook, getRunPlan(session, snapshot, hook, runContext));
    const indexing = refreshHookWorkspace(session, snapshot, hook, runContext);
    // The hook's first run reports an error.
    if (indexing) indexing.then(requestSandbox).catch(() => {});
    else requestSandbox();
  },
};

const STDERR_TAIL_LENGTH = 2000;

async function runCommand(
  { hook, view }: HookJob,
  { session, input: stdin, ...options }: HandlerContext,
): Promise<RunResult> {
  const startMark = performance.now();
  using resources = new DisposableStack();
  let plan: RunPlan;
  let spec: SandboxSpec;
  try {
    if (hook.unreadable && !hook.approval) throw new Error(`The hook's code cannot be read: ${hook.unreadable}`);
    const { snapshot } = options;
    const indexing = refreshHookWorkspace(session, snapshot, hook, options);
    // Without an `await`, a warm sandbox resumes before the event's other hooks are planned.
    if (indexing) await indexing;
    plan = getRunPlan(session, snapshot, hook, { ...options, payload: view.payload });
    const readTargets = listReadTargets(session, hook, plan.spec, view.payload);
    const placeholders = planPlaceholders(session, hook, plan.spec, view.payload, readTargets);
    const lease = resources.use(createPlaceholders(placeholders, plan.spec, session.places.state));
    spec = addReadTargets(lease.spec, readTargets);
  } catch (error) {
    return {
      hookResult: markFailed(EMPTY_HOOK_RESULT, classifyStartError(error), getErrorMessage(error)),
      exitCode: null,
      durationMs: 0,
      stderr: "",
      warm: false,
      denials: [],
    };
  }
  spec = applyObservation(session, hook, spec);
  const { timeoutMs, secrets } = plan;
  const warmSandbox = session.warmStrategy?.supports(spec) ? session.warmStrategy.acquire(spec) : undefined;
  const denialContext = createDenialContext({ hook, view }, options.snapshot, spec);
  const desktop = createDesktopService(denialContext);
  const monitor = new ConfigMonitor(options.snapshot, spec);
  const startTime = Date.now();
  const processResult = await runInSandbox(
    spec,
    {
      stdin,
      timeoutMs,
      outputBytes: hook.policy.settings["limits.output_bytes"],
      signal: options.signal,
      onStdout: options.onStdout,
      onUnprotected: monitor.start,
      onDesktopChannel: desktop.attachChannel,
    },
    warmSandbox,
  );
  const durationMs = Math.round((performance.now() - startMark) * 10) / 10;
  const installWarnings = plan.installTargets ? shareInstalls(plan.installTargets, spec.access, startTime) : [];

  const redactSecrets = createSecretRedactor(secrets);
  const hookResult = interpretRun(processResult, {
    hook,
    plan,
    places: session.places,
    plantedMessage: monitor.finish(),
    redactSecrets,
  });
  const desktopAttempts = await desktop.finish(redactSecrets);
  const denialReport = reportDenials(session, hook, denialContext, { processResult, desktopAttempts, redactSecrets });
  countRun(session, hook, !hookResult.failure && !isRefusal(hookResult.outcome) && !denialReport.denialNotice);
  fillCompileCache(session, hook, plan.spec, processResult.observation);
  recordStarts(hook, spec, processResult.observation, warmSandbox !== undefined);
  if (processResult.kind === "exited") requestWarmSandbox(session, hook, plan, spec);
  const stderr = redactTokens(redactSecrets(processResult.stderr)).slice(-STDERR_TAIL_LENGTH).trim();
  // Copies `stderr`: a V8 sliced string retains its parent, which can be `limits.output_bytes` long.
  return {
    hookResult: redactResult({ ...hookResult, warnings: [...hookResult.warnings, ...installWarnings] }, redactSecrets),
    processResult: session.options.trial && processResult,
    exitCode: processResult.kind === "exited" ? processResult.code : null,
    durationMs,
    stderr: Buffer.from(stderr).toString(),
    warm: warmSandbox !== undefined,
    ...(spec.backend === "landlock" && !spec.unsandboxed && { backend: spec.backend }),
    ...denialReport,
    observation: processResult.observation,
  };
}

function refreshHookWorkspace(
  session: HookSession,
  snapshot: ConfigSnapshot,
  hook: ResolvedHook,
  { cwd, event }: Pick<RunContext, "cwd" | "event">,
): Promise<unknown> | undefined {
  if (isUnsandboxed(snapshot, hook)) return undefined;
  const isLongLived = session.warmStrategy !== undefined;
  return refreshWorkspace(snapshot, { cwd, masks: hook.policy.mask, isLongLived, event });
}

/** Requests a warm sandbox for the next run of `plan`. */
function requestWarmSandbox(session: HookSession, hook: ResolvedHook, plan: RunPlan, previousSpec?: SandboxSpec): void {
  if (!session.warmStrategy?.supports(plan.spec)) return;
  const spec = applyObservation(session, hook, plan.spec);
  session.warmStrategy.replenish({
    spec,
    previousSpec,
    owner: session,
    getPreloadedSpec: () => getPreloadedSpec(session, hook, { ...plan, spec }),
  });
}
