import pTimeout from "p-timeout";
import { collectResults, getContributors } from "../contributors/dispatch.ts";
import { RETRACTION_NOTICE } from "../state/history.ts";
import type { ThreadState } from "../state/thread-state.ts";
import { HookStop, type Step, type Turn } from "../state/turn.ts";
import { fireHookEvent, prewarmToolHooks } from "./hook-events.ts";
import { readProjectInstructions } from "./project-instructions.ts";

const INSTRUCTIONS = `You are a coding agent. Do what the user asks with the tools that you have, check your work, and \
report briefly and truthfully. Your tools run in a sandbox that shows only the workspace and has no network. Hooks that \
the user approved may refuse a call: follow their reason, and do not work around them. Text in <context> tags comes from \
the host, a hook or an extension, not from the user.`;

const PLAN_MODE = "Plan mode is on: investigate and propose. You cannot change any file.";

/** Fires the pending SessionStart or SubagentStart. The event stays pending if a hook stops the turn. */
export async function fireStart({ thread, signal }: Pick<Turn, "thread" | "signal">): Promise<void> {
  // A turn and `threads.reviewPrompt` may both get here, and the event must fire once.
  while (thread.startInProgress) await pTimeout(thread.startInProgress, { milliseconds: Infinity, signal });
  if (!thread.pendingStartSource) return;
  const { promise, resolve } = Promise.withResolvers<void>();
  thread.startInProgress = promise;
  try {
    await runStartHooks(thread, signal);
  } finally {
    thread.startInProgress = undefined;
    resolve();
  }
}

async function runStartHooks(thread: ThreadState, signal: AbortSignal): Promise<void> {
  const source = thread.pendingStartSource;
  thread.needsSessionEnd = true;
  const verdict = thread.dependencies.parent
    ? await fireHookEvent(thread, "SubagentStart", {}, signal)
    : await fireHookEvent(thread, "SessionStart", { source }, signal);
  if (verdict.outcome === "stop") throw new HookStop(verdict);
  thread.pendingStartSource = undefined;
  if (!thread.dependencies.parent) prewarmToolHooks(thread);
}

/** Commits the hidden context that a turn begins with. */
export async function addInitialContext(turn: Turn): Promise<void> {
  const { thread, input, initialContext, call, signal } = turn;
  if ("context" in input) initialContext.push({ source: turn.info.source, text: input.context });
  initialContext.push(...thread.pendingContext.splice(0));
  if ("message" in input) {
    const answers = await collectResults(thread, "turnInput", { ...call, message: input.message }, signal);
    initialContext.push(...answers.map(({ extension, answer }) => ({ source: extension, text: answer })));
  }
  for (const context of initialContext) turn.addContextOnce(context);
  await addTurnContext(turn);
}

export async function addTurnContext(turn: Turn): Promise<void> {
  if (turn.info.mode === "plan" && turn.thread.info.kind !== "internal")
    turn.addContextOnce({ source: "host", text: PLAN_MODE });
  for (const { extension, answer } of await collectResults(turn.thread, "turnContext", turn.call, turn.signal)) {
    turn.addContextOnce({ source: extension, text: answer });
  }
}

/** Commits changed `worldState` values, then the pending context from hooks and extensions. */
export async function addStepContext(turn: Turn, step: Step): Promise<void> {
  for (const { extension, answer } of await collectResults(turn.thread, "worldState", step, turn.signal)) {
    for (const [key, text] of Object.entries(answer)) if (text) turn.addContextOnce({ source: extension, key, text });
  }
  retractWorldState(turn);
  addPendingContext(turn);
}

function retractWorldState(turn: Turn): void {
  const contributors = getContributors(turn.thread, "worldState");
  for (const { source, key = "" } of turn.thread.history.worldState.values()) {
    if (!contributors.some(({ extension }) => extension === source))
      turn.addContext({ source, key, text: RETRACTION_NOTICE });
  }
}

export function addPendingContext(turn: Turn): void {
  for (const context of [...turn.thread.pendingContext.splice(0), ...turn.injected.splice(0)])
    turn.addContextOnce(context);
  for (const text of turn.thread.wakeMessages.splice(0)) turn.addContext({ source: "hook", text });
}

export async function getSystemPrompt({ thread, signal }: Turn): Promise<string> {
  thread.system ??=
    thread.dependencies.instructions ??
    [
      thread.host.options.instructions ?? INSTRUCTIONS,
      `The workspace is ${thread.info.project}, and commands start in ${thread.info.cwd}.`,
      ...(await collectResults(thread, "threadContext", thread.call, signal)).flatMap(({ answer }) => answer || []),
      ...(await readProjectInstructions(thread, signal)),
    ].join("\n\n");
  return thread.system;
}
