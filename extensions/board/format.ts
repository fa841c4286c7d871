import type { Post } from "./store.ts";

export const PAGE_SIZE = 20;
const PREVIEW_LENGTH = 300;

/** Formats one page of `posts` as JSON lines, so that no post's text can pass for another post or author. */
export function formatPreviews(posts: readonly Post[]): string {
  return formatPage(posts, ({ text, ...fields }) =>
    JSON.stringify(
      text.length > PREVIEW_LENGTH
        ? { ...fields, preview: text.slice(0, PREVIEW_LENGTH).toWellFormed() }
        : { ...fields, text },
    ),
  );
}

/** Omits the posts' text, which reaches a model only through tools, where hooks see it. */
export function formatNotices(posts: readonly Post[]): string {
  return `New on the board. Use board_read or board_search for the text.\n${formatPage(posts, formatHeading)}`;
}

export function formatHeading({ id, channel, topic, author }: Post): string {
  return `Post ${id} by ${author} in ${channel}${topic === id ? "" : `, in reply to topic ${topic}`}`;
}

function formatPage(posts: readonly Post[], formatPost: (post: Post) => string): string {
  const page = posts.slice(0, PAGE_SIZE);
  const lines = page.map(formatPost);
  if (posts.length > PAGE_SIZE)
    lines.push(`[${posts.length - PAGE_SIZE} more follow: use board_search with after_id ${page.at(-1)?.id}.]`);
  return lines.join("\n");
}
