import type { FireOptions } from "../../hooks/runtime/index.ts";
import { EVENTS, type EventName } from "../../schemas/events.ts";
import type { Payload } from "../../schemas/generated/payload.js";
import type { Verdict } from "../../schemas/verdict.ts";
import { HookcellError } from "../../system/errors.ts";
import { Conversation } from "../guard/conversation.ts";
import type { GuardOptions } from "./api.ts";

/** The error of a turn whose prompt a hook blocked, or that a hook ended with `continue: false`. */
export class TurnRefusal extends HookcellError {
  override name = "TurnRefusal";
  readonly outcome: "block" | "stop";

  constructor(event: EventName, { outcome, reason }: Verdict) {
    super("turn-refused", `A ${event} hook ended the turn: ${reason}`, "");
    this.outcome = outcome === "stop" ? "stop" : "block";
  }
}

/** Adds the state of the current turn, which the SDK does not pass to guardrails. */
export class AgentConversation extends Conversation {
  readonly options: GuardOptions;
  signal: AbortSignal | undefined;
  hasStarted = false;
  #stop: TurnRefusal | undefined;

  constructor(options: GuardOptions) {
    super(options);
    this.options = options;
  }

  override async fire(event: EventName, fields?: Partial<Payload>, options?: FireOptions): Promise<Verdict> {
    if (EVENTS[event].startsTurn) this.#stop = undefined;
    const verdict = await super.fire(event, fields, { signal: this.signal, ...options });
    if (verdict.outcome === "stop") this.#stop ??= new TurnRefusal(event, verdict);
    return verdict;
  }

  /** The SDK turns a subagent's error into a tool result, so each later step of the turn must check for a stop. */
  throwIfStopped(): void {
    if (this.#stop) throw this.#stop;
  }
}
