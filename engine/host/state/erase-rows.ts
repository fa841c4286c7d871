import type { Database } from "../../../system/database.ts";

/**
 * Deletes, in one transaction, the rows of each of `targets` whose `column` is in `ids`. Their bytes are overwritten in
 * the database file, and the write-ahead log is truncated unless another connection is reading it.
 */
export function eraseRows(
  database: Database,
  targets: readonly { table: string; column: string }[],
  ids: readonly string[],
): void {
  const deleteRows = (): void => {
    // The order of `targets` need not follow their foreign keys.
    database.pragma("defer_foreign_keys = on");
    for (const { table, column } of targets) {
      database
        .prepare(`delete from "${table.replaceAll('"', '""')}" where ${column} in (select value from json_each(?))`)
        .run(JSON.stringify(ids));
    }
  };
  enableSecureDelete(database);
  database.transaction(deleteRows).immediate();
  database.pragma("wal_checkpoint(truncate)");
}

/** Makes `database` zero the space that it frees. Updates and page splits would otherwise leave copies of a row. */
export function enableSecureDelete(database: Database): void {
  database.pragma("secure_delete = on");
}
