import type { AuditChange } from "../schemas/audit.ts";

const PREDICATES: Readonly<Record<AuditChange["effect"], string>> = {
  skip: "would not run",
  version: "would run in an earlier version",
  deny: "would be denied",
  drop: "would lose output",
  limit: "would exceed a limit",
  gate: "would interrupt",
};

/** Describes `change` as a predicate of its hook. The result is not escaped. */
export function describeAuditChange({ effect, detail }: AuditChange): string {
  return `${PREDICATES[effect]}: ${detail}`;
}
