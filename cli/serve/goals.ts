import type { Session } from "../../engine/host/index.ts";
import { type Addon, defineMethod, toSeconds } from "../../engine/serve/index.ts";
import { type Goal, goal, goalEventOf } from "../../extensions/goal/index.ts";
import { type GoalSetParams, isGoalSetParams, isThreadParams } from "../../schemas/generated/serve.js";

type WireStatus = NonNullable<GoalSetParams["status"]>;

const WIRE_STATUSES: Readonly<Record<Goal["status"], WireStatus>> = {
  active: "active",
  paused: "paused",
  blocked: "blocked",
  usage_limited: "usageLimited",
  budget_limited: "budgetLimited",
  complete: "complete",
};

const STATUSES: Readonly<Record<WireStatus, Goal["status"]>> = {
  active: "active",
  paused: "paused",
  blocked: "blocked",
  usageLimited: "usage_limited",
  budgetLimited: "budget_limited",
  complete: "complete",
};

/** Exposes the goal extension through Codex's `thread/goal/*` methods and notifications. */
export function createGoalAddon(session: Session): Addon {
  const api = session.api(goal);
  /** Throws if `threadId` does not exist, to distinguish that case from a thread without a goal. */
  const requireThreadId = (threadId: string): string =>
    session.thread(threadId)?.id ?? session.readThread(threadId).thread.id;

  return {
    methods: {
      "thread/goal/set": defineMethod(isGoalSetParams, async ({ threadId, objective, status, tokenBudget, check }) => ({
        goal: toWireGoal(
          await api.submit(requireThreadId(threadId), {
            objective: objective ?? undefined,
            status: status ? STATUSES[status] : undefined,
            tokenBudget,
            check,
          }),
        ),
      })),
      "thread/goal/get": defineMethod(isThreadParams, ({ threadId }) => {
        const currentGoal = api.get(requireThreadId(threadId));
        return { goal: currentGoal && toWireGoal(currentGoal) };
      }),
      "thread/goal/clear": defineMethod(isThreadParams, ({ threadId }) => ({
        cleared: api.clear(requireThreadId(threadId)),
      })),
    },
    toNotification(event) {
      const resumed = event.type === "thread.opened" && event.how === "resume" && event.thread.id;
      const change = resumed ? { threadId: resumed, turnId: null, goal: api.get(resumed) } : goalEventOf(event);
      if (!change) return undefined;
      if (!change.goal) return { method: "thread/goal/cleared", params: { threadId: change.threadId } };
      return { method: "thread/goal/updated", params: { ...change, goal: toWireGoal(change.goal) } };
    },
  };
}

/** Converts a goal to Codex's wire format, extended with `reason`. */
function toWireGoal({ threadId, objective, status, reason, tokenBudget, tokensUsed, ...times }: Goal): object {
  return {
    threadId,
    objective,
    status: WIRE_STATUSES[status],
    reason,
    tokenBudget,
    tokensUsed,
    timeUsedSeconds: Math.floor(times.timeUsedSeconds),
    createdAt: toSeconds(times.createdAt),
    updatedAt: toSeconds(times.updatedAt),
  };
}
