import { randomUUID } from "node:crypto";
import type { Database, StoredThread } from "../api/index.ts";

/** How long after a crash or a failure the turns are learned again. */
const LEASE_DURATION_MS = 3_600_000;

/**
 * The exclusive right to learn from `turnIds`. Leases are per turn, since a fork shares its source's turns and a
 * resumed thread gains new ones. A row of `turns` with no lease is a turn that was learned.
 */
export interface Lease {
  readonly id: string;
  readonly source: StoredThread;
  readonly turnIds: ReadonlySet<string>;
}

/** Returns whether `source` has not changed since it was last learned. */
export function isLearned(database: Database, { thread, updatedAt }: StoredThread): boolean {
  const query = "select 1 from learned_threads where thread_id = ? and updated_at = ?";
  return database.prepare(query).get(thread.id, updatedAt) !== undefined;
}

/** Leases those of `turnIds` that are neither learned nor leased. Returns `undefined` if there is none. */
export function acquireLease(
  database: Database,
  source: StoredThread,
  turnIds: readonly string[],
  now: number,
): Lease | undefined {
  const id = randomUUID();
  const values = { id, threadId: source.thread.id, now, expiresAt: now + LEASE_DURATION_MS };
  const leaseTurn = database.prepare(
    `insert into turns values (:turnId, :threadId, :id, :expiresAt) on conflict do update
     set thread_id = :threadId, lease_id = :id, lease_expires_at = :expiresAt where lease_expires_at <= :now`,
  );
  const leasedIds = turnIds.filter((turnId) => leaseTurn.run({ ...values, turnId }).changes > 0);
  return leasedIds.length > 0 ? { id, source, turnIds: new Set(leasedIds) } : undefined;
}

/**
 * Marks the turns of `lease` as learned. Returns `false` if another process took over any of them, or if their thread
 * was deleted.
 */
export function completeLease(database: Database, { id, source, turnIds }: Lease): boolean {
  if (database.prepare("select count(*) from turns where lease_id = ?").pluck().get(id) !== turnIds.size) return false;
  database.prepare("update turns set lease_id = null, lease_expires_at = null where lease_id = ?").run(id);
  // Turns of the same thread that an earlier attempt still holds need another visit.
  if (!database.prepare("select 1 from turns where thread_id = ? and lease_id is not null").get(source.thread.id))
    database.prepare("insert or replace into learned_threads values (?, ?)").run(source.thread.id, source.updatedAt);
  return true;
}

/** Lets any process learn the turns of `lease` at once. */
export function releaseLease(database: Database, { id }: Lease): void {
  database.prepare("delete from turns where lease_id = ?").run(id);
}
