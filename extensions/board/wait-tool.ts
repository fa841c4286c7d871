import { type EventEmitter, once } from "node:events";
import { type Capabilities, defineTool, type Tool } from "../api/index.ts";
import { formatPreviews } from "./format.ts";
import { withBoard } from "./store.ts";

const DEFAULT_TIMEOUT_SECONDS = 60;

/** Returns `board_wait`. An event of `wakeups` is named by the waiting thread's id, and may carry the reason. */
export function createWaitTool({ storage, clock }: Capabilities, wakeups: EventEmitter): Tool {
  return defineTool({
    name: "board_wait",
    description:
      "Waits until you are notified of a post, and returns it. Also returns when another subagent ends, or on a " +
      "timeout. Use it instead of polling.",
    inputSchema: {
      type: "object",
      additionalProperties: false,
      properties: {
        timeout_seconds: {
          type: "integer",
          minimum: 1,
          maximum: 300,
          description: `Default: ${DEFAULT_TIMEOUT_SECONDS}.`,
        },
      },
    },
    readOnly: true,
    async run({ thread, signal, input: { timeout_seconds: seconds = DEFAULT_TIMEOUT_SECONDS } }) {
      const takePreviews = () => formatPreviews(withBoard(storage, thread, (board) => board.takeNotices(thread.id)));
      const previews = takePreviews();
      if (previews) return previews;
      const cancelTimer = clock.after(seconds * 1000, () => wakeups.emit(thread.id, `No post within ${seconds} s.`));
      const [reason] = await once(wakeups, thread.id, { signal }).finally(cancelTimer);
      return takePreviews() || reason;
    },
  });
}
