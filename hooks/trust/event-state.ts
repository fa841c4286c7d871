import type { ResilientConnection } from "./connection.ts";

const RETENTION_MS = 24 * 3600 * 1000;

/** Small values that later events need, such as the count of Stop blocks. Each event may reach a different process. */
export class EventState {
  readonly #connection: ResilientConnection;
  /** Writes that the database refused, for example because the disk is full. `undefined` is a deletion. */
  readonly #unsaved = new Map<string, unknown>();

  constructor(connection: ResilientConnection) {
    this.#connection = connection;
  }

  get(key: string): unknown {
    if (this.#unsaved.has(key)) return this.#unsaved.get(key);
    const query = "SELECT value FROM event_state WHERE key = ? AND at >= ? AND json_valid(value)";
    const [row] = this.#connection.queryRows<{ value: string }>(query, key, Date.now() - RETENTION_MS);
    return row && JSON.parse(row.value);
  }

  /** Stores `value`, or deletes `key` if `value` is `undefined`. Does not throw if the database is unavailable. */
  set(key: string, value: unknown, retentionMs = RETENTION_MS): void {
    const connection = this.#connection;
    const retentionStart = Date.now() + retentionMs - RETENTION_MS;
    const isSaved = connection.tryTransaction(() => {
      connection.run("DELETE FROM event_state WHERE key = ? OR at < ?", key, Date.now() - RETENTION_MS);
      if (value !== undefined)
        connection.run("INSERT INTO event_state VALUES (?, ?, ?)", key, JSON.stringify(value), retentionStart);
    });
    if (isSaved) this.#unsaved.delete(key);
    else this.#unsaved.set(key, value);
  }
}
