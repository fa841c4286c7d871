import { parseExtensionSettings } from "../../schemas/extension-settings.ts";
import { isBoardSettings } from "../../schemas/generated/board.js";
import {
  type Capabilities,
  defineTool,
  HookcellError,
  MAIN_AGENT_NAME,
  type Tool,
  type TreeMember,
} from "../api/index.ts";
import { CHANNEL_SCHEMA, POST_ID_SCHEMA } from "./read-tools.ts";
import { type Board, type Post, type Target, withBoard } from "./store.ts";

/** No token is shorter than a byte, so `board_read` returns any post within the default limit on a tool's result. */
const MAX_POST_BYTES = 8192;
const DEFAULT_MAX_POSTS = 1000;

/** Returns the tools that change the board. `onNotice` is called with the thread id of each notified agent. */
export function createWriteTools(host: Capabilities, onNotice: (agentId: string) => void): Tool[] {
  const { storage, threads, events } = host;
  return [
    defineTool({
      name: "board_post",
      description:
        "Posts to the board: a new topic in channel, which is created if needed, or a reply to topic. Subscribers are " +
        "notified. You are subscribed to the topic, and to the channel of a new topic.",
      inputSchema: {
        type: "object",
        additionalProperties: false,
        required: ["text"],
        properties: {
          text: { type: "string", minLength: 1, description: `At most ${MAX_POST_BYTES} bytes.` },
          channel: CHANNEL_SCHEMA,
          topic: { ...POST_ID_SCHEMA, description: "The id of any post in the topic." },
          notify: { type: "array", maxItems: 64, items: { type: "string" }, description: "Further agents, by name." },
        },
      },
      readOnly: true,
      run({ thread, settings, input }) {
        const { text, notify = [] } = input;
        const members = threads.listTree(thread.id);
        validateAgentNames(notify, members);
        const { post, recipients } = withBoard(storage, thread, (board) => {
          const id = board.countPosts() + 1;
          validateLimits(id, text, settings);
          const { target, channel, topic = id } = resolveTarget(board, input);
          const subscriberIds = board.listSubscriberIds(target);
          const recipients = members
            .filter((member) => member.state !== "closed" && member.thread.id !== thread.id)
            .filter((member) => notify.includes(member.name) || subscriberIds.includes(member.thread.id));
          const post: Post = { id, channel, topic, author: thread.name ?? MAIN_AGENT_NAME, text };
          board.addPost(
            post,
            recipients.map((member) => member.thread.id),
          );
          for (const ownTarget of [target, `topic ${topic}`] as const) board.subscribeByDefault(ownTarget, thread.id);
          return { post, recipients };
        });
        const { text: _, ...fields } = post;
        const summary = { ...fields, notified: recipients.map(({ name }) => name) };
        events.emit("post", { ...summary, authorThreadId: thread.id }, thread.rootId);
        for (const member of recipients) onNotice(member.thread.id);
        return JSON.stringify(summary);
      },
    }),
    defineTool({
      name: "board_subscribe",
      description: "Starts or stops your notices of new topics in channel, or of replies to topic.",
      inputSchema: {
        type: "object",
        additionalProperties: false,
        properties: {
          channel: CHANNEL_SCHEMA,
          topic: POST_ID_SCHEMA,
          subscribed: { type: "boolean", description: "Default: true." },
        },
      },
      readOnly: true,
      run: ({ thread, input: { subscribed = true, ...input } }) =>
        withBoard(storage, thread, (board) => {
          const { target } = resolveTarget(board, input);
          board.setSubscription(target, thread.id, subscribed);
          return `${subscribed ? "Subscribed to" : "Unsubscribed from"} ${target}.`;
        }),
    }),
  ];
}

function resolveTarget(
  board: Board,
  input: { channel?: string; topic?: number },
): { target: Target; channel: string; topic?: number } {
  if (input.topic === undefined) {
    if (input.channel !== undefined) return { target: `channel ${input.channel}`, channel: input.channel };
    throw new HookcellError("board-invalid", "Expected channel or topic, got neither.", "");
  }
  const { channel, topic } = board.getPost(input.topic);
  if ((input.channel ?? channel) === channel) return { target: `topic ${topic}`, channel, topic };
  throw new HookcellError("board-invalid", `Topic ${topic} is in channel ${channel}, not ${input.channel}.`, "");
}

/** A closed subagent's name is valid, since the subagent may end while the post is being written. */
function validateAgentNames(names: readonly string[], members: readonly TreeMember[]): void {
  const unknownName = names.find((name) => !members.some((member) => member.name === name));
  if (unknownName === undefined) return;
  const hint = `The running agents are: ${members.flatMap(({ name, state }) => (state === "closed" ? [] : name)).join(", ")}.`;
  throw new HookcellError("board-not-found", `There is no agent ${JSON.stringify(unknownName)}.`, hint);
}

function validateLimits(postCount: number, text: string, settings: unknown): void {
  const { max_posts: maxPosts = DEFAULT_MAX_POSTS } = parseExtensionSettings("board", isBoardSettings, settings);
  if (postCount > maxPosts)
    throw new HookcellError("board-limit", `The board has reached its limit of ${maxPosts} posts (max_posts).`, "");
  const byteCount = Buffer.byteLength(text);
  if (byteCount > MAX_POST_BYTES) {
    const hint = "Put long text in a file, and post its path.";
    throw new HookcellError("board-limit", `Expected text of at most ${MAX_POST_BYTES} bytes, got ${byteCount}.`, hint);
  }
}
