import { type Capabilities, defineTool, HookcellError, type StepCall, type Tool } from "../api/index.ts";
import { claimCompletion, requireShownGoal } from "./completion.ts";
import { createEphemeralThreadError, createGoalRefusedError } from "./errors.ts";
import type { GoalRuntime } from "./runtime.ts";
import { parseLimits } from "./settings.ts";
import { type GoalState, toPublicGoal } from "./state.ts";
import { isBudgetExhausted, stopGoal } from "./transitions.ts";
import { createGoal, spillLongObjective, validateChanges } from "./validation.ts";
import { createWaitTool } from "./wait.ts";

/** Exceeds the maximum of `check_timeout_seconds`. */
const UPDATE_TIMEOUT_MS = 25 * 3600 * 1000;

/** Returns the `tools` contributor. A subagent gets only `get_goal`, and a review subagent gets no tool. */
export function createToolsContributor(
  host: Capabilities,
  getRuntime: (call: StepCall) => GoalRuntime | undefined,
): (call: StepCall) => Tool[] {
  function requireRuntime(call: StepCall): GoalRuntime {
    const runtime = getRuntime(call);
    if (runtime) return runtime;
    throw createEphemeralThreadError();
  }

  const getGoalTool = defineTool({
    name: "get_goal",
    description: "Returns this thread's goal: its objective, status, budget and what it has spent.",
    inputSchema: { type: "object", properties: {} },
    readOnly: true,
    run: (call) =>
      requireRuntime(call).runAfterReview(() => serializeGoal(requireRuntime(call).changeGoal((goal) => goal))),
  });

  const createGoalTool = defineTool({
    name: "create_goal",
    description:
      "Sets a lasting objective, which you are then asked to work on, turn after turn, until it is complete. Use it only when the user explicitly asks for a goal: never infer one from an ordinary task. It replaces only a goal that is complete.",
    inputSchema: {
      type: "object",
      required: ["objective"],
      properties: {
        objective: { type: "string", description: "All that the user asked for." },
        token_budget: { type: "integer", minimum: 1, description: "Only if the user named one. Never choose one." },
      },
    },
    run(call) {
      const runtime = requireRuntime(call);
      const turn = runtime.requireTurn();
      if (!call.turn.messageId)
        throw createGoalRefusedError("Only the user can ask for a goal, and did not in this turn.");
      const requested = { objective: call.input.objective, tokenBudget: call.input.token_budget };
      const edits = spillLongObjective(
        host,
        call.thread.rootId,
        validateChanges(requested, () => turn.limits),
      );
      const goal = runtime.changeGoal((currentGoal) => {
        if (currentGoal && currentGoal.status !== "complete") {
          throw createGoalRefusedError(
            `This thread's goal is ${currentGoal.status}, not complete.`,
            "Only the user can replace it.",
          );
        }
        // Otherwise the model could claim completion during the wind-down, and continue under a goal with no budget.
        if (currentGoal && turn.isAttached && isBudgetExhausted(currentGoal)) {
          throw createGoalRefusedError("The goal's budget was spent in this turn.", "Only the user can start another.");
        }
        return createGoal(host, call.thread.id, edits, turn.limits);
      });
      runtime.markGoalShown(goal);
      const budgetNote = requested.tokenBudget
        ? `\nIts budget is ${requested.tokenBudget} tokens. To change it: /goal --budget N`
        : "";
      host.events.notify(`The model set a goal: ${goal.objective}${budgetNote}`, call.thread.id);
      return serializeGoal(goal);
    },
  });

  const updateGoalTool = defineTool({
    name: "update_goal",
    description:
      'Ends work on the goal. "complete": you have evidence for every part of the objective. "blocked": the same obstacle has stopped you for three turns running. "paused": the user asked for that. Only the user can resume a goal or change its objective or budget.',
    inputSchema: {
      type: "object",
      required: ["status"],
      properties: {
        status: { type: "string", enum: ["complete", "blocked", "paused"] },
        reason: { type: "string", description: "If blocked, the obstacle in one sentence." },
      },
    },
    timeoutMs: UPDATE_TIMEOUT_MS,
    async run(call) {
      const runtime = requireRuntime(call);
      const turn = runtime.requireTurn();
      const { status, reason = "" } = call.input;
      if (status === "complete") {
        const result = await claimCompletion(host.threads, runtime, turn, call);
        return "text" in result ? result : serializeGoal(result);
      }
      const saved = runtime.changeGoal((stored) => {
        const goal = requireShownGoal(stored, turn);
        if (goal.status !== "active") throw createGoalRefusedError(`The goal has already stopped as ${goal.status}.`);
        return stopGoal(goal, status, `The model set it to ${status}. ${reason.slice(0, 500)}`.trim());
      });
      return serializeGoal(saved);
    },
  });

  const waitTool = createWaitTool(host, requireRuntime);
  return (call) => {
    const limits = parseLimits(call.settings);
    if (call.thread.kind === "review" || (limits instanceof HookcellError && limits.code === "goals-off")) return [];
    return call.thread.kind === "main" ? [getGoalTool, createGoalTool, updateGoalTool, waitTool] : [getGoalTool];
  };
}

function serializeGoal(state: GoalState | undefined): string {
  if (!state) return JSON.stringify({ goal: null });
  if (state.pendingReview)
    throw createGoalRefusedError("The goal has changed, and prompt hooks have not accepted the change.");
  const { threadId, goalId, createdAt, updatedAt, ...goal } = toPublicGoal(state);
  const remainingTokens = goal.tokenBudget === null ? null : Math.max(0, goal.tokenBudget - goal.tokensUsed);
  return JSON.stringify({ goal, remainingTokens });
}
