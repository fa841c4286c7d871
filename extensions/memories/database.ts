import { getErrorMessage } from "../../system/errors.ts";
import { type Database, HookcellError, type Storage } from "../api/index.ts";

// A `project` of null means every project. Deleting a thread deletes the rows that have its `thread_id`.
const MIGRATIONS = [
  `create table notes (
     id integer primary key autoincrement, project text, text text not null, digest text not null,
     thread_id text not null, edited integer not null, updated_at real not null) strict;
   create table deleted_notes (digest text not null, project text) strict;
   create table turns (turn_id text primary key, thread_id text not null, lease_id text, lease_expires_at real) strict;
   create table learned_threads (thread_id text primary key, updated_at real not null) strict`,
];

/** Runs `operation` on the extension's database. A failure is a `HookcellError`. */
export function withDatabase<T>(storage: Storage, operation: (database: Database) => T): T {
  try {
    return operation(storage.database({ migrations: MIGRATIONS }));
  } catch (cause) {
    if (cause instanceof HookcellError) throw cause;
    throw new HookcellError("memories-store", `The memories' database failed: ${getErrorMessage(cause)}.`, "", {
      cause,
    });
  }
}

/** Like `withDatabase`, in a transaction that holds the write lock, which excludes other processes. */
export function withTransaction<T>(storage: Storage, operation: (database: Database) => T): T {
  return withDatabase(storage, (database) => database.transaction(operation).immediate(database));
}
