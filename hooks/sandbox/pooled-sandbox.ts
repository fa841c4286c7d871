import type { IdleSandbox } from "./backend.ts";
import { SandboxProcess } from "./sandbox-process.ts";

const MAX_IDLE_MS = 10 * 60_000;
/** Bounds the time for which a server keeps a result of its startup, such as a version manager's choice of Python. */
const MAX_AGE_MS = 10 * 60_000;

/** Delays work for the next run, so that it does not compete for CPU with the response and the agent's tool call. */
export const REFILL_DELAY_MS = 50;
/** The maximum delay while `isSaturated` returns `true`. The other runs may be blocked instead of using a CPU. */
const MAX_REFILL_DELAY_MS = 1000;

type State =
  { kind: "suspended"; sandbox: SandboxProcess } | { kind: "idle"; sandbox: IdleSandbox } | { kind: "busy" | "closed" };

export interface PoolCallbacks {
  /** Returns `false` once a file that the sandbox depends on has been replaced. */
  isValid(): boolean;
  /** Whether other runs need every CPU. */
  isSaturated(): boolean;
  onClose(needsReplacement: boolean): void;
}

/** One sandbox of the pool. It cycles from suspended to busy to idle, where its server forks the next process. */
export class PooledSandbox {
  /** Resolves once the sandbox has exited. */
  readonly exited: Promise<unknown>;
  #state: State = { kind: "busy" };
  readonly #pool: PoolCallbacks;
  readonly #setReferenced: (isReferenced: boolean) => void;
  #timer: NodeJS.Timeout | undefined;
  #expiresAt = performance.now() + MAX_AGE_MS;
  #lastRunEndTime = Number.NEGATIVE_INFINITY;

  constructor(sandbox: SandboxProcess, pool: PoolCallbacks) {
    this.exited = sandbox.process.exited;
    this.#pool = pool;
    this.#setReferenced = sandbox.process.setReferenced;
    this.#setReferenced(false);
    this.#holdProcess(sandbox);
  }

  get isBusy(): boolean {
    return this.#state.kind === "busy";
  }

  get isReady(): boolean {
    return this.#state.kind === "suspended" && this.#state.sandbox.isReady;
  }

  /** Whether the next fork is overdue, because other runs need every CPU. */
  get isForkDeferred(): boolean {
    return this.#state.kind === "idle" && !this.hasRecentRun;
  }

  get hasRecentRun(): boolean {
    return performance.now() - this.#lastRunEndTime < REFILL_DELAY_MS;
  }

  /**
   * Returns the process for one run, or closes the sandbox if it cannot serve one. With `isConsecutive`, runs follow
   * each other closely, so the next process is forked without waiting for an idle period.
   */
  takeProcess(isConsecutive: boolean): SandboxProcess | undefined {
    if (!this.#pool.isValid()) this.close();
    this.#forkProcess();
    if (this.#state.kind !== "suspended") return undefined;
    const { sandbox } = this.#state;
    this.#setState({ kind: "busy" });
    this.#setReferenced(true);
    sandbox.onClose = () => this.#finishRun(sandbox.process.idleSandbox, isConsecutive);
    return sandbox;
  }

  /** Kills the sandbox, or lets a busy one finish its run first. */
  close(needsReplacement = false): void {
    this.#expiresAt = 0;
    const state = this.#state;
    if (state.kind === "suspended" || state.kind === "idle") {
      this.#setReferenced(true);
      state.sandbox.close();
      this.#setState({ kind: "closed" });
      this.#pool.onClose(needsReplacement);
    }
  }

  #finishRun(sandbox: IdleSandbox | undefined, isConsecutive: boolean): void {
    this.#lastRunEndTime = performance.now();
    if (sandbox) {
      this.#setReferenced(false);
      if (isConsecutive) this.#setState({ kind: "idle", sandbox }, () => this.#forkProcess(), 0);
      else this.#setState({ kind: "idle", sandbox }, () => this.#forkUnlessSaturated(), REFILL_DELAY_MS);
      if (this.#lastRunEndTime > this.#expiresAt) this.close();
    } else {
      this.#setState({ kind: "closed" });
      this.#pool.onClose(false);
    }
  }

  #forkUnlessSaturated(): void {
    const canDeferFork = performance.now() - this.#lastRunEndTime < MAX_REFILL_DELAY_MS;
    if (canDeferFork && this.#pool.isSaturated()) this.#timer?.refresh();
    else this.#forkProcess();
  }

  #forkProcess(): void {
    if (this.#state.kind !== "idle") return;
    const suspended = this.#state.sandbox.fork();
    if (suspended) this.#holdProcess(new SandboxProcess(suspended));
    else this.close(true);
  }

  #holdProcess(sandbox: SandboxProcess): void {
    const state = { kind: "suspended", sandbox } as const;
    this.#setState(state, () => this.close(), MAX_IDLE_MS);
    // A sandbox that never served a run is not replaced, because its replacement would fail too.
    const closeIfHeld = (): unknown => this.#state === state && this.close(Number.isFinite(this.#lastRunEndTime));
    const { ready, status } = sandbox.process;
    ready.then<unknown>((isReady) => isReady && status).then(closeIfHeld, closeIfHeld);
  }

  #setState(state: State, onTimeout?: () => void, timeoutMs?: number): void {
    this.#state = state;
    clearTimeout(this.#timer);
    this.#timer = onTimeout && setTimeout(onTimeout, timeoutMs).unref();
  }
}
