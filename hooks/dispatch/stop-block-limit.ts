import type { HookEvent } from "../../agents/event.ts";
import type { Verdict } from "../../schemas/verdict.ts";
import { isRecord } from "../../system/errors.ts";
import { redactAndTruncate, redactTokens } from "../../system/redact.ts";
import type { Config } from "../discovery/config.ts";
import type { HookSession } from "../session/session.ts";

/**
 * Counts the Stop-hook blocks in one turn. The count is persisted, because each event may be handled by a new process.
 */
export class StopBlockCounter {
  readonly limit: number;
  readonly #state: HookSession["store"]["eventState"];
  readonly #key: string;
  /** The turn id, or `""` if the agent provides none. */
  readonly #turn: string;

  constructor({ store }: Pick<HookSession, "store">, { project, managedConfig }: Config, { payload }: HookEvent) {
    this.limit = managedConfig.policy.settings["limits.stop_blocks"];
    this.#state = store.eventState;
    this.#key = `stop:${JSON.stringify([project.root, payload.session_id, payload.agent_id ?? payload.teammate_name])}`;
    this.#turn = payload.turn_id ?? payload.prompt_id ?? "";
  }

  get count(): number {
    const stored = this.#state.get(this.#key);
    return isRecord(stored) && stored.turn === this.#turn ? Number(stored.count) : 0;
  }

  /** Resets the count, unless `prompt` contains the last block reason, which Gemini CLI resends as a prompt. */
  startTurn(prompt: string): void {
    const stored = this.#state.get(this.#key);
    if (isRecord(stored) && !redactTokens(prompt).includes(String(stored.reason))) this.#reset();
  }

  apply(verdict: Verdict): Verdict {
    const { count, limit } = this;
    if (verdict.outcome === "block" && count < limit) {
      const reason = redactAndTruncate(verdict.reason ?? "", 200);
      this.#state.set(this.#key, { turn: this.#turn, count: count + 1, reason });
      return verdict;
    }
    // The turn ends. Reset the count now, because without a turn id the next turn is indistinguishable from this one.
    if (count > 0 && (!this.#turn || verdict.outcome !== "block")) this.#reset();
    if (verdict.outcome !== "block") return verdict;
    const message = `Stop hooks blocked ${limit} times in this turn, so it ends capped, not complete. To allow more, raise limits.stop_blocks. Their last reason: ${verdict.reason}`;
    return {
      ...verdict,
      outcome: "proceed",
      reason: null,
      context: [],
      capped: true,
      messages: [...verdict.messages, message],
    };
  }

  #reset(): void {
    this.#state.set(this.#key, undefined);
  }
}
