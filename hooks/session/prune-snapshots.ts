import { deleteOrphanedCaches } from "../trust/compile-caches.ts";
import { collectHashes, findSupersededHashes } from "../trust/snapshot-retention.ts";
import { deleteSnapshots, listSnapshots } from "../trust/snapshots.ts";
import type { HookSession } from "./session.ts";

/** A snapshot with no approval is retained this long, since another process may be about to store its approval. */
const UNAPPROVED_RETENTION_MS = 24 * 3600 * 1000;

/** Deletes the code snapshots that no approval needs, and their compile caches. */
export function pruneSnapshots(session: HookSession): void {
  const { declarations, discovery, managedConfig } = session.getSnapshot();
  // Without the policy, an approval that it allows would look superseded.
  if (managedConfig.blockingProblems.length > 0) return;
  const approvals = session.store.listApprovedPins();
  const approvedHashes = collectHashes(approvals);
  const declaredIds = new Set([...declarations, ...discovery.servers].map(({ id }) => id));
  const supersededHashes = findSupersededHashes(approvals, declaredIds, managedConfig.policy.allow);
  const obsoleteSnapshots = listSnapshots(session.places).filter(({ name, modifiedAt }) =>
    approvedHashes.has(name) ? supersededHashes.has(name) : Date.now() - modifiedAt > UNAPPROVED_RETENTION_MS,
  );
  deleteSnapshots(
    session.places,
    obsoleteSnapshots.map(({ name }) => name),
  );
  deleteOrphanedCaches(session.places);
}
