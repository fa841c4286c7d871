import { randomUUID } from "node:crypto";
import type { Item } from "../../../extensions/api/index.ts";
import type { HostEvent, LoggedEvent } from "../state/events.ts";
import type { ThreadState } from "../state/thread-state.ts";
import { INTERRUPTION_NOTICE } from "../state/turn.ts";
import { viewOf } from "../state/view.ts";

const CRASHED_CALL_RESULT = {
  outcome: "cancelled",
  errorCode: "crash",
  output: "The host process exited during this call. It may have had all, part or none of its effect.",
} as const;

/** Logs terminal states for the subagents, tool calls and turn that a crashed process left unfinished. */
export function recoverFromCrash(thread: ThreadState, events: readonly HostEvent[]): void {
  const { store, clock } = thread.host;
  for (const { thread: child, state } of thread.tree.list()) {
    if (child.kind === "main" || state === "closed") continue;
    const childEvents = store.readEvents(child.id);
    for (const body of listClosingEvents(childEvents)) store.append({ ...body, threadId: child.id, at: clock.now() });
    const status = childEvents.findLast((event) => event.type === "turn.ended")?.status ?? "interrupted";
    thread.log({ type: "subagent.ended", thread: child, status });
  }
  for (const body of listClosingEvents(events)) thread.log(body);
}

/** Returns the events that would end the last turn in `events`, if that turn is unfinished. */
function listClosingEvents(events: readonly HostEvent[]): LoggedEvent[] {
  const turnEvents = events.slice(events.findLastIndex(({ type }) => type === "turn.started"));
  const last = viewOf(turnEvents).at(-1);
  if (!last || last.end) return [];
  const { id: turnId, messageId } = last.turn;
  const finishedItems = turnEvents.flatMap((event) => (event.type === "tool.finished" ? event.item : []));
  const items: Item[] = last.running.map(
    (call) => finishedItems.find(({ id }) => id === call.id) ?? { ...call, ...CRASHED_CALL_RESULT },
  );
  if (last.items.length > 0 || items.length > 0) {
    items.push({ type: "context", id: randomUUID(), turnId, source: "host", text: INTERRUPTION_NOTICE });
  }
  const reply = last.items.findLast((item) => item.type === "assistant")?.text ?? "";
  return [
    ...items.map((item): LoggedEvent => ({ type: "item.completed", item })),
    { type: "turn.ended", turnId, messageId, status: "interrupted", reason: "crash", error: null, reply },
  ];
}
