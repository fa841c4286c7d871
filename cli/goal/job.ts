import { type Goal, type GoalChanges, goal, goalEventOf } from "../../extensions/goal/index.ts";
import type { Job } from "../run/job.ts";
import { printError } from "../terminal.ts";

/**
 * Wraps `job` to apply `requestedChanges` to the thread's goal. A run with a goal, whether from flags, a resumed thread
 * or the model, succeeds only if the goal's status is `complete`.
 */
export function withGoal(job: Job, requestedChanges: GoalChanges | undefined, hasPrompt: boolean): Job {
  let isGoalRun = requestedChanges !== undefined;
  let latestGoal: Goal | null = null;
  return {
    ...job,
    async openThread(session) {
      // Validate first, so that invalid flags do not leave an empty thread as the project's latest.
      if (requestedChanges) session.api(goal).validate(requestedChanges);
      return job.openThread(session);
    },
    async submitInput(session, thread) {
      const api = session.api(goal);
      session.subscribe((event) => {
        const change = goalEventOf(event);
        if (change?.threadId !== thread.id) return;
        latestGoal = change.goal;
        isGoalRun ||= !hasPrompt || latestGoal?.status === "active";
      });
      // Interrupting a turn already pauses the goal. This handler covers a goal that is between turns or waiting.
      process.prependOnceListener("SIGINT", () => {
        if (!thread.turn && (latestGoal?.status === "active" || latestGoal?.wakeAt))
          api.set(thread.id, { status: "paused" });
      });
      if (requestedChanges) await api.submit(thread.id, requestedChanges, { operation: "pursue" });
      return job.submitInput(session, thread);
    },
    hasSucceeded(session, thread, turnsCompleted) {
      if (!isGoalRun) return job.hasSucceeded(session, thread, turnsCompleted);
      if (latestGoal && latestGoal.status !== "complete")
        printError(formatResumeHint(latestGoal, thread.mode === "plan"));
      return latestGoal?.status === "complete";
    },
  };
}

function formatResumeHint({ status, threadId }: Goal, isPlanMode: boolean): string {
  const resumeFlags = `add: --resume ${threadId}${isPlanMode ? " --no-plan" : ""}`;
  if (status === "active" && isPlanMode) return `A goal does not run in plan mode. To continue, ${resumeFlags}`;
  if (status === "budget_limited") return `To continue, ${resumeFlags} --budget N`;
  return `To continue, ${status === "active" ? "" : `run "hookcell goal resume --thread ${threadId}", then `}${resumeFlags}`;
}
