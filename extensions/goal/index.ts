import { defineExtension, type ThreadCall } from "../api/index.ts";
import { createGoalApi, type GoalApi } from "./api.ts";
import { createGoalCommand } from "./command.ts";
import { GoalRuntime } from "./runtime.ts";
import { checkCompletionClaim, checkTurnError, checkTurnProgress } from "./stop-conditions.ts";
import { GoalStore } from "./store.ts";
import { createToolsContributor } from "./tools.ts";
import { stopIfActive } from "./transitions.ts";

export type { Goal, GoalChanges, GoalEvent, GoalSettings } from "../../schemas/generated/goal.js";
export type { GoalApi } from "./api.ts";
export { describeGoal } from "./format.ts";
export { goalEventOf } from "./reporter.ts";

/** How often an open thread checks for changes that another process made to its goal. */
const POLL_INTERVAL_MS = 500;
/** For callbacks that may wait for prompt hooks or for the user's answer. */
const INTERACTIVE_DEADLINE_MS = 3_600_000;

/** Starts a turn whenever a thread with an active goal is idle, until the goal is complete or meets a stop condition. */
export const goal = defineExtension<GoalApi>({
  name: "goal",
  deadlines: {
    commands: INTERACTIVE_DEADLINE_MS,
    worldState: INTERACTIVE_DEADLINE_MS,
    tokenUsage: INTERACTIVE_DEADLINE_MS,
  },
  setup(host) {
    const { threads, clock } = host;
    const store = new GoalStore(host);
    const openThreads = new Map<string, { runtime: GoalRuntime; pollTimer: NodeJS.Timeout }>();
    /** A subagent shares the runtime of its main thread. An ephemeral thread has none. */
    const getRootRuntime = ({ thread }: ThreadCall) => openThreads.get(thread.rootId)?.runtime;
    const getRuntimeIfMain = (call: ThreadCall) => (call.thread.kind === "main" ? getRootRuntime(call) : undefined);
    const api = createGoalApi(host, store, (id) => openThreads.get(id)?.runtime ?? new GoalRuntime(host, store, id));

    function startRuntime({ thread }: ThreadCall): void {
      if (thread.kind !== "main" || thread.ephemeral) return;
      const runtime = new GoalRuntime(host, store, thread.id);
      openThreads.set(thread.id, {
        runtime,
        pollTimer: setInterval(() => runtime.pollStore(), POLL_INTERVAL_MS).unref(),
      });
    }

    return {
      api,
      commands: { goal: createGoalCommand(api, threads) },
      threadStart: startRuntime,
      threadResume: startRuntime,
      threadStop(call) {
        getRootRuntime(call)?.handleThreadStop(call.thread);
        clearInterval(openThreads.get(call.thread.id)?.pollTimer);
        openThreads.delete(call.thread.id);
      },
      threadDelete: ({ thread }) => store.deleteObjectiveFile(thread.id),
      configChange: (call) => getRuntimeIfMain(call)?.applySettings(call.settings),
      threadIdle: (call) => getRuntimeIfMain(call)?.handleIdle(call.settings),

      turnAdmission(call) {
        const windDown = call.thread.kind === "main" ? undefined : getRootRuntime(call)?.windDown;
        return windDown && windDown.cause !== "complete" ? { refuse: windDown.reason } : undefined;
      },
      turnStart: (call) => getRuntimeIfMain(call)?.handleTurnStart(call),
      worldState(call) {
        const runtime = getRootRuntime(call);
        return runtime?.runAfterReview(() => (call.signal.aborted ? undefined : runtime.prepareStep(call)));
      },
      tools: createToolsContributor(host, getRootRuntime),
      tokenUsage: (call) => getRootRuntime(call)?.handleTokenUsage(call.thread, call.usage),
      toolFinish: (call) => getRootRuntime(call)?.handleToolFinish(call),
      compaction: (call) => getRuntimeIfMain(call)?.handleCompaction(),

      turnStop(call) {
        getRuntimeIfMain(call)?.handleTurnEnd((state, { toolCalls, isAttached }) => {
          if (call.status === "stopped") return stopIfActive(state, "paused", `A hook stopped it: ${call.reason}`);
          if (isAttached && state.status === "complete") return checkCompletionClaim(state, call);
          return call.turn.source === "goal" ? checkTurnProgress(state, call, toolCalls, clock.now()) : state;
        });
      },
      turnError(call) {
        getRuntimeIfMain(call)?.handleTurnEnd((state, { toolCalls }) =>
          checkTurnError(state, call.error, toolCalls, clock.now()),
        );
      },
      // After a shutdown the goal stays active, and continues when its thread is resumed.
      turnAbort(call) {
        getRuntimeIfMain(call)?.handleTurnEnd((state) =>
          call.reason === "interrupt" ? stopIfActive(state, "paused", "It was interrupted.") : state,
        );
      },
    };
  },
});
