import type { ModelMessage } from "ai";
import { isStop, STOP_PREFIX, ToolRefusal } from "../guard/refusal.ts";

/** The length of `messages` when a hook stopped the turn. A step's calls share the array, which may grow later. */
const messageCountAtStop = new WeakMap<readonly ModelMessage[], number>();

/** If `error` is a stop, records it so that the step's remaining calls are refused. */
export function recordStop(messages: readonly ModelMessage[], error: unknown): void {
  if (isStop(error)) messageCountAtStop.set(messages, messages.length);
}

/** Throws if a hook stopped the turn after the last user message. A tool cannot end the SDK's loop itself. */
export function refuseIfStopped(messages: readonly ModelMessage[]): void {
  const lastUserIndex = messages.findLastIndex(({ role }) => role === "user");
  const results = messages
    .slice(lastUserIndex + 1)
    .flatMap((message) => (message.role === "tool" ? message.content : []));
  const stopped = results.some(
    (part) =>
      part.type === "tool-result" && part.output.type === "error-text" && part.output.value.startsWith(STOP_PREFIX),
  );
  if (stopped || lastUserIndex < (messageCountAtStop.get(messages) ?? -1))
    throw new ToolRefusal("stop", "no more tools run in it.");
}
