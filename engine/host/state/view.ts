import type { Item, TurnInfo, Usage } from "../../../extensions/api/index.ts";
import type { EventBody, ToolCall, TurnEnd } from "./events.ts";
import { addUsage, NO_USAGE } from "./usage.ts";

export interface TurnView {
  turn: TurnInfo;
  items: Item[];
  /** Calls that have started and not ended. */
  running: ToolCall[];
  usage: Usage;
  /** Messages for the user from hooks, extensions and the host. */
  messages: string[];
  /** `null` while the turn is running. */
  end: TurnEnd | null;
}

/** Folds one thread's events into its turns. The live stream and the stored log give the same result. */
export function viewOf(events: Iterable<EventBody>): TurnView[] {
  const turns: TurnView[] = [];
  for (const event of events) {
    if (event.type === "turn.started") {
      turns.push({ turn: event.turn, items: [], running: [], usage: NO_USAGE, messages: [], end: null });
    }
    const view = turns.at(-1);
    if (view) applyEvent(view, event);
  }
  return turns;
}

function applyEvent(view: TurnView, event: EventBody): void {
  switch (event.type) {
    case "tool.started":
      view.running.push(event.call);
      return;
    case "item.completed":
      view.items.push(event.item);
      view.running = view.running.filter(({ id }) => id !== event.item.id);
      return;
    case "usage":
      view.usage = addUsage(view.usage, event.usage);
      return;
    case "hook.verdict":
      view.messages.push(...event.messages);
      return;
    case "warning":
    case "notice":
      view.messages.push(event.message);
      return;
    case "turn.ended": {
      const { turnId, messageId, status, reason, error, reply } = event;
      view.end = { turnId, messageId, status, reason, error, reply };
    }
  }
}
