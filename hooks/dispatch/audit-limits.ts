import type { Run, Verdict } from "../../schemas/verdict.ts";
import type { HookEvaluation } from "./apply-policy.ts";

/** Returns `verdict` with the complete context of `evaluations`, if audit mode ran one that has some. */
export function liftContextLimit(verdict: Verdict, evaluations: readonly HookEvaluation[], notice: string): Verdict {
  const causes = evaluations.filter(({ hook, result }) => hook.audit?.isUnconfined && result.context.length > 0);
  if (causes.length === 0) return verdict;
  return {
    ...verdict,
    context: evaluations.flatMap(({ result }) => result.context),
    messages: verdict.messages.filter((message) => !message.endsWith(notice)),
    runs: addLimitChange(verdict.runs, causes, "limits.event_context_tokens"),
  };
}

/** Returns `uncapped` in place of `capped`, if audit mode ran a hook that blocked. The agent's own limit still applies. */
export function liftStopLimit(capped: Verdict, uncapped: Verdict, evaluations: readonly HookEvaluation[]): Verdict {
  const causes = evaluations.filter(({ hook, result }) => hook.audit?.isUnconfined && result.outcome === "block");
  return causes.length > 0
    ? { ...uncapped, runs: addLimitChange(uncapped.runs, causes, "limits.stop_blocks") }
    : capped;
}

function addLimitChange(runs: readonly Run[], causes: readonly HookEvaluation[], detail: string): Run[] {
  return runs.map((run) =>
    run.audit && causes.some(({ id }) => id === run.id)
      ? { ...run, audit: { ...run.audit, changes: [...run.audit.changes, { effect: "limit", detail, grant: null }] } }
      : run,
  );
}
