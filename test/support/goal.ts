import { manualClock } from "../../engine/testing/index.ts";
import { goal } from "../../extensions/goal/index.ts";
import { queue } from "../../extensions/queue/index.ts";
import { createExtension, createTestHost, createTool } from "./host.ts";

/**
 * Creates a test host with the queue and goal extensions, a manual clock, and the in-process tools `work` and `fail`.
 */
export function createGoalHost(script, { extensions = [], settings, ...options } = {}) {
  const clock = options.clock ?? manualClock();
  const tools = [
    createTool("work", ({ input }) => `did ${input.n}`, { readOnly: true }),
    createTool("fail", ({ input }) => ({ text: `failed ${input.n}`, errorCode: "broken" })),
  ];
  const host = createTestHost(script, {
    ...options,
    clock,
    settings: { goal: settings },
    extensions: [queue, goal, createExtension("test-tools", { tools: () => tools }), ...extensions],
  });
  const api = host.session.api(goal);

  /** Resolves to the goal once `thread` has settled or is waiting for a timer. */
  async function waitUntilIdle(thread) {
    let settled = false;
    thread.settled().then(() => {
      settled = true;
    });
    for (
      let idleTicks = 0;
      !settled && idleTicks < 5;
      idleTicks = !thread.turn && clock.timers.length > 0 ? idleTicks + 1 : 0
    ) {
      await new Promise((resolve) => (thread.turn ? setTimeout(resolve, 1) : setImmediate(resolve)));
    }
    return api.get(thread.id);
  }

  /** Resolves to the goal once `thread` has settled, advancing the clock to each pending timer. */
  async function runUntilSettled(thread) {
    for (await waitUntilIdle(thread); clock.timers.length > 0; await waitUntilIdle(thread))
      clock.advance(clock.timers[0] - clock.now());
    return api.get(thread.id);
  }

  async function startGoal(changes = {}, threadOptions = {}) {
    const thread = await host.session.startThread(threadOptions);
    api.start(thread.id, { objective: "Ship it.", ...changes });
    return thread;
  }

  return {
    ...host,
    api,
    clock,
    waitUntilIdle,
    runUntilSettled,
    startGoal,
    runGoal: async (changes) => runUntilSettled(await startGoal(changes)),
    getTurnSources: () => host.getEvents("turn.started").map(({ turn }) => turn.source),
    getNotices: () => host.getEvents("notice").map(({ message }) => message),
  };
}

export const createUpdateCall = (status, input = {}) => ({ tool: "update_goal", input: { status, ...input } });
export const createWorkCall = (n) => ({ tool: "work", input: { n } });
export const COMPLETION_REPLIES = [createUpdateCall("complete"), "Done."];

/** Returns a model script in which each turn makes the one tool call that `createCall` returns, and then ends. */
export const scriptOneCallPerTurn = (createCall) => (request) =>
  request.index % 2 === 0 ? createCall(request.index) : "So far, so good.";

export const countOccurrences = (text, substring) => text.split(substring).length - 1;
