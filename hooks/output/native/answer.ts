import { AGENT_DEFINITIONS } from "../../../agents/index.ts";
import { getStrictestOutcome, type HookResult } from "../../../policies/hook-result.ts";
import { type Agent, DIALECTS } from "../../../schemas/dialects.ts";
import { EVENTS, type EventName } from "../../../schemas/events.ts";

/** The parts of one hook's output that take effect. */
export interface Answer extends Omit<HookResult, "warnings" | "failure"> {
  /** Why the agent discards the output or a part of it, as a sentence. */
  cause?: string | undefined;
  /** The agent applies `outcome` only after it has run the tool. */
  isDeferred?: boolean;
}

/** Like `Answer`, for all hooks of one event. */
export interface MergedAnswer extends Pick<Answer, "outcome" | "context" | "messages"> {
  reasons: string[];
  rewrites: Record<string, unknown>[];
  passthroughKeys: string[];
}

export function mergeAnswers(answers: readonly Answer[], event: EventName): MergedAnswer {
  const outcome = getStrictestOutcome(...answers.map((answer) => answer.outcome));
  const isBlocked = outcome === "block" || outcome === "stop";
  return {
    outcome,
    reasons: answers.flatMap(({ reason }) => reason ?? []),
    // A refused prompt or session never reaches the model.
    context: isBlocked && EVENTS[event].context === "text" ? [] : answers.flatMap(({ context }) => context),
    messages: answers.flatMap(({ messages }) => messages),
    rewrites: isBlocked ? [] : answers.flatMap(({ rewrite }) => (rewrite ? [rewrite] : [])),
    passthroughKeys: answers.flatMap(({ passthrough }) => Object.keys(passthrough ?? {})),
  };
}

/** Whether `agent` can apply `outcome` on `event`. */
export function supportsOutcome(agent: Agent, event: EventName, outcome: Answer["outcome"]): boolean {
  if (outcome === "stop" && AGENT_DEFINITIONS[agent].capabilities.noStopEvents.includes(event)) return false;
  if (outcome === "block" && DIALECTS[agent].textOutputEvents.includes(event)) return true;
  return outcome === "proceed" || EVENTS[event].outcomes.includes(outcome);
}
