import pLimit, { type LimitFunction } from "p-limit";
import pTimeout from "p-timeout";
import { MAIN_AGENT_NAME, type ThreadInfo, type TreeMember } from "../../../extensions/api/index.ts";
import { HookcellError } from "../../../system/errors.ts";
import type { EventBody } from "./events.ts";

export const AGENT_NAME_PATTERN = "^[A-Za-z0-9_-]{1,64}$";

/** The agents under one main thread: their names, and the limit on how many run at once. */
export class ThreadTree {
  /** Keyed by thread id, in order of creation. */
  readonly #members = new Map<string, TreeMember>();
  readonly #limit: LimitFunction;

  constructor(root: ThreadInfo, concurrency: number) {
    this.#limit = pLimit(concurrency);
    this.#setState(root, "open");
  }

  list(): TreeMember[] {
    return [...this.#members.values()];
  }

  /** Applies an event of the main thread's log. */
  apply(event: EventBody): void {
    if (event.type === "subagent.started") this.#setState(event.thread, "open");
    if (event.type === "subagent.ended") this.#setState(event.thread, "closed");
  }

  /** Returns `requested` if it is valid and free, or a generated name if it is omitted. */
  resolveName(requested: string | undefined): string {
    const members = this.list();
    if (requested === undefined) {
      let index = members.length;
      while (members.some(({ name }) => name === `agent-${index}`)) index++;
      return `agent-${index}`;
    }
    if (!new RegExp(AGENT_NAME_PATTERN).test(requested)) {
      const problem = `Expected a subagent name of 1 to 64 letters, digits, _ or -, got ${JSON.stringify(requested)}.`;
      throw new HookcellError("bad-subagent", problem, "");
    }
    if (!members.some(({ name, state }) => name === requested && state !== "closed")) return requested;
    throw new HookcellError("bad-subagent", `The name "${requested}" is in use by another agent.`, "Choose another.");
  }

  /** Lists `thread` as queued, and calls `run` once a slot is free. Rejects without calling `run` if `signal` aborts. */
  async runInSlot<Result>(thread: ThreadInfo, signal: AbortSignal, run: () => Promise<Result>): Promise<Result> {
    const acquired = Promise.withResolvers<void>();
    const released = Promise.withResolvers<void>();
    this.#setState(thread, "queued");
    void this.#limit(() => {
      acquired.resolve();
      return released.promise;
    });
    try {
      await pTimeout(acquired.promise, { milliseconds: Infinity, signal });
      signal.throwIfAborted();
      return await run();
    } finally {
      if (this.#members.get(thread.id)?.state === "queued") this.#members.delete(thread.id);
      released.resolve();
    }
  }

  #setState(thread: ThreadInfo, state: TreeMember["state"]): void {
    const member = { thread: Object.freeze(thread), name: thread.name ?? MAIN_AGENT_NAME, state };
    this.#members.set(thread.id, Object.freeze(member));
  }
}
