import {
  type Capabilities,
  HookcellError,
  type PromptReview,
  type StepCall,
  type ThreadInfo,
  type ToolItem,
  type TurnCall,
  type Usage,
} from "../api/index.ts";
import { RequestAccounting, TurnAccounting } from "./accounting.ts";
import { createGoalRefusedError, createPromptRefusedError } from "./errors.ts";
import { applyPromptReview, formatReviewPrompt } from "./prompt-review.ts";
import { buildContinuationPrompt, buildGoalContext } from "./prompts.ts";
import { GoalReporter } from "./reporter.ts";
import { type GoalLimits, parseLimits, requireLimits } from "./settings.ts";
import { type GoalState, getGoalRevisionKey, type Transition } from "./state.ts";
import { TurnSteering, type WindDown } from "./steering.ts";
import { checkBeforeTurn } from "./stop-conditions.ts";
import type { GoalStore } from "./store.ts";
import { resetStallCount, stopIfActive } from "./transitions.ts";
import { GoalWriteBuffer } from "./write-buffer.ts";

/** The turn state that tools and stop conditions read. */
export interface TurnSnapshot {
  readonly limits: GoalLimits;
  /** Whether the turn counts against a goal. */
  readonly isAttached: boolean;
  /** The goal revision in the model's last request. */
  readonly shownRevisionKey: string | undefined;
  readonly toolCalls: readonly ToolItem[];
}

interface RunningTurn {
  readonly limits: GoalLimits;
  readonly isAutomatic: boolean;
  readonly accounting: TurnAccounting;
  readonly steering: TurnSteering;
  shownRevisionKey?: string;
}

/**
 * Runs one main thread's goal. The runtime alone holds the write buffer: it saves the updates that accounting returns,
 * and passes the saved goal to steering and the reporter. Only starting a turn and prompt review are asynchronous.
 */
export class GoalRuntime {
  readonly #host: Capabilities;
  readonly #threadId: string;
  readonly #buffer: GoalWriteBuffer;
  readonly #reporter: GoalReporter;
  readonly #requests = new RequestAccounting();
  /** The limits of the current or last turn, or the settings error that disables goals. */
  #limits: GoalLimits | HookcellError = parseLimits();
  /** `undefined` between turns, in plan mode, and while goals are disabled. */
  #turn: RunningTurn | undefined;
  /** The goal that has counted the automatic turn that is starting. */
  #reservedGoal: GoalState | undefined;
  /** Whether the model's context mentions a goal, so that the model must be notified when that goal ends. */
  #isGoalInContext: boolean;
  /** The prompt review in progress. Resolves to `false`, and stays set, if closing the thread cancelled it. */
  #review: Promise<boolean> | undefined;

  constructor(host: Capabilities, store: GoalStore, threadId: string) {
    this.#host = host;
    this.#threadId = threadId;
    this.#buffer = new GoalWriteBuffer(store, threadId);
    this.#reporter = new GoalReporter(host, threadId);
    const lastItem = host.threads
      .history(threadId)
      .findLast((item) => item.type === "compaction" || (item.type === "context" && item.source === "goal"));
    this.#isGoalInContext = lastItem?.type === "context";
  }

  get windDown(): WindDown | undefined {
    return this.#turn?.steering.windDown;
  }

  applySettings(settings: unknown): GoalLimits | undefined {
    this.#limits = parseLimits(settings);
    return this.#limits instanceof HookcellError ? undefined : this.#limits;
  }

  /** Starts the next turn of an active goal, or sets the timer for its `wakeAt`. */
  async handleIdle(settings: unknown): Promise<void> {
    const { threads, clock } = this.#host;
    const buffer = this.#buffer;
    const limits = this.applySettings(settings);
    buffer.sync();
    const checkLimits: Transition = (goal) => (limits ? checkBeforeTurn(goal, limits, clock.now()) : goal);
    if (buffer.goal && !buffer.storeError && checkLimits(buffer.goal) !== buffer.goal)
      this.#saveTransition(checkLimits);
    this.#reportGoal();
    this.#reporter.reportStopReason(buffer.goal);
    this.#startReview();

    const goal = limits && !buffer.storeError && !buffer.goal?.pendingReview ? buffer.goal : undefined;
    threads.wakeAt(this.#threadId, goal?.wakeAt ?? null);
    if (goal?.status === "active" && goal.wakeAt === null) await this.#startAutomaticTurn(goal);
  }

  handleTurnStart({ turn, settings }: TurnCall): void {
    const { threads, clock } = this.#host;
    const limits = this.applySettings(settings);
    if (turn.mode === "plan" || !limits) return;
    const isAutomatic = turn.source === "goal";
    const reservedGoal = isAutomatic ? this.#reservedGoal : undefined;
    const accounting = new TurnAccounting(clock, limits, reservedGoal?.goalId);
    const steering = new TurnSteering(threads, {
      threadId: this.#threadId,
      isAutomatic,
      maxSteps: limits.max_steps_per_turn,
    });
    if (reservedGoal) steering.attachGoal(reservedGoal);
    this.#turn = { limits, isAutomatic, accounting, steering };
    this.#buffer.sync();
    const { goal } = this.#buffer;
    if (turn.messageId && goal?.status === "active")
      this.#buffer.enqueue({ goalId: goal.goalId, transition: resetStallCount });
    this.#syncTurn(this.#turn, this.#threadId);
  }

  /** Called before each request of the thread or a subagent. Returns the goal's world state. */
  prepareStep({ thread, step }: StepCall): Record<string, string> | undefined {
    const turn = this.#turn;
    if (!turn) {
      this.#requests.selectGoal(thread.id, undefined);
      return undefined;
    }
    this.#syncTurn(turn, thread.id);
    const { goal, storeError } = this.#buffer;
    if (goal?.pendingReview) return undefined;
    if (goal?.objectiveFile) this.#host.threads.share(this.#threadId, goal.objectiveFile);
    if (thread.kind !== "main") return turn.steering.steerSubagent(thread.id, step);
    this.markGoalShown(goal);
    this.#isGoalInContext ||= turn.accounting.isAttached;
    return this.#isGoalInContext && (goal || !storeError) ? buildGoalContext(goal, turn.isAutomatic) : undefined;
  }

  /** Returns the review in progress, if any: an edit made during the turn's last request must steer that turn. */
  handleTokenUsage(thread: ThreadInfo, usage: Usage): Promise<unknown> | undefined {
    this.#buffer.enqueue(this.#requests.getCharge(thread, usage));
    this.#buffer.enqueue(this.#turn?.accounting.takeCharge());
    this.#buffer.syncUnlessFailed();
    this.#propagateGoal();
    return this.#review;
  }

  handleToolFinish(call: StepCall): void {
    const turn = this.#turn;
    if (!turn) return;
    this.#buffer.enqueue(turn.accounting.takeCharge());
    this.#syncTurn(turn, call.thread.id);
    turn.steering.recordToolCall(call.thread.id, call.turn.id);
  }

  handleCompaction(): void {
    this.#isGoalInContext = false;
  }

  /** `transition` applies to the goal that the thread has now, which may not be the one that started the turn. */
  handleTurnEnd(transition: (goal: GoalState, turn: TurnSnapshot) => GoalState): void {
    const turn = this.#turn;
    if (!turn) return;
    this.#turn = undefined;
    this.#requests.removeThread(this.#threadId);
    this.#buffer.enqueue(turn.accounting.takeCharge());
    this.#buffer.syncUnlessFailed();
    if (this.#buffer.goal) this.#saveTransition((goal) => transition(goal, snapshotTurn(turn)));
    this.#reportGoal();
    this.#reporter.reportStopReason(this.#buffer.goal);
  }

  /** Called when the main thread or one of its subagents closes. */
  handleThreadStop({ id, kind }: ThreadInfo): void {
    this.#requests.removeThread(id);
    if (kind === "main") this.#buffer.sync();
  }

  /** Picks up a change that another process made. */
  pollStore(): void {
    if (!this.#buffer.isStale()) return;
    this.#buffer.sync();
    this.#propagateGoal();
    this.#requestIdleCall();
  }

  /** Saves a change that the user or the model requested, or throws. */
  changeGoal<Next extends GoalState | undefined>(computeNext: (goal: GoalState | undefined) => Next): Next {
    this.#buffer.enqueue(this.#turn?.accounting.takeCharge());
    let previous: GoalState | undefined;
    const next = this.#buffer.commit((goal) => {
      previous = goal;
      return computeNext(goal);
    });
    if (previous && !next) this.#reporter.markChangeReported(previous);
    this.#propagateGoal();
    if (!this.#turn?.accounting.isAttached) this.#reporter.markStopReasonReported(this.#buffer.goal);
    this.#requestIdleCall();
    return next;
  }

  /** Returns the running turn, or throws if the model cannot change the goal in it. */
  requireTurn(): TurnSnapshot {
    requireLimits(this.#limits);
    if (!this.#turn) throw createGoalRefusedError("No goal can change in this turn.");
    return snapshotTurn(this.#turn);
  }

  markGoalShown(goal: GoalState | undefined): void {
    if (this.#turn) this.#turn.shownRevisionKey = getGoalRevisionKey(goal);
  }

  /** Calls `action` once no text awaits prompt hooks, or no review can complete. Synchronous if none is pending. */
  runAfterReview<Result>(action: () => Result): Result | Promise<Result> {
    this.#buffer.syncUnlessFailed();
    this.#startReview();
    return this.#review?.then((completed) => (completed ? this.runAfterReview(action) : action())) ?? action();
  }

  async #startAutomaticTurn(goal: GoalState): Promise<void> {
    const request = { context: buildContinuationPrompt(goal), stillWanted: () => this.#reserveTurn(goal) };
    const result = await this.#host.threads.startIfIdle(this.#threadId, request);
    if (result.started) return;
    if (result.reason === "not-admitted") {
      const reason = `The goal's turn was not admitted. ${result.detail}`;
      this.#saveTransition((stored) => stopIfActive(stored, "paused", reason), goal.goalId);
    }
    this.#reportGoal();
    // After any other refusal the host calls `threadIdle` again unprompted.
    const needsIdleCall = result.reason === "not-admitted" || result.reason === "withdrawn";
    if (needsIdleCall && !this.#buffer.storeError) this.#requestIdleCall();
  }

  /** Counts the turn if the stored goal still matches `expected`. Runs under the store's lock, just before the turn. */
  #reserveTurn(expected: GoalState): boolean {
    this.#reservedGoal = undefined;
    if (this.#limits instanceof HookcellError) return false;
    this.#buffer.captureStoreError(() => {
      let isRunnable = false;
      const next = this.#buffer.commit((goal) => {
        if (goal?.goalId !== expected.goalId || goal.wakeMessage !== expected.wakeMessage) return goal;
        isRunnable = goal.status === "active" && goal.wakeAt === null && !goal.pendingReview;
        return isRunnable ? { ...goal, turns: goal.turns + 1, wakeMessage: null } : goal;
      });
      if (isRunnable) this.#reservedGoal = next;
    });
    return this.#reservedGoal !== undefined;
  }

  #startReview(): void {
    const { threads, events } = this.#host;
    const texts = this.#buffer.goal?.pendingReview?.texts;
    if (!texts || this.#review || this.#buffer.storeError || !threads.get(this.#threadId)) return;
    const prompt = formatReviewPrompt(texts);
    const finishReview = (review: PromptReview): boolean => {
      this.#review = undefined;
      if (!review.accepted) events.warn(createPromptRefusedError(review.reason).message, this.#threadId);
      this.#buffer.captureStoreError(() => this.changeGoal((goal) => goal && applyPromptReview(goal, prompt, review)));
      this.#propagateGoal();
      return true;
    };
    // Deferred, because a listener of the hooks' events may change the goal, and must find `#review` set.
    this.#review = Promise.resolve()
      .then(() => threads.reviewPrompt(this.#threadId, prompt))
      .then(finishReview, () => false);
  }

  /** Reads the store, attaches `turn` to the active goal, and selects the goal of `threadId`'s next request. */
  #syncTurn({ accounting, steering }: RunningTurn, threadId: string): void {
    this.#buffer.syncUnlessFailed();
    const { goal } = this.#buffer;
    if (goal && accounting.shouldAttach(goal)) {
      steering.attachGoal(goal);
      this.#buffer.enqueue(accounting.attachGoal(goal.goalId));
    }
    this.#buffer.enqueue(accounting.selectChargedGoal(goal));
    this.#requests.selectGoal(threadId, accounting.chargedGoalId);
    this.#buffer.syncUnlessFailed();
    this.#propagateGoal();
  }

  /** Saves `transition` now, or when the store next accepts a write. */
  #saveTransition(transition: Transition, goalId = this.#buffer.goal?.goalId): void {
    if (goalId) this.#buffer.enqueue({ goalId, transition });
    this.#buffer.syncUnlessFailed();
  }

  /** Passes the saved goal to prompt review, steering and front ends. */
  #propagateGoal(): void {
    this.#startReview();
    this.#turn?.steering.steerMainThread(this.#buffer.goal, this.#buffer.storeError);
    this.#reportGoal();
  }

  #reportGoal(): void {
    const settingsError = this.#limits instanceof HookcellError ? this.#limits.message : undefined;
    this.#reporter.reportChange(this.#buffer.goal);
    // Read again, because a listener may have changed the goal.
    const { goal, storeError } = this.#buffer;
    this.#reporter.reportStatus(goal, storeError ?? (goal?.status === "active" ? settingsError : undefined));
  }

  #requestIdleCall(): void {
    this.#host.threads.wakeAt(this.#threadId, this.#host.clock.now());
  }
}

function snapshotTurn({ limits, accounting, steering, shownRevisionKey }: RunningTurn): TurnSnapshot {
  return { limits, isAttached: accounting.isAttached, shownRevisionKey, toolCalls: steering.toolCalls };
}
