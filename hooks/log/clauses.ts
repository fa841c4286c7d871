import type { LogFilter } from "./entries.ts";
import { computeIndexKey } from "./tables.ts";

/** A `LogFilter` as SQL conditions, each on one table, and their bind parameters. */
export interface FilterClauses {
  kind: string;
  /** The conditions on `runs` that `kind` does not cover. */
  timeAndSession: string;
  /** `kind` and `timeAndSession` combined, as a condition on `runs`. */
  run: string;
  decision: string;
  values: object;
}

const RUN_FIELDS = ["event", "subject", "source", "status", "outcome"] as const;

export function buildClauses(filter: LogFilter): FilterClauses {
  const buildCondition = (field: keyof LogFilter, sql = `${field} = @${field}`): string[] =>
    filter[field] === undefined ? [] : [sql];
  const joinConditions = (...conditions: string[][]): string => conditions.flat().join(" AND ") || "true";

  const hook = [...buildCondition("id", "substr(id, 1, length(@id)) = @id"), ...buildCondition("project")];
  const time = [...buildCondition("since", "at >= @since"), ...buildCondition("until", "at < @until")];
  const session = buildCondition("session", "session_key = @sessionKey");
  const runConditions = RUN_FIELDS.flatMap((field) => buildCondition(field));
  const kind = joinConditions(hook, runConditions);
  return {
    kind,
    timeAndSession: joinConditions(time, session),
    run: joinConditions(session, time, kind === "true" ? [] : [`kind IN (SELECT kind FROM kinds WHERE ${kind})`]),
    decision: runConditions.length + session.length > 0 ? "false" : joinConditions(hook, time),
    values: { ...filter, sessionKey: filter.session === undefined ? null : computeIndexKey(filter.session) },
  };
}
