import { type Capabilities, defineTool, HookcellError, type StepCall, type Tool } from "../api/index.ts";
import { formatWakeMessage } from "./prompts.ts";
import type { GoalRuntime } from "./runtime.ts";
import { scheduleWake } from "./transitions.ts";

const MAX_WAIT_SECONDS = 7 * 86_400;

/** Every wait has a deadline, so the goal resumes even if the awaited event never occurs. */
export function createWaitTool(
  { clock, threads }: Capabilities,
  requireRuntime: (call: StepCall) => GoalRuntime,
): Tool {
  return defineTool({
    name: "wait",
    description:
      "Puts the active goal to sleep, at no cost, until a time or the user's next message. Use it instead of polling or sleeping in a shell. Give seconds or until, then end your turn.",
    inputSchema: {
      type: "object",
      properties: {
        seconds: { type: "number", exclusiveMinimum: 0 },
        until: { type: "string", description: "A time with its zone, such as 2031-05-04T09:00:00Z." },
        reason: { type: "string", description: "What you wait for, in one sentence." },
      },
    },
    run(call) {
      const runtime = requireRuntime(call);
      runtime.requireTurn();
      const wakeAt = computeWakeTime(call.input, clock.now());
      let wakeMessage: string | null = null;
      runtime.changeGoal((goal) => {
        if (goal?.status !== "active") throw new HookcellError("goal-not-active", "No goal is active.", "");
        wakeMessage = goal.wakeMessage;
        // The unread `wakeMessage` may report the event that the model intends to wait for.
        if (wakeMessage !== null) return { ...goal, wakeMessage: null };
        return scheduleWake(goal, wakeAt, call.input.reason?.trim().slice(0, 500) || "The model chose to wait.");
      });
      if (wakeMessage !== null) return `The goal did not go to sleep. ${formatWakeMessage(wakeMessage)}`;
      threads.limitSteps(call.thread.id, 1, "The goal is waiting.");
      return `The goal sleeps until ${new Date(wakeAt).toISOString()}. End your turn now.`;
    },
  });
}

function computeWakeTime({ seconds, until }: { seconds?: number; until?: string }, now: number): number {
  const untilTime = until && /(Z|[+-]\d\d:?\d\d)$/i.test(until) ? Date.parse(until) : Number.NaN;
  const time = seconds === undefined ? untilTime : now + Math.ceil(seconds * 1000);
  if (!(seconds && until) && time > now && time <= now + MAX_WAIT_SECONDS * 1000) return time;
  const message = `Expected exactly one of seconds (above 0, at most ${MAX_WAIT_SECONDS}) or until (ISO 8601 with a UTC offset, within 7 days); got ${JSON.stringify({ seconds, until })}.`;
  throw new HookcellError("bad-wait", message, `The current time is ${new Date(now).toISOString()}.`);
}
