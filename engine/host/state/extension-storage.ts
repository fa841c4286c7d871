import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { type Database, translateDatabaseErrors } from "../../../system/database.ts";
import { eraseRows } from "./erase-rows.ts";

/** Returns the paths at which `extension` stores data under `stateDirectory`. */
export function getStoragePaths(
  stateDirectory: string,
  extension: string,
): { directory: string; database: string; threads: string } {
  const directory = join(stateDirectory, "extensions", extension);
  return { directory, database: join(directory, `${extension}.sqlite`), threads: join(directory, "threads") };
}

/**
 * Deletes the rows and directories of `threadIds` from the storage of every extension that has ever run, without
 * loading any extension.
 */
export function deleteExtensionData(stateDirectory: string, threadIds: readonly string[]): void {
  const root = join(stateDirectory, "extensions");
  for (const extension of existsSync(root) ? readdirSync(root) : []) {
    const paths = getStoragePaths(stateDirectory, extension);
    if (existsSync(paths.database))
      translateDatabaseErrors(paths.database, () => deleteRows(paths.database, threadIds));
    if (existsSync(paths.threads)) deleteDirectories(threadIds.map((id) => join(paths.threads, id)));
  }
}

export function deleteDirectories(paths: readonly string[]): void {
  for (const path of paths) translateDatabaseErrors(path, () => rmSync(path, { recursive: true, force: true }));
}

const TABLES_WITH_THREAD_ID = `select tables.name from sqlite_schema as tables, pragma_table_info(tables.name) as columns
  where tables.type = 'table' and columns.name = 'thread_id'`;

/** Opens `file` without `openDatabase`, which needs the extension's migrations. */
function deleteRows(file: string, threadIds: readonly string[]): void {
  const database: Database = new Sqlite(file, { fileMustExist: true });
  try {
    const tables = database.prepare<[], string>(TABLES_WITH_THREAD_ID).pluck().all();
    eraseRows(
      database,
      tables.map((table) => ({ table, column: "thread_id" })),
      threadIds,
    );
  } finally {
    database.close();
  }
}
