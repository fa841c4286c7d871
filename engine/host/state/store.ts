import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Statement } from "better-sqlite3";
import type { Mode, ThreadFilter, ThreadInfo, ToolDefinition, ToolPolicy } from "../../../extensions/api/index.ts";
import { type Database, openDatabase, translateDatabaseErrors } from "../../../system/database.ts";
import { parseExactJson } from "../../../system/json.ts";
import type { ThreadSummary } from "./api.ts";
import { enableSecureDelete, eraseRows } from "./erase-rows.ts";
import type { HostEvent } from "./events.ts";

/** A thread's metadata, stored as JSON in `threads.record`. */
export interface ThreadRecord {
  info: ThreadInfo;
  mode: Mode;
  toolPolicy: ToolPolicy;
  isolated: boolean;
  dynamicTools: readonly ToolDefinition[];
}

type Times = Pick<ThreadSummary, "createdAt" | "updatedAt">;

const MIGRATIONS = [
  `create table threads (
     id text primary key, kind text not null, project text not null, cwd text not null, record text not null,
     created_at integer not null, updated_at integer not null);
   create table events (position integer primary key, thread_id text not null, event text not null);
   create index events_by_thread on events (thread_id)`,
];

/** Stores a record and an append-only log per thread, one transaction per event. The database opens on first use. */
export class ThreadStore {
  readonly #stateDirectory: string;
  readonly #file: string;
  #connection: { database: Database; insert: Statement<[string | null, string]> } | undefined;

  constructor(state: string) {
    this.#stateDirectory = state;
    this.#file = join(state, "threads.sqlite");
  }

  /** Creates or updates a thread, together with `events`. */
  save(record: ThreadRecord, at: number, events: readonly HostEvent[] = []): void {
    const { id, kind, project, cwd } = record.info;
    const writeThread = (database: Database): void => {
      database
        .prepare(
          `insert into threads values (:id, :kind, :project, :cwd, :record, :at, :at)
           on conflict (id) do update set record = :record, updated_at = :at`,
        )
        .run({ id, kind, project, cwd, record: JSON.stringify(record), at });
      for (const event of events) this.append(event);
    };
    this.#withConnection(({ database }) => database.transaction(writeThread).immediate(database));
  }

  append(event: HostEvent): void {
    this.#withConnection(({ insert }) => insert.run(event.threadId, JSON.stringify(event)));
  }

  readRecord(id: string): ThreadRecord | undefined {
    const [record] = this.#queryColumn("select record from threads where id = ?", id);
    return record === undefined ? undefined : JSON.parse(record);
  }

  readTimes(id: string): Times | undefined {
    const query = "select created_at as createdAt, updated_at as updatedAt from threads where id = ?";
    return this.#withConnection(({ database }) => database.prepare<[string], Times>(query).get(id));
  }

  readEvents(id: string): HostEvent[] {
    const rows = this.#queryColumn("select event from events where thread_id = ? order by position", id);
    return rows.map((event) => parseExactJson(event) as HostEvent);
  }

  /** Returns the text of the first user message of thread `id`, or `""`. Reads no later event. */
  readFirstMessage(id: string): string {
    const query = `select event from events where thread_id = ? and instr(event, '"type":"user"') order by position`;
    return this.#withConnection(({ database }) => {
      for (const row of database.prepare<[string], string>(query).pluck().iterate(id)) {
        const event: HostEvent = JSON.parse(row);
        if (event.type === "item.completed" && event.item.type === "user") return event.item.text;
      }
      return "";
    });
  }

  list(project: string | null): ThreadSummary[] {
    const query = `select id, cwd, project, created_at as createdAt, updated_at as updatedAt from threads
      where kind = 'main' and project = coalesce(?, project) order by updated_at desc, rowid desc`;
    return this.#withConnection(({ database }) => database.prepare<[string | null], ThreadSummary>(query).all(project));
  }

  /** Returns the threads that match `filter`, latest first. */
  listRecords({ kind, project, rootId }: ThreadFilter): ({ record: ThreadRecord } & Times)[] {
    const query = `select record, created_at as createdAt, updated_at as updatedAt from threads
      where kind = coalesce(:kind, kind) and project = coalesce(:project, project)
      and (:rootId is null or record ->> '$.info.rootId' = :rootId) order by updated_at desc, rowid desc`;
    return this.#withConnection(({ database }) =>
      database.prepare<[object], { record: string } & Times>(query).all({ kind, project, rootId }),
    ).map((row) => ({ ...row, record: JSON.parse(row.record) }));
  }

  /** Deletes the records and logs of the threads `ids`, in one transaction. */
  delete(ids: readonly string[]): void {
    const targets = [
      { table: "events", column: "thread_id" },
      { table: "threads", column: "id" },
    ];
    this.#withConnection(({ database }) => eraseRows(database, targets, ids));
  }

  /** Returns the directory for the lock and transcript of thread `id`. */
  getDirectory(id: string): string {
    return join(this.#stateDirectory, "threads", id);
  }

  /** Creates the directory of thread `id`, and returns its path. */
  ensureDirectory(id: string): string {
    const directory = this.getDirectory(id);
    translateDatabaseErrors(directory, () => mkdirSync(directory, { recursive: true, mode: 0o700 }));
    return directory;
  }

  close(): void {
    this.#connection?.database.close();
    this.#connection = undefined;
  }

  #queryColumn(query: string, id: string): string[] {
    return this.#withConnection(({ database }) => database.prepare<[string], string>(query).pluck().all(id));
  }

  #withConnection<T>(callback: (open: { database: Database; insert: Statement<[string | null, string]> }) => T): T {
    return translateDatabaseErrors(this.#file, () => {
      if (!this.#connection) {
        const database = openDatabase(this.#file, { migrations: MIGRATIONS });
        enableSecureDelete(database);
        this.#connection = {
          database,
          insert: database.prepare("insert into events (thread_id, event) values (?, ?)"),
        };
      }
      return callback(this.#connection);
    });
  }
}
