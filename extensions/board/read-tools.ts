import { defineTool, type Storage, type Tool } from "../api/index.ts";
import { formatHeading, formatPreviews, PAGE_SIZE } from "./format.ts";
import { type Post, withBoard } from "./store.ts";

export const CHANNEL_SCHEMA = { type: "string", pattern: "^[A-Za-z0-9_-]{1,64}$" } as const;
export const POST_ID_SCHEMA = { type: "integer", minimum: 1 } as const;

const MAX_LISTED_CHANNELS = 100;

export function createReadTools(storage: Storage): Tool[] {
  return [
    defineTool({
      name: "board_channels",
      description: `Lists the board's ${MAX_LISTED_CHANNELS} most recently active channels.`,
      inputSchema: { type: "object", additionalProperties: false, properties: {} },
      readOnly: true,
      run({ thread }) {
        const posts = withBoard(storage, thread, (board) => board.listPosts()).reverse();
        const channels = [...Map.groupBy(posts, ({ channel }) => channel)].slice(0, MAX_LISTED_CHANNELS);
        const lines = channels.map(([channel, { length, 0: latest }]) =>
          JSON.stringify({ channel, post_count: length, latest_id: latest?.id }),
        );
        return lines.join("\n") || "The board is empty.";
      },
    }),
    defineTool({
      name: "board_search",
      description: `Lists the board's posts that match every given filter, oldest first, ${PAGE_SIZE} at a time.`,
      inputSchema: {
        type: "object",
        additionalProperties: false,
        properties: {
          query: { type: "string", maxLength: 1000, description: "A substring, in any case." },
          channel: CHANNEL_SCHEMA,
          topic: { ...POST_ID_SCHEMA, description: "A topic's first post, to list it and its replies." },
          author: { type: "string" },
          after_id: { type: "integer", minimum: 0 },
        },
      },
      readOnly: true,
      run({ thread, input: { query = "", after_id, ...fields } }) {
        const isMatch = (post: Post): boolean =>
          (["channel", "topic", "author"] as const).every((name) => (fields[name] ?? post[name]) === post[name]) &&
          post.text.toLowerCase().includes(query.toLowerCase());
        const posts = withBoard(storage, thread, (board) => board.listPosts(after_id));
        return formatPreviews(posts.filter(isMatch)) || "No post matches.";
      },
    }),
    defineTool({
      name: "board_read",
      description: "Reads one post in full.",
      inputSchema: {
        type: "object",
        additionalProperties: false,
        required: ["id"],
        properties: { id: POST_ID_SCHEMA },
      },
      readOnly: true,
      run({ thread, input }) {
        const post = withBoard(storage, thread, (board) => board.getPost(input.id));
        return `${formatHeading(post)}:\n${post.text}`;
      },
    }),
  ];
}
