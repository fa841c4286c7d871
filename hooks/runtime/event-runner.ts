import { setMaxListeners } from "node:events";
import type { HookEvent } from "../../agents/event.ts";
import type { Verdict } from "../../schemas/verdict.ts";
import type { Config } from "../discovery/config.ts";
import type { Declaration } from "../discovery/declaration.ts";
import { mayActivateHooks } from "../dispatch/activation.ts";
import { listAgentHandlers } from "../dispatch/agent-handlers.ts";
import { dispatchEvent } from "../dispatch/dispatch.ts";
import type { FireOptions } from "../dispatch/fire-options.ts";
import { cancelCacheFills } from "../handlers/compile-cache/fill.ts";
import { prewarmFrequentHooks } from "../handlers/prewarm.ts";
import { SandboxPool } from "../sandbox/pool.ts";
import { approveExistingHooks } from "../session/existing-hooks.ts";
import { HookSession } from "../session/session.ts";
import type { SessionOptions } from "../session/snapshot.ts";
import { checkMods, type ModVerdict } from "./mod-approval.ts";
import { reclaimState } from "./reclaim-state.ts";

/** Opens a session over a `config` that the caller has already loaded with the same `options`. */
export type EventRunnerFactory = (options: SessionOptions, config: Config) => EventRunner;

/** The sessions that one factory opens share one sandbox pool, and so its size limits. */
export function createEventRunnerFactory(): EventRunnerFactory {
  const pool = new SandboxPool();
  return (options, config) => new EventRunner(new HookSession(options, config, pool));
}

/** Dispatches the parsed events of one session, and owns the work that outlives an event. See `Hooks` for the methods. */
export class EventRunner {
  readonly #session: HookSession;
  readonly #pending = new Set<Promise<unknown>>();
  #prewarmTimer: NodeJS.Timeout | undefined;

  constructor(session: HookSession) {
    this.#session = session;
    setMaxListeners(0, session.closing.signal);
  }

  fire(event: HookEvent, options: FireOptions): Promise<Verdict> {
    if (options.signal) setMaxListeners(0, options.signal);
    const verdict = dispatchEvent(this.#session, event, options, (work) => this.#trackPending(work));
    this.#trackPending(verdict);
    return verdict;
  }

  prewarm({ payload }: HookEvent, cwd: string | undefined): void {
    clearTimeout(this.#prewarmTimer);
    try {
      this.#prewarmTimer = prewarmFrequentHooks(this.#session, payload, cwd);
    } catch {
      // Prewarming is an optimization. The next event reports the same error if it persists.
    }
  }

  getConfig(): Config {
    return this.#session.getConfig();
  }

  listAgentHandlers(event: HookEvent, include: (hook: Declaration) => boolean): Record<string, unknown>[] {
    return listAgentHandlers(this.#session, event, include);
  }

  approveExistingHooks(isExisting: (hook: Declaration) => boolean): void {
    approveExistingHooks(this.#session, isExisting);
  }

  checkMods(root: string, loadedRoot: string): ModVerdict {
    return checkMods(this.#session, root, loadedRoot);
  }

  /** With `event`, skips the files that cannot affect it. */
  refresh(event?: HookEvent): void {
    this.#session.refresh({ includeComponents: !event || mayActivateHooks(event) });
  }

  async close({ cancel = false } = {}): Promise<string | undefined> {
    const session = this.#session;
    clearTimeout(this.#prewarmTimer);
    if (cancel) session.closing.abort();
    while (this.#pending.size > 0) await Promise.allSettled(this.#pending);
    await Promise.all([session.warmStrategy?.release(session), cancelCacheFills(session)]);
    session.log.close();
    await reclaimState(session);
    session.store.close();
    return session.log.errorMessage;
  }

  #trackPending(work: Promise<unknown>): void {
    const removePending = (): boolean => this.#pending.delete(work);
    this.#pending.add(work);
    work.then(removePending, removePending);
  }
}
