import { join } from "node:path";
import type { UserDirectories } from "../../agents/user-directories.ts";
import type { StoredApproval } from "../../policies/trust.ts";
import { createCorruptionError } from "../../system/database.ts";
import { sha256 } from "../../system/hash.ts";
import type { AnyDefinition } from "../discovery/declaration.ts";
import { flattenDefinition, restoreDefinition, restoreHookDefinition } from "../discovery/flat-definition.ts";
import type { CodeManifest } from "./code.ts";
import { ResilientConnection } from "./connection.ts";
import { DenialRecords } from "./denial-records.ts";
import { serializeDefinition } from "./digest.ts";
import { EventState } from "./event-state.ts";
import { FollowedPlugins } from "./followed-plugins.ts";
import type { GuardRecord } from "./guards.ts";
import type { ApprovedPins } from "./snapshot-retention.ts";
import type { TreeContents } from "./tree.ts";

export interface Version<D extends AnyDefinition = AnyDefinition> {
  definition: D;
  code: CodeManifest;
}

export interface Approval<D extends AnyDefinition = AnyDefinition> extends StoredApproval, Version<D> {
  /** Milliseconds since the epoch. */
  approvedAt: number;
}

// SQLite does not detect corrupt values, so each row that determines which code runs has a checksum in its `seal`
// column.
const MIGRATIONS = [
  `CREATE TABLE approvals (
     id TEXT NOT NULL, digest TEXT NOT NULL, by TEXT NOT NULL, grants TEXT NOT NULL, seal TEXT NOT NULL,
     version TEXT NOT NULL, approved_at INTEGER NOT NULL, UNIQUE (id, digest));
   CREATE TABLE disabled (id TEXT PRIMARY KEY);
   -- Where each approved gate hook was last seen, so that its removal is noticed. A user's has the base ''.
   CREATE TABLE guards (
     id TEXT NOT NULL, base TEXT NOT NULL, seal TEXT NOT NULL, declaration TEXT NOT NULL, PRIMARY KEY (base, id));
   CREATE TABLE measured (key TEXT PRIMARY KEY, stamp TEXT NOT NULL, contents TEXT NOT NULL);
   CREATE TABLE stop_blocks (key TEXT PRIMARY KEY, turn TEXT NOT NULL, count INTEGER NOT NULL, reason TEXT NOT NULL, at INTEGER NOT NULL);`,
  `ALTER TABLE guards RENAME TO guards_v1;
   CREATE TABLE guards (
     id TEXT NOT NULL, base TEXT NOT NULL, seal TEXT NOT NULL, declaration TEXT NOT NULL, directory_id TEXT,
     PRIMARY KEY (base, seal));
   CREATE INDEX guards_by_directory ON guards (directory_id);
   INSERT INTO guards SELECT *, NULL FROM guards_v1 ORDER BY rowid;
   DROP TABLE guards_v1;
   -- Input for guard-migration.ts: plugins' approvals, and other guards with one id that one command approved together.
   CREATE TABLE unmigrated_approvals AS SELECT * FROM (
     SELECT id, approved_at, version -> '$.definition' AS definition,
       (SELECT value ->> 'hash' FROM json_each(version, '$.code.pins') WHERE value ->> 'path' = '{plugin}') AS plugin_hash
     FROM approvals WHERE json_valid(version) ORDER BY rowid
   ) AS approval WHERE plugin_hash IS NOT NULL OR 1 < (
     SELECT count(*) FROM approvals WHERE id = approval.id AND abs(approved_at - approval.approved_at) < 100
   ) AND approved_at + 100 > (SELECT max(approved_at) FROM approvals WHERE id = approval.id);
   CREATE TABLE event_state (key TEXT PRIMARY KEY, value TEXT NOT NULL, at INTEGER NOT NULL);
   INSERT INTO event_state
     SELECT 'stop:' || key, json_object('turn', turn, 'count', count, 'reason', reason), at FROM stop_blocks;
   DROP TABLE stop_blocks;`,
  `CREATE TABLE denials (
     id TEXT NOT NULL, operation TEXT NOT NULL, target TEXT NOT NULL, grant TEXT NOT NULL, offered INTEGER NOT NULL,
     UNIQUE (id, operation, target));
   CREATE TABLE grant_decisions (id TEXT NOT NULL, grant TEXT NOT NULL, decision TEXT NOT NULL, UNIQUE (id, grant));`,
  "CREATE TABLE followed_plugins (key TEXT PRIMARY KEY);",
];

/**
 * Stores approvals, disabled hooks and guard records in `trust.db`. The database opens on first use, and reads see the
 * latest write.
 */
export class TrustStore extends ResilientConnection {
  readonly eventState = new EventState(this);
  readonly denials = new DenialRecords(this);
  readonly followedPlugins = new FollowedPlugins(this);
  /** Parsed approvals by checksum, cached because a large plugin's `version` is slow to parse. */
  readonly #approvals = new Map<string, Approval>();
  #isIndexVerified = false;

  constructor(places: UserDirectories) {
    super(join(places.state, "trust.db"), MIGRATIONS);
  }

  /** Returns the approvals of the hook `id`, newest first. */
  getApprovals(id: string): Approval[] {
    const rows = this.queryRows<{ rowid: number; seal: string; approvedAt: number }>(
      "SELECT rowid, seal, approved_at AS approvedAt FROM approvals WHERE id = ? ORDER BY rowid DESC",
      id,
    );
    const approvals = rows.flatMap(({ rowid, seal, approvedAt }) => {
      const cached = this.#approvals.get(seal);
      return cached?.approvedAt === approvedAt ? cached : this.#readApproval(id, rowid, approvedAt);
    });
    if (rows.length === 0 || approvals.length < rows.length) this.#verifyIndex();
    return approvals;
  }

  /** Returns the user's latest approval of `digest` for any hook that is not disabled, as in another clone. */
  findApprovalByDigest(digest: string): Approval | undefined {
    const query = `SELECT id FROM approvals WHERE digest = ? AND by = 'user' AND id NOT IN (SELECT id FROM disabled)
                   ORDER BY rowid DESC LIMIT 1`;
    const [row] = this.queryRows<{ id: string }>(query, digest);
    return row && this.getApprovals(row.id).find((approval) => approval.digest === digest);
  }

  approve(id: string, { digest, by, grants, definition, code, approvedAt }: Approval): void {
    const [grantsJson, version] = [
      JSON.stringify(grants),
      JSON.stringify({ definition: flattenDefinition(definition), code }),
    ];
    const row = [id, digest, by, grantsJson, computeChecksum(id, digest, by, grantsJson, version), version, approvedAt];
    this.run(`INSERT OR ${by === "user" ? "REPLACE" : "IGNORE"} INTO approvals VALUES (?, ?, ?, ?, ?, ?, ?)`, ...row);
  }

  /**
   * Deletes the approval with `digest`, or every approval of `id` if `digest` is omitted. Returns the number of deleted
   * approvals.
   */
  revoke(id: string, digest?: string): number {
    const count = this.run("DELETE FROM approvals WHERE id = ? AND digest = coalesce(?, digest)", id, digest ?? null);
    this.run("DELETE FROM guards WHERE id = ? AND id NOT IN (SELECT id FROM approvals)", id);
    if (digest === undefined) this.denials.clear(id);
    return count;
  }

  listApprovedIds(): string[] {
    return this.queryRows<{ id: string }>("SELECT id FROM approvals UNION SELECT id FROM disabled").map(({ id }) => id);
  }

  /** Returns the pins of every approval, newest first. */
  listApprovedPins(): ApprovedPins[] {
    const query = `SELECT id, digest, id || by || (version -> '$.definition') AS lineage, version -> '$.code.pins' AS pins
                   FROM approvals ORDER BY rowid DESC`;
    return this.queryRows<Record<keyof ApprovedPins, string>>(query).map((row) => ({
      ...row,
      pins: JSON.parse(row.pins),
    }));
  }

  isDisabled(id: string): boolean {
    return this.queryRows("SELECT 1 FROM disabled WHERE id = ?", id).length > 0;
  }

  setDisabled(id: string, disabled: boolean): void {
    this.run(disabled ? "INSERT OR IGNORE INTO disabled VALUES (?)" : "DELETE FROM disabled WHERE id = ?", id);
  }

  /** Gives the hook `targetId` the approvals and the disabled state of `sourceId`. */
  copyDecisions(sourceId: string, targetId: string): void {
    for (const approval of this.getApprovals(sourceId).reverse()) this.approve(targetId, approval);
    if (this.isDisabled(sourceId)) this.setDisabled(targetId, true);
  }

  /** The guards recorded at `base`, or at an earlier path of the directory with this `directoryId`. */
  findGuards(base: string, directoryId = "unknown"): GuardRecord[] {
    return this.#selectGuards("base = ? OR directory_id = nullif(?, 'unknown')", base, directoryId);
  }

  findPluginGuards(): GuardRecord[] {
    return this.#selectGuards("base GLOB 'plugin:*'");
  }

  hasGuard({ base, checksum }: GuardRecord): boolean {
    return this.queryRows("SELECT 1 FROM guards WHERE base = ? AND seal = ?", base, checksum).length > 0;
  }

  /** Replaces any record of the same definition at `base`. */
  insertGuard({ base, directoryId, declaration }: Omit<GuardRecord, "checksum">): void {
    this.deleteGuard({ base, declaration });
    const json = JSON.stringify({ ...declaration, definition: flattenDefinition(declaration.definition) });
    this.run(
      "INSERT OR REPLACE INTO guards VALUES (?, ?, ?, ?, ?)",
      declaration.id,
      base,
      computeChecksum(json),
      json,
      directoryId,
    );
  }

  deleteGuard({ base, declaration: { id, definition } }: Pick<GuardRecord, "base" | "declaration">): void {
    const condition = "base = ? AND id = ? AND declaration -> '$.definition' = json(?)";
    this.run(`DELETE FROM guards WHERE ${condition}`, base, id, serializeDefinition(definition));
  }

  getCachedContents(key: string, stamp: string): TreeContents | undefined {
    const query = "SELECT contents FROM measured WHERE key = ? AND stamp = ? AND json_valid(contents)";
    const [row] = this.queryRows<{ contents: string }>(query, key, stamp);
    return row && JSON.parse(row.contents);
  }

  cacheContents(key: string, stamp: string, contents: TreeContents): void {
    this.tryTransaction(() =>
      this.run("INSERT OR REPLACE INTO measured VALUES (?, ?, ?)", key, stamp, JSON.stringify(contents)),
    );
  }

  /** Returns SQLite's `data_version`, which changes when another connection commits. */
  getGeneration(): number {
    return this.queryRows<{ data_version: number }>("PRAGMA data_version")[0]?.data_version ?? 0;
  }

  override close(): void {
    super.close();
    this.#isIndexVerified = false;
  }

  #selectGuards(condition: string, ...values: string[]): GuardRecord[] {
    const query = `SELECT base, seal AS checksum, directory_id AS directoryId, declaration AS json FROM guards
                   WHERE ${condition} ORDER BY rowid`;
    return this.queryRows<Omit<GuardRecord, "declaration"> & { json: string }>(query, ...values).map(
      ({ json, ...row }) => {
        this.#verifyChecksum(row.checksum, json);
        const stored = JSON.parse(json);
        return { ...row, declaration: { ...stored, definition: restoreHookDefinition(stored.definition) } };
      },
    );
  }

  #readApproval(id: string, rowid: number, approvedAt: number): Approval[] {
    const query = "SELECT * FROM approvals WHERE id = ? AND rowid = ?";
    const rows = this.queryRows<Record<"digest" | "grants" | "seal" | "version", string> & Pick<Approval, "by">>(
      query,
      id,
      rowid,
    );
    return rows.map(({ digest, by, grants, seal, version }) => {
      this.#verifyChecksum(seal, id, digest, by, grants, version);
      const { definition, code } = JSON.parse(version);
      const approval: Approval = {
        definition: restoreDefinition(definition),
        code,
        digest,
        by,
        approvedAt,
        grants: JSON.parse(grants),
      };
      this.#approvals.set(seal, approval);
      return approval;
    });
  }

  #verifyChecksum(checksum: string, ...values: string[]): void {
    // A single flipped bit turns a TEXT value into a BLOB with the same bytes, so check the types too.
    const isValid = values.every((value) => typeof value === "string") && computeChecksum(...values) === checksum;
    if (!isValid) throw createCorruptionError(this.file, "a stored approval does not match its checksum");
  }

  /**
   * Throws if the `approvals` index is corrupt. Lookups would otherwise return no rows, and approved guards would be
   * skipped.
   */
  #verifyIndex(): void {
    if (this.#isIndexVerified) return;
    const [result] = this.queryRows<{ integrity_check: string }>("PRAGMA integrity_check(approvals)");
    if (result?.integrity_check !== "ok")
      throw createCorruptionError(this.file, "the approvals table failed its integrity check");
    this.#isIndexVerified = true;
  }
}

function computeChecksum(...values: string[]): string {
  return sha256(values.join("\0"));
}
