import type { Goal, GoalChanges } from "../../schemas/generated/goal.js";
import type { Capabilities } from "../api/index.ts";
import { createEphemeralThreadError, createGoalMissingError, createPromptRefusedError } from "./errors.ts";
import { formatReviewPrompt, selectPromptTexts, trackPendingReview } from "./prompt-review.ts";
import type { GoalRuntime } from "./runtime.ts";
import { type GoalLimits, parseLimits, requireLimits } from "./settings.ts";
import { type GoalState, toPublicGoal } from "./state.ts";
import type { GoalStore } from "./store.ts";
import { applyEdits, clearWakeTime, type GoalEdits, resumeWithEdits } from "./transitions.ts";
import { createGoal, spillLongObjective, validateChanges } from "./validation.ts";

/**
 * The user's operations on a goal, from `session.api(goal)`. A method saves its change before it returns, or throws.
 * Only a new goal requires its thread to be open in this session.
 *
 * An `objective` or `check` passes UserPromptSubmit hooks before the model sees it. `set`, `start` and `pursue` return
 * before the hooks run: a refusal undoes the change and emits a warning. `submit` runs the hooks first.
 */
export interface GoalApi {
  get(threadId: string): Goal | null;
  /** Changes the thread's goal and retains its usage, or starts one if there is none. */
  set(threadId: string, changes: GoalChanges): Goal;
  /** Starts a new goal, replacing any other. */
  start(threadId: string, goal: GoalChanges & { objective: string }): Goal;
  /** Resumes the unfinished goal, retaining its usage. A different `changes.objective` starts a new goal. */
  pursue(threadId: string, changes: GoalChanges): Goal;
  /** Runs the prompt hooks, then `operation` (default: `set`). On a refusal it rejects, and saves nothing. */
  submit(
    threadId: string,
    changes: GoalChanges,
    options?: { operation?: GoalOperation; signal?: AbortSignal | undefined },
  ): Promise<Goal>;
  /** Deletes the goal. Returns whether one existed. */
  clear(threadId: string): boolean;
  /** Ends the goal's wait, or cancels its next one. The model reads `message` once. */
  wake(threadId: string, message: string): Goal;
  /** Throws what `set` would throw for `changes`, and changes nothing. */
  validate(changes: GoalChanges): void;
}

export type GoalOperation = "set" | "start" | "pursue";

/** Each returns the amended goal, or `undefined` to replace it with a new one. */
const OPERATIONS: Record<GoalOperation, (goal: GoalState, edits: GoalEdits) => GoalState | undefined> = {
  set: applyEdits,
  start: () => undefined,
  pursue: resumeWithEdits,
};

export function createGoalApi(
  host: Capabilities,
  store: GoalStore,
  getRuntime: (threadId: string) => GoalRuntime,
): GoalApi {
  const getLimits = (): GoalLimits => requireLimits(parseLimits(host.settings()));
  const isEphemeral = (threadId: string): boolean => host.threads.get(threadId)?.thread.ephemeral ?? false;

  function saveChanges(threadId: string, changes: GoalChanges, operation: GoalOperation, needsReview: boolean): Goal {
    if (isEphemeral(threadId)) throw createEphemeralThreadError();
    const validated = validateChanges(changes, getLimits);
    const edits = spillLongObjective(host, threadId, validated);
    const unreviewed = needsReview && host.threads.hasPromptHooks(threadId) ? selectPromptTexts(validated) : {};
    const saved = getRuntime(threadId).changeGoal((goal) => {
      const next = (goal && OPERATIONS[operation](goal, edits)) ?? createGoal(host, threadId, edits, getLimits());
      return trackPendingReview(goal, next, edits, unreviewed);
    });
    return toPublicGoal(saved);
  }

  return {
    get(threadId) {
      const goal = isEphemeral(threadId) ? undefined : store.read(threadId);
      return goal ? toPublicGoal(goal) : null;
    },
    set: (threadId, changes) => saveChanges(threadId, changes, "set", true),
    start: (threadId, changes) => saveChanges(threadId, changes, "start", true),
    pursue: (threadId, changes) => saveChanges(threadId, changes, "pursue", true),
    async submit(threadId, changes, { operation = "set", signal } = {}) {
      if (isEphemeral(threadId)) throw createEphemeralThreadError();
      const validated = validateChanges(changes, getLimits);
      const prompt = formatReviewPrompt(selectPromptTexts(validated));
      if (prompt && host.threads.hasPromptHooks(threadId)) {
        const review = await host.threads.reviewPrompt(threadId, prompt, { signal });
        if (!review.accepted) throw createPromptRefusedError(review.reason);
      }
      return saveChanges(threadId, validated, operation, false);
    },
    clear(threadId) {
      if (isEphemeral(threadId)) return false;
      let existed = false;
      getRuntime(threadId).changeGoal((goal) => {
        existed = goal !== undefined;
        return undefined;
      });
      return existed;
    },
    wake(threadId, message) {
      if (isEphemeral(threadId)) throw createEphemeralThreadError();
      const saved = getRuntime(threadId).changeGoal((goal) => {
        if (!goal) throw createGoalMissingError();
        return {
          ...clearWakeTime(goal),
          wakeMessage: goal.wakeMessage === null ? message : `${goal.wakeMessage}\n${message}`,
        };
      });
      return toPublicGoal(saved);
    },
    validate: (changes) => void validateChanges(changes, getLimits),
  };
}
