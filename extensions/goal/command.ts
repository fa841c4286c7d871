import type { GoalChanges } from "../../schemas/generated/goal.js";
import { type Command, HookcellError, type Threads } from "../api/index.ts";
import type { GoalApi } from "./api.ts";
import { createGoalMissingError } from "./errors.ts";
import { describeGoal } from "./format.ts";

export const ACTIONS = ["show", "pause", "resume", "edit", "clear"] as const;
export type Action = (typeof ACTIONS)[number];

export function createGoalCommand(api: GoalApi, threads: Threads): Command {
  return {
    usage: "[OBJECTIVE | edit TEXT | pause | resume | clear]",
    description: 'Set or show the goal. Flags: --budget N, --check "CMD"',
    async run({ thread, args, signal }) {
      const { action, changes } = parseCommandArguments(args);
      const { objective } = changes;
      if (action || objective === undefined)
        return runGoalAction(api, thread.id, action ?? (args ? "edit" : "show"), changes, signal);
      api.validate(changes);
      const currentGoal = api.get(thread.id);
      if (currentGoal && currentGoal.status !== "complete") {
        const question = `Replace this unfinished goal?\n${describeGoal(currentGoal)}`;
        if (!(await threads.confirm(thread.id, question, { signal }))) {
          const hint = "Change it with /goal edit, or delete it with /goal clear.";
          throw new HookcellError("goal-unfinished", "This thread's unfinished goal was kept.", hint);
        }
      }
      const planModeNote = threads.get(thread.id)?.mode === "plan" ? "\nIt starts when plan mode ends." : "";
      return describeGoal(await api.submit(thread.id, changes, { operation: "start", signal })) + planModeNote;
    },
  };
}

/** Runs `action` on an existing goal, for `/goal` and `hookcell goal`. Returns the text to show the user. */
export async function runGoalAction(
  api: GoalApi,
  threadId: string,
  action: Action,
  changes: GoalChanges,
  signal?: AbortSignal,
): Promise<string> {
  const hasChanges = Object.values(changes).some((value) => value !== undefined);
  if (hasChanges && action !== "edit" && action !== "resume")
    throw createUsageError(`"${action}" changes nothing else.`);
  if (action === "clear") return api.clear(threadId) ? "The goal is cleared." : "This thread has no goal.";
  const currentGoal = api.get(threadId);
  if (action === "show") return currentGoal ? describeGoal(currentGoal) : "This thread has no goal.";
  if (!currentGoal) throw createGoalMissingError();
  if (action === "pause") return describeGoal(api.set(threadId, { status: "paused" }));
  if (action === "edit") {
    if (!hasChanges)
      throw createUsageError(
        `"edit" needs a new objective, --budget or --check. The current objective is: ${currentGoal.objective}`,
      );
    return describeGoal(await api.submit(threadId, changes, { signal }));
  }
  if (currentGoal.status === "complete") {
    throw new HookcellError("goal-complete", "The goal is complete.", "Edit its objective, or set a new goal.");
  }
  const goal = await api.submit(threadId, { ...changes, status: "active" }, { signal });
  if (goal.status === "active") return describeGoal(goal);
  const message = `The goal has used ${goal.tokensUsed} tokens of its budget of ${goal.tokenBudget}.`;
  throw new HookcellError("goal-budget", message, "Raise that with --budget N.");
}

/** Parses the value of `--budget`. */
export function parseBudget(text: string): number {
  if (/^[1-9]\d{0,14}$/.test(text)) return Number(text);
  throw new HookcellError("usage", `--budget is "${text}".`, "Expected a whole number of tokens above zero.");
}

/** Flags come before the text, so that an objective can mention one. "clear the cache" is an objective. */
function parseCommandArguments(line: string): { action: Action | undefined; changes: GoalChanges } {
  const firstWord = /^(?:edit(?=\s|$)|\w+(?=\s+--|$))/.exec(line)?.[0];
  const action = ACTIONS.find((candidate) => candidate === firstWord);
  const changes: GoalChanges = {};
  let remainingText = line.slice(action?.length ?? 0).trim();
  while (remainingText.startsWith("--")) {
    const [flag, budget, , check] =
      /^--(?:budget[=\s]+(\S+)|check[=\s]+(["'])(.*?)\2)(?:\s+|$)/s.exec(remainingText) ?? [];
    if (!flag) throw createUsageError(`The flags are --budget N and --check "CMD", with the quotes.`);
    if (budget) changes.tokenBudget = parseBudget(budget);
    else changes.check = check;
    remainingText = remainingText.slice(flag.length);
  }
  return { action, changes: remainingText ? { ...changes, objective: remainingText } : changes };
}

function createUsageError(message: string): HookcellError {
  return new HookcellError("usage", message, "");
}
