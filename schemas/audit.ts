export const AUDIT_EFFECTS = ["skip", "version", "deny", "drop", "limit", "gate"] as const;

/** One way in which a run of audit mode would have gone differently under `mode = "enforce"`. */
export interface AuditChange {
  /**
   * - `skip`: the hook would not run.
   * - `version`: an earlier, approved version would run in its place.
   * - `deny`: the sandbox would deny an access, or withhold a variable.
   * - `drop`: a part of the output would be dropped.
   * - `limit`: a limit of the policy would apply.
   * - `gate`: the gate would ask or block, although the hook did not.
   */
  effect: (typeof AUDIT_EFFECTS)[number];
  /** Such as "read ~/.guard/rules.txt". */
  detail: string;
  /** The grant that prevents the change, or `null` if there is none. */
  grant: string | null;
}

/** What audit mode records about one run. */
export interface RunAudit {
  /** The digest of the version that ran, or `null` if its code cannot be read. */
  digest: string | null;
  /** `NAME@MARKET` for a plugin from a marketplace. */
  plugin: string | null;
  /** The grants beyond its source's defaults that the hook already has. An `[[allow]]` entry must repeat them. */
  grants: string[];
  changes: AuditChange[];
}
