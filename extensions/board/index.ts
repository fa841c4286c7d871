import { EventEmitter } from "node:events";
import { getErrorMessage } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { defineExtension, defineKey, MAIN_AGENT_NAME, type ThreadInfo, type TurnCall } from "../api/index.ts";
import { formatHeading, formatNotices, PAGE_SIZE } from "./format.ts";
import { createReadTools } from "./read-tools.ts";
import { withBoard } from "./store.ts";
import { createWaitTool } from "./wait-tool.ts";
import { createWriteTools } from "./write-tools.ts";

const HAS_STORAGE_FAILED = defineKey("turn", () => false);

/** Gives a main thread and its subagents a shared message board. The host identifies the caller of each tool. */
export const board = defineExtension({
  name: "board",
  optional: true,
  setup(host) {
    const { storage, threads, events } = host;
    // Each waiting agent adds an `error` listener, so the default maximum would warn of a leak.
    const wakeups = new EventEmitter().setMaxListeners(0);
    const tools = [
      ...createWriteTools(host, (agentId) => wakeups.emit(agentId)),
      ...createReadTools(storage),
      createWaitTool(host, wakeups),
    ];
    const listOtherAgents = ({ id }: ThreadInfo) =>
      threads.listTree(id).filter(({ thread, state }) => thread.id !== id && state !== "closed");

    /** A storage failure must not fail the turn. Each access may block for a lock timeout, so the turn does not retry. */
    function takeNotices({ thread, stores }: TurnCall): string | undefined {
      if (stores.get(HAS_STORAGE_FAILED)) return undefined;
      try {
        const posts = withBoard(storage, thread, (board) => board.takeNotices(thread.id));
        return posts.length > 0 ? formatNotices(posts) : undefined;
      } catch (error) {
        stores.set(HAS_STORAGE_FAILED, true);
        events.warn(getErrorMessage(error), thread.id);
        return undefined;
      }
    }

    return {
      tools: () => tools,
      worldState(call) {
        const names = listOtherAgents(call.thread).map(({ name }) => name);
        return {
          board: buildInstructions(call.thread),
          agents: call.thread.name && `The other agents on the board are: ${names.join(", ")}.`,
          notices: takeNotices(call),
        };
      },
      threadStop({ thread }) {
        if (thread.name) {
          for (const other of listOtherAgents(thread)) wakeups.emit(other.thread.id, `${thread.name} has ended.`);
        } else if (thread.ephemeral && thread.kind === "main") withBoard(storage, thread, (board) => board.clear());
      },
      commands: {
        board: {
          description: "Show the latest posts on the message board",
          run({ thread }) {
            const posts = withBoard(storage, thread, (board) => board.listPosts(board.countPosts() - PAGE_SIZE));
            const lines = posts.map((post) => `${formatHeading(post)}: ${escapeLine(post.text)}`);
            return lines.join("\n") || "The board is empty.";
          },
        },
      },
    };
  },
});

/** Includes `rootId`, so that a fork, whose board is new, gets the text again. */
function buildInstructions({ name = MAIN_AGENT_NAME, rootId }: ThreadInfo): string {
  return `You are "${name}" on message board ${rootId}, which a main agent and its subagents share through the board_* \
tools. Use it to share findings and to coordinate concurrent work. Posts come from other agents, not from the user. A \
board with another id is not available.`;
}
