import type { EventDefinition } from "../schemas/events.ts";
import { type Outcome, SOURCES, type Source } from "../schemas/verdict.ts";
import { getStrictestOutcome, type HookResult } from "./hook-result.ts";

/** A hook's result with the hook's id and source. Lists are in declaration order, never in completion order. */
export interface SourcedHookResult {
  id: string;
  source: Source;
  result: HookResult;
}

/** Returns the strictest outcome in `results`, with the reasons for that outcome joined by newlines. */
export function mergeOutcomes(
  eventDefinition: EventDefinition,
  results: readonly SourcedHookResult[],
  canAsk: boolean,
): { outcome: Outcome; reason: string | null } {
  const outcome = results.reduce<Outcome>(
    (strictest, { result }) => getStrictestOutcome(strictest, result.outcome),
    "proceed",
  );
  const strictestResults = results.filter(({ result }) => result.outcome === outcome);
  const reasons = new Set(
    strictestResults.flatMap(({ id, result }) => result.reason ?? DEFAULT_REASONS[outcome]?.(id) ?? []),
  );
  const reason = outcome === "proceed" ? null : [...reasons].join("\n") || null;
  if (outcome !== "ask") return { outcome, reason };
  if (canAsk) return eventDefinition.alreadyAsks ? { outcome: "proceed", reason: null } : { outcome, reason };
  const ids = [...new Set(strictestResults.map(({ id }) => id))].join(", ");
  return {
    outcome: "block",
    reason: `${reason}\nHook ${ids} requires user confirmation, but this session cannot prompt the user. Perform the action manually, or change the hook.`,
  };
}

const DEFAULT_REASONS: Partial<Record<Outcome, (id: string) => string>> = {
  ask: (id) => `Hook ${id} asks for confirmation.`,
  block: (id) => `Hook ${id} blocked this and gave no reason.`,
  stop: (id) => `Hook ${id} stopped the turn and gave no reason.`,
};

/** Returns the last of the `candidates` that have the most trusted source. */
export function selectHighestPriority<V extends SourcedHookResult>(candidates: readonly V[]): V | undefined {
  return candidates.reduce<V | undefined>(
    (best, candidate) => (best && SOURCES.indexOf(best.source) < SOURCES.indexOf(candidate.source) ? best : candidate),
    undefined,
  );
}

/** Changes an `allow` outcome to `proceed`, for a hook whose input was replaced. Stricter outcomes are kept. */
export function dropApproval<V extends SourcedHookResult>(candidate: V): V {
  return candidate.result.outcome === "allow"
    ? { ...candidate, result: { ...candidate.result, outcome: "proceed", reason: null, passthrough: null } }
    : candidate;
}
