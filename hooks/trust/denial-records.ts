import type { DeniedAttempt } from "../../policies/denials.ts";
import type { ResilientConnection } from "./connection.ts";

const MAX_DENIALS_PER_HOOK = 200;

/** `granted` applies to hooks that an operator approved. The grants of other hooks are part of their approvals. */
export type GrantDecision = "granted" | "declined";

/** The latest distinct denials of each hook, and the user's decisions about them. Both outlive the log's retention. */
export class DenialRecords {
  readonly #connection: ResilientConnection;

  constructor(connection: ResilientConnection) {
    this.#connection = connection;
  }

  /** Returns the recorded denials of the hook `id`, oldest first. */
  list(id: string): DeniedAttempt[] {
    const query = "SELECT operation, target, grant, offered FROM denials WHERE id = ? ORDER BY rowid";
    return this.#connection
      .queryRows<Omit<DeniedAttempt, "isOffered"> & { offered: number }>(query, id)
      .map(({ offered, ...row }) => ({ ...row, isOffered: offered === 1 }));
  }

  /** Writes only if an attempt has a new operation or grant. Does not throw if the database is unavailable. */
  record(id: string, attempts: readonly DeniedAttempt[]): void {
    const connection = this.#connection;
    const query = "SELECT 1 FROM denials WHERE id = ? AND operation = ? AND grant = ? AND offered = ?";
    const newAttempts = attempts.filter(
      ({ operation, grant, isOffered }) => connection.queryRows(query, id, operation, grant, +isOffered).length === 0,
    );
    if (newAttempts.length === 0) return;
    connection.tryTransaction(() => {
      for (const { operation, target, grant, isOffered } of newAttempts)
        connection.run(
          "INSERT OR REPLACE INTO denials VALUES (?, ?, ?, ?, ?)",
          id,
          operation,
          target,
          grant,
          +isOffered,
        );
      const excess = "SELECT rowid FROM denials WHERE id = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?";
      connection.run(`DELETE FROM denials WHERE rowid IN (${excess})`, id, MAX_DENIALS_PER_HOOK);
    });
  }

  listGrants(id: string, decision: GrantDecision): string[] {
    const query = "SELECT grant FROM grant_decisions WHERE id = ? AND decision = ? ORDER BY rowid";
    return this.#connection.queryRows<{ grant: string }>(query, id, decision).map(({ grant }) => grant);
  }

  /** Replaces any earlier decision about `grant`. Must be called inside a transaction. */
  decide(id: string, grant: string, decision: GrantDecision): void {
    this.#connection.run("INSERT OR REPLACE INTO grant_decisions VALUES (?, ?, ?)", id, grant, decision);
  }

  /** Deletes the denials and decisions of the hook `id`. Must be called inside a transaction. */
  clear(id: string): void {
    for (const table of ["denials", "grant_decisions"]) this.#connection.run(`DELETE FROM ${table} WHERE id = ?`, id);
  }
}
