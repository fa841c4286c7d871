import pLimit from "p-limit";
import pTimeout from "p-timeout";
import type { HostEvent } from "../../engine/host/index.ts";

/** Asks one question at a time, and delays other threads' events meanwhile, so that no output displaces the question. */
export class PromptQueue {
  readonly #listener: (event: HostEvent) => void;
  readonly #limit = pLimit(1);
  readonly #delayedEvents: HostEvent[] = [];
  /** The thread whose question is on screen. */
  #askingThreadId: string | undefined;

  constructor(listener: (event: HostEvent) => void) {
    this.#listener = listener;
  }

  handleEvent(event: HostEvent): void {
    if (this.#askingThreadId && event.threadId !== this.#askingThreadId) this.#delayedEvents.push(event);
    else this.#listener(event);
  }

  /** Calls `askQuestion` after the earlier questions. Resolves to `false` if `signal` aborts first. */
  ask(threadId: string, signal: AbortSignal, askQuestion: () => Promise<boolean>): Promise<boolean> {
    return this.#limit(async () => {
      if (signal.aborted) return false;
      this.#askingThreadId = threadId;
      try {
        return await pTimeout(askQuestion(), { milliseconds: Infinity, signal });
      } catch (error) {
        if (signal.aborted) return false;
        throw error;
      } finally {
        this.#askingThreadId = undefined;
        for (const event of this.#delayedEvents.splice(0)) this.#listener(event);
      }
    });
  }
}
