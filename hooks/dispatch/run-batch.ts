import { DIALECTS } from "../../schemas/dialects.ts";
import { formatCommandLine } from "../discovery/declaration.ts";
import { executeHook } from "../handlers/execute.ts";
import type { EventRunOptions, Execution, HookJob } from "../handlers/runner.ts";
import { getEffectiveVersion, type ResolvedHook } from "../session/resolve-hook.ts";
import type { HookSession } from "../session/session.ts";
import { applyHookPolicy, createNotRunEvaluation, type HookEvaluation } from "./apply-policy.ts";
import { BackgroundSwitch } from "./background.ts";
import type { FireOptions } from "./fire-options.ts";

/**
 * Runs `jobs` concurrently and returns their evaluations in declared order. Skipped and async hooks get an empty
 * result, as does a hook that moves to the background while running, which is passed to `onDetach`.
 */
export async function runBatch(
  session: HookSession,
  jobs: readonly HookJob[],
  conditions: EventRunOptions,
  { onStart }: FireOptions,
  onDetach: (job: HookJob, execution: Promise<Execution>) => void,
): Promise<HookEvaluation[]> {
  const { transformPayload, onRun } = session.options.trial ?? {};
  const executions = new Map<HookJob, Execution>();
  const settled = await Promise.allSettled(
    groupIntoSequences(jobs).map(async (sequence) => {
      let input: unknown;
      for (const job of sequence) {
        const { definition } = getEffectiveVersion(job.hook);
        const { id, source, file } = job.hook.declaration;
        onStart?.({
          id,
          source,
          file,
          event: definition.event,
          command: formatCommandLine(definition),
          ...(definition.statusMessage && { statusMessage: definition.statusMessage }),
        });
        let view = input ? { ...job.view, payload: { ...job.view.payload, tool_input: input } } : job.view;
        if (transformPayload) view = { ...view, payload: transformPayload(job.hook.declaration, view.payload) };
        const execution = await executeUntilDetached(session, { ...job, view }, conditions, onDetach);
        if (!execution) continue;
        executions.set(job, execution);
        if (job.hook.grants.includes("rewrite") && !view.reshaped) input = execution.hookResult.rewrite ?? input;
      }
    }),
  );

  for (const result of settled) if (result.status === "rejected") throw result.reason;

  return Promise.all(
    jobs.map((job) => {
      const execution = executions.get(job);
      if (!execution) return createNotRunEvaluation(job.hook);
      const { hookResult, processResult } = execution;
      onRun?.({ declaration: job.hook.declaration, hookResult, processResult });
      return applyHookPolicy(conditions.snapshot, execution);
    }),
  );
}

export function isAwaited({ hook }: HookJob): boolean {
  return !hook.skip && !getEffectiveVersion(hook).definition.async;
}

/** Returns `undefined` as soon as the hook moves to the background. */
async function executeUntilDetached(
  session: HookSession,
  job: HookJob,
  conditions: EventRunOptions,
  onDetach: (job: HookJob, execution: Promise<Execution>) => void,
): Promise<Execution | undefined> {
  if (!DIALECTS[getEffectiveVersion(job.hook).definition.dialect].canDetach)
    return executeHook(session, job, conditions);
  const background = new BackgroundSwitch(conditions.signal, session.closing.signal);
  const { signal, onStdout } = background;
  const execution = Promise.try(executeHook, session, job, { ...conditions, signal, onStdout }).finally(() =>
    background.dispose(),
  );
  await Promise.race([background.detached, execution]);
  if (!background.isDetached) return execution;
  onDetach(job, execution);
  return undefined;
}

/**
 * Groups the awaited `jobs` into sequences. Within a sequence, each hook receives the input as the previous hook
 * rewrote it.
 */
function groupIntoSequences(jobs: readonly HookJob[]): HookJob[][] {
  const awaited = jobs.filter(isAwaited);
  return [...Map.groupBy(awaited, (job) => getSequenceKey(job.hook, awaited) ?? job).values()];
}

/** Hooks with the same key run one after another. `undefined` if `hook` runs in parallel with all of `peers`. */
export function getSequenceKey(hook: ResolvedHook, peers: readonly { hook: ResolvedHook }[]): string | undefined {
  const { file, keyPath } = hook.declaration;
  const { dialect, sequential } = getEffectiveVersion(hook).definition;
  if (!DIALECTS[dialect].sequentialOrdersEvent)
    return sequential ? [file, ...keyPath.slice(0, 3)].join("\0") : undefined;
  const definitions = peers.map((peer) => getEffectiveVersion(peer.hook).definition);
  return definitions.some((definition) => definition.dialect === dialect && definition.sequential)
    ? dialect
    : undefined;
}
