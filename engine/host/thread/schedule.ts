import type { IdleCause, Message, StartRefusal, StartResult, TurnRequest } from "../../../extensions/api/index.ts";
import { getErrorMessage, HookcellError } from "../../../system/errors.ts";
import { callContributorOrWarn, findFirstResult, getContributors } from "../contributors/dispatch.ts";
import type { TurnEnd } from "../state/events.ts";
import type { TurnScheduler } from "../state/scheduler.ts";
import type { ThreadState } from "../state/thread-state.ts";
import { Turn, type TurnInput } from "../state/turn.ts";
import { runTurn } from "../turn/loop.ts";
import { refreshSettings } from "./settings.ts";

type Refused = StartResult & { started: false };
type BeginResult = Refused | { started: true; turnId: string; end: Promise<TurnEnd> };

/** Schedules a thread's turns. `thread.turn` is assigned synchronously, so two turns never overlap. */
export class Schedule implements TurnScheduler {
  readonly #thread: ThreadState;
  /** The `cause` for the next round of `threadIdle` calls, if one is pending. */
  #pendingIdleCause: IdleCause | undefined;
  #idlePass: Promise<void> | undefined;
  #isOpen = false;
  #draining = false;
  /** The number of messages whose `busyMessage` calls are in progress. */
  #offeredMessageCount = 0;
  /** Whether a `busyMessage` extension may have a queued message that it has had no `threadIdle` call to deliver. */
  #mayHaveQueuedMessage = false;
  readonly #timers = new Map<string, () => void>();
  readonly #holds = new Set<symbol>();
  /** Whether a wake message has arrived since the last attempt to start a turn for one. */
  #wakeRequested = false;
  /** Turns that wake messages have started since the user's last turn. */
  #wakeTurnCount = 0;
  readonly #settleCallbacks: (() => void)[] = [];

  constructor(thread: ThreadState) {
    this.#thread = thread;
  }

  /** Defers the first idle pass with `setImmediate`, so that a message sent on open precedes any automatic turn. */
  open(resumed: boolean): void {
    this.#mayHaveQueuedMessage ||= resumed && getContributors(this.#thread, "busyMessage").length > 0;
    this.#pendingIdleCause = "opened";
    setImmediate(() => {
      this.#isOpen = true;
      this.#advance();
    });
  }

  wake(): void {
    this.#pendingIdleCause ??= "wake";
    this.#advance();
  }

  wakeModel(message: string): void {
    this.#thread.wakeMessages.push(message);
    this.#wakeRequested = true;
    this.wake();
  }

  holdUnsettled(): () => void {
    const hold = Symbol();
    this.#holds.add(hold);
    return () => {
      this.#holds.delete(hold);
      this.#advance();
    };
  }

  wakeAt(owner: string, time: number | null): void {
    const { clock } = this.#thread.host;
    this.#timers.get(owner)?.();
    this.#timers.delete(owner);
    const onTimer = (): void => {
      this.#timers.delete(owner);
      this.wake();
    };
    if (time === null || this.#draining) this.#advance();
    else if (time <= clock.now()) this.#timers.set(owner, scheduleImmediate(onTimer));
    else this.#timers.set(owner, clock.after(time - clock.now(), onTimer));
  }

  async startIfIdle(source: string, request: TurnRequest): Promise<StartResult> {
    const automatic = !("message" in request);
    const refused = this.#checkCanStart() ?? (automatic ? this.#checkCanStartAutomatic() : undefined);
    if (refused) return refused;
    const result = await this.#beginTurn(automatic ? source : "user", request);
    return result.started ? { started: true, turnId: result.turnId } : result;
  }

  async send(message: Message): Promise<string | null> {
    const thread = this.#thread;
    if ((thread.turn || this.#mayHaveQueuedMessage || this.#offeredMessageCount > 0) && !this.#isClosing()) {
      this.#offeredMessageCount++;
      try {
        if (await findFirstResult(thread, "busyMessage", { ...thread.call, message })) {
          this.#mayHaveQueuedMessage = true;
          this.#pendingIdleCause ??= "wake";
          return null;
        }
      } finally {
        this.#offeredMessageCount--;
        queueMicrotask(() => this.#advance());
      }
    }
    return (await this.#beginTurnOrThrow({ message })).turnId;
  }

  async sendAndWait(message: Message): Promise<TurnEnd> {
    let unsubscribe = (): void => {};
    const ended = new Promise<TurnEnd>((resolve) => {
      unsubscribe = this.#thread.host.events.subscribe((event) => {
        if (event.type !== "turn.ended" || event.messageId !== message.id) return;
        const { type, threadId, at, ...end } = event;
        resolve(end);
      });
    });
    try {
      await this.send(message);
      const end = await Promise.race([ended, this.waitUntilSettled()]);
      if (end) return end;
      throw new HookcellError("message-waits", "The message was queued, and no turn took it.", "");
    } finally {
      unsubscribe();
    }
  }

  async run(input: TurnInput): Promise<TurnEnd> {
    return (await this.#beginTurnOrThrow(input)).end;
  }

  waitUntilSettled(): Promise<void> {
    return new Promise((resolve) => {
      this.#settleCallbacks.push(resolve);
      this.#advance();
    });
  }

  async drain(): Promise<void> {
    this.#draining = true;
    for (const cancel of this.#timers.values()) cancel();
    this.#timers.clear();
    await this.waitUntilSettled();
  }

  /** `host.draining` does not apply to a subagent, whose parent turn is allowed to finish. */
  #isClosing(): boolean {
    return this.#draining || (this.#thread.host.draining && !this.#thread.dependencies.parent);
  }

  #checkCanStart(): Refused | undefined {
    if (this.#isClosing()) return createRefusal("draining", "The thread is closing.");
    if (!this.#thread.turn) return undefined;
    this.#pendingIdleCause ??= "wake";
    return createRefusal("busy", "A turn is running.");
  }

  #checkCanStartAutomatic(): Refused | undefined {
    if (this.#thread.record.mode === "plan") return createRefusal("plan-mode", "The thread is in plan mode.");
    if (this.#thread.dependencies.parent) return createRefusal("busy", "A subagent runs only its own turn.");
    if (this.#offeredMessageCount === 0 && !this.#mayHaveQueuedMessage) return undefined;
    // A running idle pass either calls every extension or starts a turn, so it needs no further wake.
    if (!this.#idlePass || this.#offeredMessageCount > 0) this.#pendingIdleCause ??= "wake";
    return createRefusal("input-pending", "A pending user message takes precedence.");
  }

  async #beginTurnOrThrow(input: TurnInput): Promise<BeginResult & { started: true }> {
    const result = this.#checkCanStart() ?? (await this.#beginTurn("user", input));
    if (result.started) return result;
    if (result.reason === "busy")
      throw new HookcellError("thread-busy", result.detail, "Wait for it, or interrupt it.");
    throw new HookcellError("turn-refused", `The turn did not start. ${result.detail}`, "");
  }

  async #beginTurn(source: string, input: TurnInput): Promise<BeginResult> {
    const thread = this.#thread;
    const turn = new Turn(thread, source, input);
    thread.turn = turn;
    if (source === "user") this.#wakeTurnCount = 0;
    try {
      await refreshSettings(thread);
      const admission = await findFirstResult(
        thread,
        "turnAdmission",
        { ...thread.call, turn: turn.info },
        turn.signal,
      );
      turn.signal.throwIfAborted();
      if (admission)
        return this.#abandonTurn(
          turn,
          createRefusal("not-admitted", `${admission.extension}: ${admission.answer.refuse}`),
        );
      if (this.#isClosing()) return this.#abandonTurn(turn, createRefusal("draining", "The thread is closing."));
      if (input.stillWanted?.() === false)
        return this.#abandonTurn(turn, createRefusal("withdrawn", "stillWanted() returned false."));
      thread.log({ type: "turn.started", turn: turn.info });
    } catch (error) {
      return this.#abandonTurn(turn, createRefusal("not-admitted", getErrorMessage(error)));
    }
    return { started: true, turnId: turn.info.id, end: runTurn(turn).then((end) => this.#finishTurn(turn, end)) };
  }

  #abandonTurn(turn: Turn, refused: Refused): Refused {
    turn.release();
    this.#advance();
    return refused;
  }

  #finishTurn(turn: Turn, end: TurnEnd): TurnEnd {
    turn.release();
    this.#pendingIdleCause = end.status;
    this.#thread.report({ type: "turn.ended", ...end });
    this.#advance();
    return end;
  }

  /**
   * Called after every state change. Starts the pending idle pass, or resolves `#settleCallbacks` if nothing is
   * pending.
   */
  #advance(): void {
    if (this.#thread.turn || this.#idlePass || this.#offeredMessageCount > 0) return;
    const cause = this.#isClosing() || this.#thread.dependencies.parent ? undefined : this.#pendingIdleCause;
    if (cause && this.#isOpen) {
      this.#pendingIdleCause = undefined;
      this.#idlePass = this.#runIdlePass(cause).finally(() => {
        this.#idlePass = undefined;
        this.#advance();
      });
    } else if (!cause && this.#timers.size === 0 && (this.#holds.size === 0 || this.#isClosing())) {
      for (const resolve of this.#settleCallbacks.splice(0)) resolve();
    }
  }

  async #runIdlePass(cause: IdleCause): Promise<void> {
    const thread = this.#thread;
    // Yields, so that a chain of turns that never waits for I/O cannot starve the process.
    await new Promise(setImmediate);
    if (!thread.turn) await refreshSettings(thread);
    const queueExtensions = getContributors(thread, "busyMessage").map(({ extension }) => extension);
    const isSuperseded = (): boolean =>
      Boolean(thread.turn || this.#pendingIdleCause || this.#offeredMessageCount > 0 || this.#isClosing());
    for (const entry of getContributors(thread, "threadIdle")) {
      if (isSuperseded()) {
        // The pass restarts, and the skipped contributors must still receive the original `cause`.
        if (!thread.turn && (this.#pendingIdleCause ?? "wake") === "wake") this.#pendingIdleCause = cause;
        return;
      }
      if (!queueExtensions.includes(entry.extension)) this.#mayHaveQueuedMessage = false;
      await callContributorOrWarn<"threadIdle">(thread, entry, { ...thread.call, cause });
    }
    if (isSuperseded()) return;
    this.#mayHaveQueuedMessage = false;
    await this.#startWakeTurn();
  }

  async #startWakeTurn(): Promise<void> {
    const thread = this.#thread;
    if (!this.#wakeRequested) return;
    this.#wakeRequested = false;
    if (thread.wakeMessages.length === 0) return;
    const limit = thread.dependencies.hooks.policy().settings["limits.stop_blocks"];
    if (this.#wakeTurnCount++ < limit) await this.startIfIdle("hook", { context: "" });
    else
      thread.warn(
        `asyncRewake hooks started ${limit} turns in a row (limits.stop_blocks). Their output waits for the next turn.`,
      );
  }
}

function createRefusal(reason: StartRefusal, detail: string): Refused {
  return { started: false, reason, detail };
}

function scheduleImmediate(callback: () => void): () => void {
  const immediate = setImmediate(callback);
  return () => clearImmediate(immediate);
}
