import { type GoalSettings, isGoalSettings } from "../../schemas/generated/goal.js";
import { formatValidationErrors } from "../../schemas/validate.ts";
import { HookcellError } from "../api/index.ts";

const DEFAULT_LIMITS = { max_turns: 100, max_seconds: 8 * 3600, max_steps_per_turn: 150, check_timeout_seconds: 600 };

export type GoalLimits = typeof DEFAULT_LIMITS & Pick<GoalSettings, "max_goal_token_budget">;

/** Returns the limits that `settings` define, or the error that disables goals. */
export function parseLimits(settings: unknown = {}): GoalLimits | HookcellError {
  if (!isGoalSettings(settings)) {
    const message = `The goal's settings are not valid: ${formatValidationErrors(isGoalSettings, settings)}.`;
    return new HookcellError("goal-settings", message, "No goal runs until [extensions.goal] is fixed.");
  }
  if (settings.goals === false) {
    return new HookcellError("goals-off", "Goals are turned off.", "Set goals = true in [extensions.goal].");
  }
  return {
    ...DEFAULT_LIMITS,
    ...Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined)),
  };
}

export function requireLimits(limits: GoalLimits | HookcellError): GoalLimits {
  if (limits instanceof HookcellError) throw limits;
  return limits;
}

/** `max_goal_token_budget` is both the maximum and the default. */
export function resolveTokenBudget(
  { max_goal_token_budget: maxBudget }: GoalLimits,
  requested: number | null | undefined,
): number | null {
  if (!requested || !maxBudget || requested <= maxBudget) return requested ?? maxBudget ?? null;
  const message = `A budget of ${requested} tokens is above max_goal_token_budget, which is ${maxBudget}.`;
  throw new HookcellError("goal-budget", message, "Lower the budget, or raise that setting.");
}
