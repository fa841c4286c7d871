import type {
  ApprovalRequest,
  Item,
  Mode,
  SkillUse,
  ThreadInfo,
  ToolItem,
  TurnError,
  TurnInfo,
  TurnStatus,
  Usage,
} from "../../../extensions/api/index.ts";
import type { EventName } from "../../../schemas/events.ts";
import type { Outcome, Run, Source } from "../../../schemas/verdict.ts";

/** An event for front ends. `threadId` is `null` only for extension events that concern no thread. */
export type HostEvent = EventBody & { threadId: string | null; at: number };

export type EventBody = LoggedEvent | TransientEvent;

/** Events that are written to the thread's log before listeners receive them. */
export type LoggedEvent =
  | { type: "turn.started"; turn: TurnInfo }
  | ({ type: "turn.ended" } & TurnEnd)
  | { type: "tool.started"; call: ToolCall }
  /** The result of a concurrent call, whose `item.completed` waits for the earlier calls of its step. */
  | { type: "tool.finished"; item: ToolItem }
  | { type: "item.completed"; item: Item }
  /** Logged in the main thread. `itemId` identifies the `Agent` call, and is `null` for an extension's subagent. */
  | { type: "subagent.started"; thread: ThreadInfo; itemId: string | null }
  | { type: "subagent.ended"; thread: ThreadInfo; status: TurnStatus }
  /** `itemId` is set if a tool call used the tokens, which are then not part of the prompt. */
  | { type: "usage"; turnId: string; usage: Usage; itemId?: string }
  | {
      type: "hook.verdict";
      turnId: string | null;
      event: EventName;
      outcome: Outcome;
      reason: string | null;
      messages: string[];
      runs: Run[];
    }
  | { type: "approval.resolved"; request: ApprovalRequest; approved: boolean; by: string }
  | { type: "skill.invoked"; turnId: string; skill: SkillUse }
  | { type: "warning" | "notice"; source: string; message: string }
  | { type: "extension"; extension: string; name: string; data: unknown };

/** Progress events, which are not logged. A later `LoggedEvent` supersedes them. */
export type TransientEvent =
  | { type: "thread.opened"; thread: ThreadInfo; mode: Mode; how: "start" | "resume" | "fork" }
  | { type: "thread.closed" }
  | { type: "thread.deleted" }
  /**
   * Streamed text. The `item.completed` event for `itemId` has the final text; none follows if the request is retried.
   */
  | { type: "item.delta"; turnId: string; itemId: string; of: "assistant" | "reasoning"; text: string }
  | { type: "model.retry"; turnId: string; attempt: number; waitMs: number; message: string }
  | {
      type: "hook.started";
      turnId: string | null;
      hook: { id: string; event: EventName; source: Source; file: string; command: string; statusMessage?: string };
    }
  | { type: "hook.completed"; turnId: string | null; event: EventName; run: Run }
  | { type: "approval.requested"; request: ApprovalRequest }
  | { type: "status"; source: string; text: string | null };

/** A call that has no result yet. The `ToolItem` that completes the call has the same `id`. */
export type ToolCall = Omit<ToolItem, "outcome" | "output" | "images" | "errorCode" | "updatedInput">;

export interface TurnEnd {
  turnId: string;
  messageId: string | null;
  status: TurnStatus;
  /** `null` if the turn completed. After an interruption: `interrupt`, `shutdown` or `crash`. */
  reason: string | null;
  error: TurnError | null;
  /** The last assistant message of this turn. */
  reply: string;
}

/** Delivers each event to every listener before the next, even when a listener causes events itself. */
export class EventStream {
  readonly #listeners = new Set<(event: HostEvent) => void>();
  readonly #pendingEvents: HostEvent[] = [];

  subscribe(listener: (event: HostEvent) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  publish(event: HostEvent): void {
    if (this.#pendingEvents.push(event) > 1) return;
    for (const next of this.#pendingEvents) {
      for (const listener of this.#listeners) {
        try {
          listener(next);
        } catch (error) {
          // As with `EventTarget`, a listener's error becomes an uncaught exception instead of aborting the running
          // turn.
          process.nextTick(() => {
            throw error;
          });
        }
      }
    }
    this.#pendingEvents.length = 0;
  }
}
