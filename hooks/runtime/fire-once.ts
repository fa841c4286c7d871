import type { Verdict } from "../../schemas/verdict.ts";
import type { Hooks } from "./index.ts";

/** Fires one event and closes `hooks`. Awaits async hooks to report their results, which do not affect the outcome. */
export async function fireAndClose(hooks: Hooks, payload: unknown, signal: AbortSignal): Promise<Verdict> {
  const cancelHooks = (): unknown => hooks.close({ cancel: true });
  signal.addEventListener("abort", cancelHooks);
  const asyncVerdicts: Verdict[] = [];
  const pendingVerdict = hooks.fire(payload, { signal, onAsync: (verdict) => asyncVerdicts.push(verdict) });
  pendingVerdict.catch(() => {});
  const logError = await hooks.close();
  signal.removeEventListener("abort", cancelHooks);

  const verdict = await pendingVerdict;
  const finishedRuns = asyncVerdicts.flatMap(({ runs }) => runs);
  const asyncMessages = asyncVerdicts.flatMap(({ messages, context }) => [
    ...messages,
    ...context.map((text) => `An async hook has context for a later step: ${text}`),
  ]);
  return {
    ...verdict,
    messages: [...new Set([...verdict.messages, ...asyncMessages, ...(logError ? [logError] : [])])],
    runs: verdict.runs.map((run) => (run.status === "running" && finishedRuns.find(({ id }) => id === run.id)) || run),
  };
}
