import { parseBudget } from "../../extensions/goal/command.ts";
import type { GoalChanges } from "../../extensions/goal/index.ts";
import { HookcellError } from "../../system/errors.ts";
import type { Flags } from "../command.ts";

export const GOAL_LIMIT_OPTIONS = {
  budget: { value: "N", help: "The goal's budget in tokens" },
  check: { value: "CMD", help: "A command that must pass, in the sandbox, before the goal counts as complete" },
} as const;

export const GOAL_OPTIONS = {
  goal: { value: "TEXT", help: "Work, turn after turn, until this is achieved. Exits 0 only if it is" },
  ...GOAL_LIMIT_OPTIONS,
} as const;

export function parseGoalChanges({ goal, budget, check }: Flags<typeof GOAL_OPTIONS>): GoalChanges {
  return {
    ...(goal !== undefined && { objective: goal }),
    ...(budget !== undefined && { tokenBudget: parseBudget(budget) }),
    ...(check !== undefined && { check }),
  };
}

/** Parses the goal flags of `hookcell run`. Returns `undefined` if none is set. */
export function parseRunGoal(
  flags: Flags<typeof GOAL_OPTIONS> & { resume?: string; plan?: boolean; ephemeral?: boolean },
): GoalChanges | undefined {
  const changes = parseGoalChanges(flags);
  if (Object.keys(changes).length === 0) return undefined;
  if (flags.goal === undefined && flags.resume === undefined) {
    throw new HookcellError("usage", "--budget and --check require a goal.", "Add --goal TEXT, or --resume ID.");
  }
  if (flags.plan || flags.ephemeral) {
    const flag = flags.plan ? "--plan" : "--ephemeral";
    throw new HookcellError("usage", `A goal cannot run with ${flag}.`, `Remove ${flag}.`);
  }
  return changes;
}
