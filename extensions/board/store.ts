import { getErrorMessage } from "../../system/errors.ts";
import { type Database, HookcellError, type Storage, type ThreadInfo } from "../api/index.ts";

/** `thread_id` is the tree's main thread, so deleting that thread deletes its board. `agent_id` is any of its threads. */
const MIGRATIONS = [
  `create table posts (
     thread_id text not null, id integer not null, channel text not null, topic integer not null,
     author text not null, text text not null, primary key (thread_id, id));
   create table subscriptions (
     thread_id text not null, target text not null, agent_id text not null, is_subscribed integer not null,
     primary key (thread_id, target, agent_id));
   create table notices (
     thread_id text not null, agent_id text not null, id integer not null, primary key (thread_id, agent_id, id))`,
];

const POST_COLUMNS = "id, channel, topic, author, text";

export interface Post {
  /** Counts from 1 on each board. */
  id: number;
  channel: string;
  /** The `id` of the post that began the topic. */
  topic: number;
  author: string;
  text: string;
}

/** The first posts of a channel's topics, or the replies in one topic. */
export type Target = `channel ${string}` | `topic ${number}`;

/** Runs `operation` on the board of `thread`'s tree, in one transaction. Throws `board-unavailable` if storage fails. */
export function withBoard<Result>(storage: Storage, thread: ThreadInfo, operation: (board: Board) => Result): Result {
  let database: Database | undefined;
  try {
    database = storage.database({ migrations: MIGRATIONS, inMemory: thread.ephemeral });
    // A deferred transaction would fail without waiting if another process wrote between its read and its write.
    return database.transaction(operation).immediate(new Board(database, thread.rootId));
  } catch (cause) {
    if (database && cause instanceof HookcellError) throw cause;
    throw new HookcellError("board-unavailable", `The board is unavailable: ${getErrorMessage(cause)}`, "", { cause });
  }
}

/** The rows of one tree. Only the session that has the tree open writes them. */
export class Board {
  readonly #database: Database;
  readonly #rootId: string;

  constructor(database: Database, rootId: string) {
    this.#database = database;
    this.#rootId = rootId;
  }

  countPosts(): number {
    return this.#query<{ id: number | null }>("select max(id) as id from posts where thread_id = ?")[0]?.id ?? 0;
  }

  getPost(id: number): Post {
    const [post] = this.#query<Post>(`select ${POST_COLUMNS} from posts where thread_id = ? and id = ?`, id);
    if (post) return post;
    throw new HookcellError("board-not-found", `There is no post ${id} on this board.`, "List them with board_search.");
  }

  /** Returns the posts after `afterId`, oldest first. */
  listPosts(afterId = 0): Post[] {
    return this.#query(`select ${POST_COLUMNS} from posts where thread_id = ? and id > ? order by id`, afterId);
  }

  addPost({ id, channel, topic, author, text }: Post, recipientIds: readonly string[]): void {
    this.#execute("insert into posts values (?, ?, ?, ?, ?, ?)", id, channel, topic, author, text);
    for (const agentId of recipientIds) this.#execute("insert into notices values (?, ?, ?)", agentId, id);
  }

  listSubscriberIds(target: Target): string[] {
    const query = "select agent_id as id from subscriptions where thread_id = ? and target = ? and is_subscribed";
    return this.#query<{ id: string }>(query, target).map(({ id }) => id);
  }

  setSubscription(target: Target, agentId: string, isSubscribed: boolean): void {
    this.#execute("replace into subscriptions values (?, ?, ?, ?)", target, agentId, Number(isSubscribed));
  }

  /** Subscribes `agentId`, unless it has unsubscribed from `target`. */
  subscribeByDefault(target: Target, agentId: string): void {
    this.#execute("insert or ignore into subscriptions values (?, ?, ?, 1)", target, agentId);
  }

  /** Returns the posts that `agentId` has a notice of, oldest first, and deletes those notices. */
  takeNotices(agentId: string): Post[] {
    const query = `select ${POST_COLUMNS} from notices join posts using (thread_id, id)
      where thread_id = ? and agent_id = ? order by id`;
    const posts = this.#query<Post>(query, agentId);
    if (posts.length > 0) this.#execute("delete from notices where thread_id = ? and agent_id = ?", agentId);
    return posts;
  }

  clear(): void {
    for (const table of ["posts", "subscriptions", "notices"])
      this.#execute(`delete from ${table} where thread_id = ?`);
  }

  /** The first parameter of `sql` is bound to the id of the main thread, here and in `#execute`. */
  #query<Row>(sql: string, ...parameters: unknown[]): Row[] {
    return this.#database.prepare<unknown[], Row>(sql).all(this.#rootId, ...parameters);
  }

  #execute(sql: string, ...parameters: unknown[]): void {
    this.#database.prepare(sql).run(this.#rootId, ...parameters);
  }
}
