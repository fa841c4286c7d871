import type { RunEntry } from "../../hooks/log/entries.ts";
import type { AnyResolved } from "../../hooks/session/resolve-hook.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { toDenial } from "../../policies/denials.ts";
import { isCovered } from "../../policies/grant-coverage.ts";
import type { Denial } from "../../schemas/verdict.ts";

export interface ReportedDenial extends Denial {
  /** The hook's id. */
  id: string;
  /** The user's decision since the denial. */
  state: "undecided" | "granted" | "declined";
}

/**
 * Lists the distinct denials of `hooks`. The trust store has those of every project, but only one target for each
 * grant and none that was declined beforehand, so the denials of the logged `runs` are added.
 */
export function listDenials(
  { store }: HookSession,
  hooks: readonly AnyResolved[],
  runs: readonly RunEntry[],
): ReportedDenial[] {
  const runsById = Map.groupBy(runs, ({ id }) => id);
  const hooksById = new Map(hooks.map((hook) => [hook.declaration.id, hook]));
  return [...hooksById].flatMap(([id, hook]) => {
    // In audit mode a hook has no sandbox, although nothing was granted.
    const { grants } = hook.audit?.enforced ?? hook;
    const declinedGrants = store.denials.listGrants(id, "declined");
    const createEntry = (denial: Denial, grant: string): [string, ReportedDenial] => {
      const isGranted = isCovered(grant, grants);
      const state = isGranted ? "granted" : isCovered(grant, declinedGrants) ? "declined" : "undecided";
      return [`${denial.operation} ${denial.target}`, { id, ...denial, state }];
    };
    const loggedDenials = runsById.get(id)?.flatMap(({ denials = [] }) => denials) ?? [];
    return [
      ...new Map([
        ...loggedDenials.map((denial) => createEntry(denial, denial.grant ?? `${denial.operation}:${denial.target}`)),
        ...store.denials.list(id).map((attempt) => createEntry(toDenial(attempt), attempt.grant)),
      ]).values(),
    ];
  });
}
