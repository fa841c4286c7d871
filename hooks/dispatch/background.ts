import { ASYNC_LINE } from "../output/read.ts";

const MAX_PREFIX_LENGTH = 200;

/** Moves a running hook to the background. After that, `signal` follows `sessionSignal` instead of `eventSignal`. */
export class BackgroundSwitch {
  isDetached = false;
  readonly #detachment = Promise.withResolvers<undefined>();
  readonly #controller = new AbortController();
  readonly #sessionSignal: AbortSignal;
  #unsubscribe = (): void => {};
  #stdoutPrefix = "";

  constructor(eventSignal: AbortSignal | undefined, sessionSignal: AbortSignal) {
    this.#sessionSignal = sessionSignal;
    this.#subscribeToAbort(eventSignal);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Resolves when stdout matches `ASYNC_LINE`. */
  get detached(): Promise<undefined> {
    return this.#detachment.promise;
  }

  readonly onStdout = (chunk: Buffer): void => {
    if (this.isDetached || this.#stdoutPrefix.length >= MAX_PREFIX_LENGTH) return;
    this.#stdoutPrefix += chunk.toString("latin1", 0, MAX_PREFIX_LENGTH);
    if (!ASYNC_LINE.test(this.#stdoutPrefix)) return;
    this.isDetached = true;
    this.#subscribeToAbort(this.#sessionSignal);
    this.#detachment.resolve(undefined);
  };

  /** Removes the abort listener. Must be called after the run ends. */
  dispose(): void {
    this.#unsubscribe();
  }

  #subscribeToAbort(signal: AbortSignal | undefined): void {
    const forwardAbort = (): void => this.#controller.abort(signal?.reason);
    this.#unsubscribe();
    if (signal?.aborted) forwardAbort();
    signal?.addEventListener("abort", forwardAbort);
    this.#unsubscribe = () => signal?.removeEventListener("abort", forwardAbort);
  }
}
