import { randomUUID } from "node:crypto";
import type { Message, StepCall, TurnInfo, Verdict } from "../../../extensions/api/index.ts";
import type { Context } from "./history.ts";
import { createStores, type Layer } from "./stores.ts";
import type { ThreadState } from "./thread-state.ts";

export type TurnInput = ({ message: Message } | { context: string } | { compact: true }) & {
  stillWanted?: () => boolean;
};

/** The contributor callback arguments that are constant for a step. */
export type Step = Omit<StepCall, "signal" | "settings">;

export const INTERRUPTION_NOTICE =
  "The turn above was interrupted. Nothing was rolled back: its tools may have had part of their effect.";

/** Thrown when a hook returns `continue: false`, to end the turn from any call depth. */
export class HookStop extends Error {
  readonly verdict: Verdict;

  constructor(verdict: Verdict) {
    super(verdict.reason ?? "A hook stopped the turn.");
    this.verdict = verdict;
  }
}

/** The state of one turn, from admission to its end. */
export class Turn {
  readonly thread: ThreadState;
  readonly info: TurnInfo;
  readonly input: TurnInput;
  readonly layer: Layer = new Map();
  /** The contributor callback arguments that are constant for the turn. */
  readonly call;
  /** Resolves when `release` is called. */
  readonly finished: Promise<void>;
  /** The context that the turn started with, which is re-added verbatim after a mid-turn compaction. */
  readonly initialContext: Context[] = [];
  /** Context that the model must still read before the turn can end. */
  readonly injected: Context[] = [];
  steps = 0;
  limit: { steps: number; reason: string };
  reply = "";
  /** Whether the `turnStart` contributors have been called. */
  startNotified = false;
  /** Whether the turn's last step has finished. */
  ending = false;
  abortedBy: "interrupt" | "shutdown" | undefined;
  readonly #controller = new AbortController();
  readonly #ended = Promise.withResolvers<void>();

  constructor(thread: ThreadState, source: string, input: TurnInput) {
    const messageId = "message" in input ? input.message.id : null;
    const steps = thread.host.limits.stepsPerTurn;
    this.thread = thread;
    this.input = input;
    this.info = Object.freeze({ id: randomUUID(), source, messageId, mode: thread.record.mode });
    this.limit = { steps, reason: `The turn reached its limit of ${steps} steps.` };
    const stores = createStores({ session: thread.host.layer, thread: thread.layer, turn: this.layer });
    this.call = { thread: thread.info, turn: this.info, stores };
    this.finished = this.#ended.promise;
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Plan mode and review subagents change no files. */
  get readOnly(): boolean {
    return this.info.mode === "plan" || this.thread.info.kind === "review";
  }

  abort(by: "interrupt" | "shutdown"): void {
    this.abortedBy ??= by;
    this.#controller.abort(new Error("The turn was interrupted."));
  }

  inject(context: Context): boolean {
    if (this.ending || this.signal.aborted || "compact" in this.input || this.steps >= this.limit.steps) return false;
    this.injected.push(context);
    return true;
  }

  limitSteps(additionalSteps: number, reason: string): boolean {
    if (this.steps + additionalSteps < this.limit.steps) this.limit = { steps: this.steps + additionalSteps, reason };
    return !this.ending;
  }

  /** Commits `context` as a hidden item, unless its text is empty or `history.hasContext` finds a duplicate. */
  addContextOnce(context: Context): void {
    if (context.text && !this.thread.history.hasContext(context)) this.addContext(context);
  }

  addContext(context: Context): void {
    this.thread.commit({ type: "context", id: randomUUID(), turnId: this.info.id, ...context });
  }

  release(): void {
    this.thread.turn = undefined;
    this.layer.clear();
    this.#ended.resolve();
  }
}
