import type { Verdict } from "../../schemas/verdict.ts";
import type { ConversationStore } from "./conversation-store.ts";

/** How long a `--rewake` request waits for the ordinary request of the same event, which the agent starts in parallel. */
const PAIRING_TIMEOUT_MS = 15_000;
const MAX_UNPAIRED = 64;

/** Tracks one conversation's running `asyncRewake` hooks for the `--rewake` entry, whose exit code 2 wakes the model. */
export class RewakeTracker {
  readonly #store: ConversationStore;
  /** The calls of `trackEvent` that may still produce a wake message. */
  readonly #pending = new Set<object>();
  /** The keys of the latest dispatched events whose `--rewake` request has not arrived. */
  readonly #unpaired = new Set<string>();
  #change = Promise.withResolvers<void>();

  constructor(store: ConversationStore) {
    this.#store = store;
  }

  /** Calls `fireEvent`, and stores the wake messages of the late verdicts that it passes to `onAsync`. */
  async trackEvent(
    eventKey: string,
    fireEvent: (onAsync: (asyncVerdict: Verdict) => void) => Promise<Verdict>,
  ): Promise<Verdict> {
    const finishedIds: (string | undefined)[] = [];
    let runs: Verdict["runs"] | undefined;
    const updatePending = (): void => {
      const running = runs?.filter(({ status }) => status === "running");
      // A late verdict has no run if hookcell failed, so the counts are compared too.
      const isDone =
        running &&
        (finishedIds.length >= running.length ||
          running.every(({ id, rewake }) => !rewake || finishedIds.includes(id)));
      if (isDone) this.#pending.delete(finishedIds);
      this.#notifyWaiters();
    };

    this.#pending.add(finishedIds);
    this.#unpaired.add(eventKey);
    for (const key of [...this.#unpaired].slice(0, -MAX_UNPAIRED)) this.#unpaired.delete(key);
    try {
      const verdict = await fireEvent((asyncVerdict) => {
        if (asyncVerdict.wakeMessage !== undefined)
          this.#store.addRecord("wake", asyncVerdict.wakeMessage || "A hook exited with code 2.");
        finishedIds.push(asyncVerdict.runs[0]?.id);
        updatePending();
      });
      runs = verdict.runs;
      return verdict;
    } finally {
      runs ??= [];
      updatePending();
    }
  }

  get isPending(): boolean {
    return this.#pending.size > 0;
  }

  /** Resolves to the next wake messages, or to an empty string once no hook can produce one. */
  async waitForMessage(eventKey: string, signal?: AbortSignal): Promise<string> {
    let isPaired = false;
    const timer = setTimeout(() => {
      isPaired = true;
      this.#notifyWaiters();
    }, PAIRING_TIMEOUT_MS);
    signal?.addEventListener("abort", () => this.#notifyWaiters());
    try {
      for (; ; await this.#change.promise) {
        signal?.throwIfAborted();
        isPaired = this.#unpaired.delete(eventKey) || isPaired;
        if (!isPaired) continue;
        const messages = this.#store.takeRecords("wake");
        if (messages.length > 0 || !this.isPending) return messages.join("\n\n");
      }
    } finally {
      clearTimeout(timer);
    }
  }

  #notifyWaiters(): void {
    this.#change.resolve();
    this.#change = Promise.withResolvers();
  }
}
