import type { EventDefinition } from "../schemas/events.ts";
import { filterPassthrough } from "../schemas/passthrough.ts";
import { type FailureCause, type OnFailure, OUTCOMES, type Outcome } from "../schemas/verdict.ts";

/** The parsed result of one hook run. */
export interface HookResult {
  outcome: Outcome;
  reason: string | null;
  rewrite: Record<string, unknown> | null;
  passthrough: Record<string, unknown> | null;
  context: string[];
  /** Messages from the hook to the user. */
  messages: string[];
  /** Warnings from hookcell about the hook. Each is a sentence fragment that is appended to the hook's name. */
  warnings: string[];
  failure: { cause: FailureCause; detail: string } | null;
}

export const EMPTY_HOOK_RESULT: Readonly<HookResult> = {
  outcome: "proceed",
  reason: null,
  rewrite: null,
  passthrough: null,
  context: [],
  messages: [],
  warnings: [],
  failure: null,
};

export function getStrictestOutcome(...outcomes: Outcome[]): Outcome {
  return outcomes.reduce((a, b) => (OUTCOMES.indexOf(b) > OUTCOMES.indexOf(a) ? b : a), "proceed");
}

/**
 * Sets `failure` and drops any approval, rewrite, passthrough and context. An outcome stricter than `allow` is kept.
 */
export function markFailed(hookResult: HookResult, cause: FailureCause, detail: string): HookResult {
  const outcome = hookResult.outcome === "allow" ? "proceed" : hookResult.outcome;
  return { ...hookResult, outcome, rewrite: null, passthrough: null, context: [], failure: { cause, detail } };
}

/** Sets `outcome` and `reason`, unless the outcome of `hookResult` is already at least as strict. */
export function escalateOutcome(hookResult: HookResult, outcome: Outcome, reason: string): HookResult {
  return getStrictestOutcome(hookResult.outcome, outcome) === hookResult.outcome
    ? hookResult
    : { ...hookResult, outcome, reason };
}

/** Returns the grants without which a part of `hookResult` is not applied. */
export function listOutputGrants({ outcome, rewrite, passthrough }: HookResult): ("approve" | "rewrite")[] {
  const hasChange = rewrite || filterPassthrough(passthrough, (field) => !field.cosmetic);
  return [...(outcome === "allow" ? ["approve" as const] : []), ...(hasChange ? ["rewrite" as const] : [])];
}

/**
 * Drops an approval if `grants` lacks `approve`. Replaces a rewrite with `ask` if `grants` lacks `rewrite`, because the
 * hook did not accept the original input.
 */
export function enforceGrants(hookResult: HookResult, grants: readonly string[], id: string, handle = id): HookResult {
  const formatGrantHint = (grant: string): string =>
    `needs the ${grant} grant. To give it: hookcell trust ${handle} --grant ${grant}`;
  const cosmetic = filterPassthrough(hookResult.passthrough, (field) => field.cosmetic);
  const isLacking = (grant: "approve" | "rewrite"): boolean =>
    listOutputGrants(result).includes(grant) && !grants.includes(grant);
  let result = hookResult;
  if (isLacking("approve")) {
    result = {
      ...result,
      outcome: "proceed",
      reason: null,
      passthrough: cosmetic,
      warnings: [...result.warnings, `approved, which ${formatGrantHint("approve")}`],
    };
  }
  if (isLacking("rewrite")) {
    const warning = `asked for a change, which ${formatGrantHint("rewrite")}`;
    if (result.rewrite) result = escalateOutcome(result, "ask", `Hook ${id} ${warning}`);
    result = { ...result, rewrite: null, passthrough: cosmetic, warnings: [...result.warnings, warning] };
  }
  return result;
}

export interface FailureRules {
  eventDefinition: EventDefinition;
  managed: boolean;
  declared: OnFailure | undefined;
  /** The managed `on_failure` value. The `onFailure` of an unmanaged hook cannot be less strict than this value. */
  operator: OnFailure | undefined;
  /** `on_failure` with the user's setting applied. */
  effective: OnFailure | undefined;
}

/** Returns the outcome that a failed hook contributes to the event. */
export function getFailureOutcome({ eventDefinition, managed, declared, operator, effective }: FailureRules): Outcome {
  if (eventDefinition.continues) return "proceed";
  const toOutcome = (choice: OnFailure | undefined): Outcome =>
    choice === undefined || choice === "continue" ? "proceed" : choice;
  let outcome = toOutcome(declared);
  if (eventDefinition.gate && managed) outcome = toOutcome(declared ?? operator ?? "block");
  else if (eventDefinition.gate)
    outcome = getStrictestOutcome(toOutcome(declared ?? effective ?? eventDefinition.onFailure), toOutcome(operator));
  if (outcome === "proceed" || outcome === eventDefinition.onFailure) return outcome;
  // Use the least strict outcome that the event supports and that is at least as strict as `outcome`.
  return eventDefinition.outcomes.find((possible) => getStrictestOutcome(possible, outcome) === possible) ?? "proceed";
}
