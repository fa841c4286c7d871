import { removeImpliedGrants } from "../../policies/grant-coverage.ts";
import { validateGrant } from "../../policies/grants.ts";
import type { AuditChange, RunAudit } from "../../schemas/audit.ts";
import type { Source } from "../../schemas/verdict.ts";
import { buildClauses } from "./clauses.ts";
import type { LogFilter } from "./entries.ts";
import type { LogReader } from "./reader.ts";

/** What enforcing would change for one version of one hook. */
export interface AuditedHook extends Omit<RunAudit, "changes"> {
  id: string;
  source: Source;
  event: string;
  command: string;
  runCount: number;
  changes: (AuditChange & { runCount: number })[];
}

type AuditRow = Pick<AuditedHook, "id" | "source" | "event" | "command" | "runCount"> & { audit: string };

/** Paths that differ in every run would otherwise make a summary as long as the log. */
const MAX_CHANGES_PER_GRANT = 20;

/** Returns each hook version that audit mode ran. Its `grants` include those that prevent its `changes`. */
export function summarizeAudit(log: LogReader, filter: LogFilter = {}): AuditedHook[] {
  const { run, values } = buildClauses(filter);
  const query = `SELECT id, source, event, command, audit, runCount
    FROM (SELECT kind, audit, count(*) AS runCount FROM audits CROSS JOIN runs USING (seq) WHERE ${run} GROUP BY kind, audit)
      CROSS JOIN kinds USING (kind)`;
  const rows = log.withSnapshot(() => log.database.prepare<object, AuditRow>(query).all(values));
  return mergeAuditedHooks(
    rows.map(({ audit, ...row }) => {
      const { changes, ...rest }: RunAudit = JSON.parse(audit);
      return { ...row, ...rest, changes: changes.map((change) => ({ ...change, runCount: row.runCount })) };
    }),
  );
}

/** Combines the `hooks` that have the same digest, which can come from several projects or machines. */
export function mergeAuditedHooks(hooks: readonly AuditedHook[]): AuditedHook[] {
  return [...Map.groupBy(hooks, ({ id, digest }) => digest ?? id).values()]
    .flatMap((group) => {
      const [first] = group;
      if (!first) return [];
      const changes = group.flatMap((hook) => hook.changes);
      const grants = [...group.flatMap((hook) => hook.grants), ...changes.flatMap(({ grant }) => grant ?? [])];
      return {
        ...first,
        plugin: group.find(({ plugin }) => plugin !== null)?.plugin ?? null,
        runCount: sumRunCounts(group),
        // An invalid grant, which a merged report can contain, would make the printed policy block every gate.
        grants: removeImpliedGrants(grants.filter((grant) => validateGrant(grant) === undefined).sort()),
        changes: mergeChanges(changes),
      };
    })
    .sort((a, b) => `${a.plugin} ${a.command} ${a.digest}`.localeCompare(`${b.plugin} ${b.command} ${b.digest}`));
}

function mergeChanges(changes: AuditedHook["changes"]): AuditedHook["changes"] {
  return [...Map.groupBy(changes, ({ effect, grant }) => `${effect} ${grant}`).values()].flatMap((group) =>
    [...Map.groupBy(group, ({ detail }) => detail).values()]
      .flatMap((same) => same.slice(0, 1).map((change) => ({ ...change, runCount: sumRunCounts(same) })))
      .sort((a, b) => b.runCount - a.runCount)
      .slice(0, MAX_CHANGES_PER_GRANT),
  );
}

function sumRunCounts(items: readonly { runCount: number }[]): number {
  return items.reduce((sum, { runCount }) => sum + runCount, 0);
}
