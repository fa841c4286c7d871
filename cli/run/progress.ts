import type { HostEvent } from "../../engine/host/index.ts";
import { escapeControlCharacters } from "../../system/escape.ts";
import { colorizeText } from "../terminal.ts";
import type { Screen } from "./screen.ts";
import type { ThreadLabels } from "./thread-labels.ts";

/** Returns an event listener that renders streamed text, completed lines and the status line on `screen`. */
export function createProgressListener(screen: Screen, labels: ThreadLabels): (event: HostEvent) => void {
  let rootId: string | undefined;
  const streamed = new Map<string, string>();
  const statuses = new Map<string, string>();

  return (event) => {
    if (event.type === "thread.opened") rootId ??= event.thread.id;
    const isRootThread = event.threadId === rootId;
    if (isRootThread && event.type === "item.delta" && event.of === "assistant") {
      streamed.set(event.itemId, (streamed.get(event.itemId) ?? "") + event.text);
      screen.streamText(event.text);
    }
    if (isRootThread && event.type === "item.completed" && event.item.type === "assistant") {
      screen.endStream();
      // A contributor changed the reply after it had streamed.
      if (streamed.get(event.item.id) !== event.item.text) screen.printLine(escapeControlCharacters(event.item.text));
    }
    if (isRootThread && event.type === "turn.ended") streamed.clear();
    for (const { style, text } of labels.describeEvent(event)) screen.printLine(colorizeText(style, text));
    updateStatuses(statuses, event, isRootThread);
    screen.setStatus([...statuses.values()].join(" · "));
  };
}

function updateStatuses(statuses: Map<string, string>, event: HostEvent, isRootThread: boolean): void {
  if (event.type === "hook.started") {
    const { id, event: name, statusMessage, command } = event.hook;
    statuses.set(`hook ${event.threadId} ${id}`, `${name}: ${statusMessage ?? command}`);
  }
  if (event.type === "hook.completed") statuses.delete(`hook ${event.threadId} ${event.run.id}`);
  if (!isRootThread) return;
  if (event.type === "status" && event.text) statuses.set(event.source, event.text);
  if (event.type === "status" && !event.text) statuses.delete(event.source);
  if (event.type === "turn.started") statuses.set("the turn", "Working (Ctrl-C interrupts)");
  if (event.type === "turn.ended") {
    for (const key of statuses.keys()) if (key.includes(" ")) statuses.delete(key);
  }
}
