import type { TurnError, TurnStop } from "../../../extensions/api/index.ts";
import type { Verdict } from "../../../schemas/verdict.ts";
import { getErrorCode, getErrorMessage } from "../../../system/errors.ts";
import { notifyContributors } from "../contributors/dispatch.ts";
import { ModelFailure } from "../model/failure.ts";
import type { TurnEnd } from "../state/events.ts";
import { HookStop, INTERRUPTION_NOTICE, type Turn } from "../state/turn.ts";
import { compactHistory } from "./compact.ts";
import { addInitialContext, fireStart } from "./context.ts";
import { fireHookEvent, updateTranscript } from "./hook-events.ts";
import { runPromptHooks } from "./prompt-hooks.ts";
import { runStep } from "./step.ts";

type TurnResult =
  | Omit<TurnStop, "reply">
  | { status: "blocked"; reason: string }
  | { status: "interrupted"; reason: "interrupt" | "shutdown" }
  | { status: "failed"; reason: string; error: TurnError };

/** The turn fails after this many consecutive steps in which every tool call is invalid. */
const MAX_INVALID_STEPS = 5;

/** Runs an admitted turn to its terminal state. Never rejects. */
export async function runTurn(turn: Turn): Promise<TurnEnd> {
  const result = await executeTurn(turn).catch((error) => toTurnResult(turn, error));
  turn.ending = true;
  await notifyTurnEnd(turn, result);
  const { id: turnId, messageId } = turn.info;
  const error = result.status === "failed" ? result.error : null;
  return { turnId, messageId, status: result.status, reason: result.reason, error, reply: turn.reply };
}

async function executeTurn(turn: Turn): Promise<TurnResult> {
  const { thread, input, signal } = turn;
  await fireStart(turn);
  if ("message" in input) {
    const review = await runPromptHooks(thread, { prompt: input.message.text, turnId: turn.info.id, signal });
    if (review.verdict.outcome === "stop") throw new HookStop(review.verdict);
    if (!review.accepted) return { status: "blocked", reason: review.reason };
    thread.commit({ type: "user", turnId: turn.info.id, id: input.message.id, text: input.message.text });
  }
  await notifyTurnStart(turn);
  if ("compact" in input) {
    await compactHistory(turn, "manual");
    return { status: "completed", reason: null, verdict: null };
  }
  await addInitialContext(turn);
  return runSteps(turn);
}

async function runSteps(turn: Turn): Promise<TurnResult> {
  let blockingVerdict: Verdict | null = null;
  let invalidStepCount = 0;
  while (turn.steps < turn.limit.steps) {
    const outcomes = await runStep(turn);
    invalidStepCount =
      outcomes.length > 0 && outcomes.every((outcome) => outcome === "invalid") ? invalidStepCount + 1 : 0;
    if (invalidStepCount === MAX_INVALID_STEPS) {
      throw new ModelFailure(
        "bad-tool-call",
        `The model made only invalid tool calls, ${MAX_INVALID_STEPS} times in a row.`,
      );
    }
    if (outcomes.length > 0 || turn.injected.length > 0) continue;

    const verdict = await fireStop(turn, blockingVerdict !== null || turn.info.source === "hook");
    if (verdict.outcome === "stop") throw new HookStop(verdict);
    if (verdict.capped)
      return { status: "capped", reason: "Stop hooks reached limits.stop_blocks for this turn.", verdict };
    if (verdict.outcome === "block") {
      blockingVerdict = verdict;
      turn.addContext({ source: "hook", text: `A Stop hook says that you are not done: ${verdict.reason}` });
    } else if (turn.injected.length === 0) {
      turn.ending = true;
      return { status: "completed", reason: null, verdict };
    }
  }
  return { status: "capped", reason: turn.limit.reason, verdict: blockingVerdict };
}

function fireStop({ thread, reply, signal }: Turn, blocked: boolean): ReturnType<typeof fireHookEvent> {
  const { parent, hooks } = thread.dependencies;
  const fields = { stop_hook_active: blocked, last_assistant_message: reply || null };
  if (!parent || !hooks.listensTo("SubagentStop"))
    return fireHookEvent(thread, parent ? "SubagentStop" : "Stop", fields, signal);
  const transcripts = { transcript_path: updateTranscript(parent), agent_transcript_path: updateTranscript(thread) };
  return fireHookEvent(thread, "SubagentStop", { ...fields, ...transcripts }, signal);
}

async function notifyTurnStart(turn: Turn): Promise<void> {
  if (turn.startNotified) return;
  turn.startNotified = true;
  await notifyContributors(turn.thread, "turnStart", turn.call, turn.signal);
}

function toTurnResult(turn: Turn, thrown: unknown): TurnResult {
  if (turn.abortedBy) return { status: "interrupted", reason: turn.abortedBy };
  const reason = getErrorMessage(thrown);
  if (thrown instanceof HookStop) return { status: "stopped", reason, verdict: thrown.verdict };
  if (thrown instanceof ModelFailure) return { status: "failed", reason, error: thrown.toTurnError() };
  const kind = getErrorCode(thrown) === "contributor-failed" ? "contributor" : "host";
  return { status: "failed", reason, error: { kind, message: reason } };
}

async function notifyTurnEnd(turn: Turn, result: TurnResult): Promise<void> {
  const { thread, call, signal } = turn;
  if (result.status === "blocked") return;
  // Also for a turn that ended before its first step: an extension that starts turns needs the result of each.
  await notifyTurnStart(turn);
  if (result.status === "failed")
    return notifyContributors(thread, "turnError", { ...call, error: result.error }, signal);
  if (result.status !== "interrupted")
    return notifyContributors(thread, "turnStop", { ...call, ...result, reply: turn.reply }, signal);
  await notifyContributors(thread, "turnAbort", { ...call, reason: result.reason });
  try {
    if (thread.history.items.at(-1)?.turnId === turn.info.id)
      turn.addContext({ source: "host", text: INTERRUPTION_NOTICE });
    if (!thread.dependencies.parent) await fireHookEvent(thread, "Interrupt", {});
  } catch (error) {
    thread.warn(getErrorMessage(error));
  }
}
