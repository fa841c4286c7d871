/** The part of an approval that decides whether its snapshots are retained. */
export interface ApprovedPins {
  id: string;
  digest: string;
  /** Equal for the approvals of one definition by one approver. */
  lineage: string;
  pins: readonly { path: string; hash: string }[];
}

/** The version that runs after an edit, and the one before it, which `revoke --digest` falls back to. */
const RETAINED_VERSION_COUNT = 2;

/**
 * Returns the hashes of the snapshots that only superseded approvals pin. Such an approval stays valid: it applies only
 * if the files equal it again, and its snapshot is then copied from them.
 *
 * `approvals` is sorted newest first. `declaredIds` are the session's hooks, including its removed guards.
 */
export function findSupersededHashes(
  approvals: readonly ApprovedPins[],
  declaredIds: ReadonlySet<string>,
  allowedDigests: Pick<ReadonlySet<string>, "has">,
): Set<string> {
  const superseded = new Set(
    Map.groupBy(approvals, ({ lineage }) => lineage)
      .values()
      .flatMap((versions) => versions.slice(RETAINED_VERSION_COUNT)),
  );
  // A hook that a plugin's update dropped has no newer approval of its own, so the plugin's other hooks date it.
  const oldPluginHashes = new Set(
    superseded
      .values()
      .filter(({ id }) => declaredIds.has(id))
      .flatMap(({ pins }) => pins.filter(({ path }) => path === "{plugin}").map(({ hash }) => hash)),
  );
  const isRetained = (approval: ApprovedPins): boolean =>
    allowedDigests.has(approval.digest) ||
    (!superseded.has(approval) &&
      (declaredIds.has(approval.id) || !approval.pins.some(({ hash }) => oldPluginHashes.has(hash))));
  return collectHashes(approvals).difference(collectHashes(approvals.filter(isRetained)));
}

export function collectHashes(approvals: readonly ApprovedPins[]): Set<string> {
  return new Set(approvals.flatMap(({ pins }) => pins.map(({ hash }) => hash)));
}
