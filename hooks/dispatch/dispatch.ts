import { isDeepStrictEqual } from "node:util";
import type { HookEvent } from "../../agents/event.ts";
import { resolveMcpNames } from "../../agents/mcp-names.ts";
import { getMatchValue } from "../../agents/translate.ts";
import { explainRefusal } from "../../policies/denials.ts";
import { getStrictestOutcome } from "../../policies/hook-result.ts";
import { dropApproval, mergeOutcomes, selectHighestPriority } from "../../policies/merge.ts";
import { mergePassthrough } from "../../policies/passthrough.ts";
import type { Run, Verdict } from "../../schemas/verdict.ts";
import { formatProblem, getErrorMessage } from "../../system/errors.ts";
import type { Declaration } from "../discovery/declaration.ts";
import { executeHook } from "../handlers/execute.ts";
import type { EventRunOptions, Execution, HookJob } from "../handlers/runner.ts";
import { fitContext } from "../output/context.ts";
import { truncateAndSpill } from "../output/spill.ts";
import { checkInterruptedRuns } from "../planning/config-monitor.ts";
import { getContextLimit } from "../planning/hook-settings.ts";
import { isAuditMode, toAuditedHook } from "../session/audit.ts";
import { approveFollowedUpdates } from "../session/followed-plugins.ts";
import { getRunProvenance } from "../session/provenance.ts";
import { persistPolicyApproval } from "../session/resolve-hook.ts";
import type { HookSession } from "../session/session.ts";
import type { ConfigSnapshot } from "../session/snapshot.ts";
import { selectActiveHooks, updateActiveSkills } from "./activation.ts";
import { applyHookPolicy, type HookEvaluation } from "./apply-policy.ts";
import { liftContextLimit, liftStopLimit } from "./audit-limits.ts";
import type { FireOptions } from "./fire-options.ts";
import { createJobs, resolveMatches } from "./jobs.ts";
import { getTrustNotice, type Notice, takeUnshownNotices } from "./notices.ts";
import { confirmByResending } from "./prompt-confirmation.ts";
import { evaluateRecheck } from "./rewrites.ts";
import { isAwaited, runBatch } from "./run-batch.ts";
import { findCandidates, selectMatches } from "./select.ts";
import { StopBlockCounter } from "./stop-block-limit.ts";

const MAX_MESSAGE_LENGTH = 10_000;

interface EventContext {
  session: HookSession;
  snapshot: ConfigSnapshot;
  event: HookEvent;
  options: FireOptions;
}

/**
 * Runs the hook pipeline for `event`: select, resolve, persist approvals, run, parse, merge, limit, record.
 * `trackBackgroundWork` receives the promise of each async hook, which may settle after `dispatchEvent` returns.
 */
export async function dispatchEvent(
  session: HookSession,
  receivedEvent: HookEvent,
  options: FireOptions,
  trackBackgroundWork: (work: Promise<void>) => void,
): Promise<Verdict> {
  const { eventDefinition, payload } = receivedEvent;
  options.signal?.throwIfAborted();
  const snapshot = approveFollowedUpdates(session, session.synchronizeGuards());
  const event = resolveMcpNames(receivedEvent, snapshot.places, snapshot.project.folders);
  const context: EventContext = { session, snapshot, event, options };
  const { declarations: candidates, notices } = findCandidates(snapshot, event);
  const declarations = selectActiveHooks(session, snapshot, event, candidates);
  const { blockingProblems } = snapshot.managedConfig;
  const defaultVerdict: Verdict = {
    outcome: "proceed",
    reason: null,
    updatedInput: null,
    context: [],
    messages: takeUnshownNotices(session, event, [...notices, ...checkInterruptedRuns(snapshot)].map(createWarning)),
    runs: [],
  };
  if (eventDefinition.gate && blockingProblems.length > 0) {
    return {
      ...defaultVerdict,
      outcome: "block",
      reason: `The hook policy cannot be applied, so gates block. ${blockingProblems.map(formatProblem).join(" ")}`,
    };
  }
  if (eventDefinition.gate && snapshot.managedConfig.policy.require.length > 0) {
    const { messages, ...result } = await (await import("./requirements.ts")).checkRequirements(
      session,
      snapshot,
      event,
    );
    recordVerdict(context, { ...defaultVerdict, ...result });
    if (result.outcome === "block") return { ...defaultVerdict, ...result };
    defaultVerdict.messages.push(...messages);
  }
  if (eventDefinition.startsTurn) new StopBlockCounter(session, snapshot, event).startTurn(payload.prompt ?? "");
  if (declarations.length === 0) {
    updateActiveSkills(session, snapshot, event, defaultVerdict);
    return defaultVerdict;
  }

  const stopBlockCounter = eventDefinition.continues && new StopBlockCounter(session, snapshot, event);
  const variables = stopBlockCounter
    ? {
        HOOKCELL_STOP_BLOCKS: String(stopBlockCounter.count),
        HOOKCELL_STOP_BLOCK_LIMIT: String(stopBlockCounter.limit),
      }
    : undefined;
  const conditions: EventRunOptions = {
    snapshot,
    cwd: options.cwd ?? payload.cwd,
    variables,
    signal: options.signal,
    event,
  };
  const jobs = prepareJobs(context, declarations);
  const onDetach = (job: HookJob, execution: Promise<Execution>): void =>
    trackBackgroundWork(reportAsyncResult(context, job, execution));
  for (const job of jobs) {
    // An async hook uses the session's abort signal, because the event's caller does not await the hook.
    if (!job.hook.skip && !isAwaited(job))
      onDetach(job, Promise.try(executeHook, session, job, { ...conditions, signal: session.closing.signal }));
  }

  let evaluations = await runBatch(session, jobs, conditions, options, onDetach);
  const rewriters = evaluations.filter(({ result }) => result.rewrite);
  const isRefused = (): boolean =>
    evaluations.some(({ result }) => getStrictestOutcome(result.outcome, "block") === result.outcome);
  const conflictWarnings: string[] = [];
  const winner = isRefused() ? undefined : selectHighestPriority(rewriters);
  if (winner && rewriters.length > 1) {
    conflictWarnings.push(
      `Hooks ${rewriters.map(({ id }) => id).join(", ")} each rewrote the input. The rewrite of ${winner.id} is used.`,
    );
  }
  if (winner && (rewriters.length > 1 || !isDeepStrictEqual(winner.result.rewrite, payload.tool_input))) {
    // Run the other hooks again, because they have not checked the rewritten `tool_input`.
    const rewritten = { ...event, payload: { ...payload, tool_input: winner.result.rewrite } };
    const recheckJobs = prepareJobs({ ...context, event: rewritten }, declarations).filter(
      (job) =>
        job.hook.declaration !== winner.hook.declaration &&
        !job.hook.audit?.isUnconfined &&
        !evaluations.some(({ hook, run }) => hook.declaration === job.hook.declaration && run.status === "running") &&
        (isAwaited(job) || (job.hook.skip && !evaluations.some(({ id }) => id === job.hook.declaration.id))),
    );
    const rechecks = await runBatch(session, recheckJobs, conditions, options, onDetach);
    const secondPass = rechecks.map((recheck) => evaluateRecheck(recheck, winner, evaluations));
    evaluations = [
      ...evaluations.map((evaluation) => (evaluation === winner ? evaluation : dropApproval(evaluation))),
      ...secondPass,
    ];
  }

  const needsResend = eventDefinition.startsTurn && options.canAsk === false;
  let merged = await buildVerdict(needsResend ? { ...context, options: {} } : context, evaluations, conflictWarnings);
  if (needsResend && merged.outcome === "ask" && !options.signal?.aborted)
    merged = confirmByResending(session, event, merged);
  const isAllowed = merged.outcome !== "block" && merged.outcome !== "stop";
  const { passthrough, warnings } = mergePassthrough(evaluations, !isAllowed);
  const uncappedVerdict = {
    ...merged,
    updatedInput: (isAllowed && winner?.result.rewrite) || null,
    messages: [
      ...defaultVerdict.messages,
      ...merged.messages,
      ...takeUnshownNotices(session, event, warnings.map(createWarning)),
    ],
    ...(passthrough && { passthrough }),
  };
  let verdict: Verdict =
    stopBlockCounter && !options.signal?.aborted ? stopBlockCounter.apply(uncappedVerdict) : uncappedVerdict;
  if (verdict.capped && snapshot.options.agentView) verdict = liftStopLimit(verdict, uncappedVerdict, evaluations);
  recordVerdict(context, verdict, evaluations);
  updateActiveSkills(session, snapshot, event, verdict);
  options.signal?.throwIfAborted();
  return verdict;
}

function prepareJobs({ session, snapshot, event }: EventContext, declarations: readonly Declaration[]): HookJob[] {
  const matches = resolveMatches(session, snapshot, selectMatches(declarations, event, snapshot));
  const persisted = matches.map((match) => ({ ...match, hook: persistPolicyApproval(session, snapshot, match.hook) }));
  if (isAuditMode(snapshot)) for (const match of persisted) match.hook = toAuditedHook(session, snapshot, match.hook);
  return createJobs(persisted, event, session.project.root);
}

async function buildVerdict(
  { session, snapshot, event, options: { canAsk = true } }: EventContext,
  evaluations: readonly HookEvaluation[],
  warnings: string[],
): Promise<Verdict> {
  const limit = snapshot.managedConfig.policy.settings["limits.event_context_tokens"];
  const { spill } = snapshot.places;
  const { outcome, reason } = mergeOutcomes(event.eventDefinition, evaluations, canAsk);
  const { context, spillNotice } = await fitContext(
    evaluations.flatMap(({ result }) => result.context),
    limit,
    spill,
  );
  const truncatedReason = reason === null ? undefined : await truncateAndSpill(reason, limit, spill);
  const truncationMessages = [spillNotice, truncatedReason?.spillNotice].flatMap((spillNotice) =>
    spillNotice
      ? `The hook output of this event was truncated to ${limit} tokens (limits.event_context_tokens). ${spillNotice}`
      : [],
  );
  const notices = [
    ...warnings.map(createWarning),
    ...evaluations.flatMap(({ hook, result, messages, denialWarnings = [] }) => [
      ...result.messages.map((text) => ({ text: text.slice(0, MAX_MESSAGE_LENGTH) })),
      ...messages.map(createWarning),
      ...denialWarnings,
      getTrustNotice(session, snapshot, hook) ?? [],
    ]),
    ...[truncationMessages, session.log.errorMessage ?? []].flat().map(createWarning),
  ].flat();
  const verdict: Verdict = {
    outcome,
    reason: truncatedReason?.text ?? null,
    updatedInput: null,
    context,
    messages: takeUnshownNotices(session, event, notices),
    runs: evaluations.map(({ run }) => run),
  };
  return spillNotice ? liftContextLimit(verdict, evaluations, spillNotice) : verdict;
}

function createWarning(text: string): Notice {
  return { text, key: text };
}

async function reportAsyncResult(
  context: EventContext,
  job: HookJob,
  pendingExecution: Promise<Execution>,
): Promise<void> {
  const { snapshot, options } = context;
  let asyncVerdict: Verdict;
  try {
    const execution = await pendingExecution;
    const evaluations = [await applyHookPolicy(snapshot, execution, true)];
    asyncVerdict = await buildVerdict(context, evaluations, []);
    const { rewake } = job.hook.declaration;
    if (rewake && execution.exitCode === 2) {
      const { hookResult, stderr, denialNotice } = execution;
      const explanation = denialNotice && explainRefusal(denialNotice.attempts);
      const text = [rewake.message, hookResult.reason ?? stderr, explanation].filter(Boolean).join(" ");
      asyncVerdict.wakeMessage = (await truncateAndSpill(text, getContextLimit(job.hook), snapshot.places.spill)).text;
    }
    recordVerdict(context, asyncVerdict, evaluations);
  } catch (error) {
    asyncVerdict = {
      outcome: "proceed",
      reason: null,
      updatedInput: null,
      context: [],
      messages: [getErrorMessage(error)],
      runs: [],
    };
  }
  options.onAsync?.(asyncVerdict);
}

function recordVerdict(
  { session, snapshot, event, options: { onRun } }: EventContext,
  { outcome, reason, runs }: Verdict,
  evaluations: readonly HookEvaluation[] = [],
): void {
  const finishedRuns = runs.filter(({ status }) => status !== "running");
  if (finishedRuns.length === 0) return;
  const { settings } = snapshot.managedConfig.policy;
  const addProvenance = (run: Run) => {
    const hook = evaluations.find(({ run: { id, file } }) => id === run.id && file === run.file)?.hook;
    return { ...run, provenance: hook && getRunProvenance(session, hook) };
  };
  session.log.recordEvent({
    project: session.project.root,
    session: event.payload.session_id ?? null,
    event: event.name,
    subject: getMatchValue(event),
    outcome,
    reason,
    payload: settings["log.payloads"] ? JSON.stringify(event.payload) : null,
    runs: settings["log.otlp_endpoint"] === undefined ? finishedRuns : finishedRuns.map(addProvenance),
  });
  for (const run of finishedRuns) onRun?.(run);
}
