import { formatHookSelector } from "../../hooks/discovery/declaration.ts";
import { formatUnitLabel } from "../../hooks/discovery/review-unit.ts";
import type { AnyResolved } from "../../hooks/session/resolve-hook.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { escapeLine } from "../../system/escape.ts";
import { formatDecisionOutcome } from "../runners.ts";
import { formatCount } from "./layout.ts";
import type { Review } from "./prepare-review.ts";
import type { Answer } from "./question.ts";

const MAX_SEPARATE_LINES = 2;

/** Formats what accepting `review` changed. */
export function formatOutcome({ session, hooks, needs }: Review, answer: Answer): string[] {
  const approved = hooks.filter(({ removed, trust }) => !removed && trust !== "disabled");
  const lacksGrants = answer === "without-needs" && [...needs.values()].flat().length > 0;
  return [
    ...formatDecisions(session, "Approved", approved),
    ...(lacksGrants ? ['  The grants under "needs" were not given.'] : []),
    ...hooks.flatMap(({ declaration, removed, trust }) => {
      const { id } = declaration;
      if (removed) return `Accepted the removal of ${id}.`;
      const selector = escapeLine(formatHookSelector(declaration));
      return trust === "disabled" ? `Approved ${id}. It stays off until: hookcell enable ${selector}` : [];
    }),
  ];
}

/** Formats `verb` for each of `hooks`. The hooks of one plugin or file share a line if their outcome is the same. */
export function formatDecisions(session: HookSession, verb: string, hooks: readonly AnyResolved[]): string[] {
  const formatLine = (hook: AnyResolved): string => formatDecisionOutcome(session, verb, hook);
  const getUnitLine = (hook: AnyResolved): string =>
    formatLine(hook).replace(hook.declaration.id, () => `COUNT in ${formatUnitLabel(hook.declaration)}`);
  return Array.from(Map.groupBy(hooks, getUnitLine)).flatMap(([line, group]) =>
    group.length > MAX_SEPARATE_LINES
      ? line.replace("COUNT", formatCount(group.length, "hook"))
      : group.map(formatLine),
  );
}

/** Formats one line for each plugin or file of `hooks`, on which the policy ignores a user's approval. */
export function formatManagedOnlyNotices(hooks: readonly AnyResolved[]): string[] {
  return Array.from(
    Map.groupBy(hooks, ({ declaration }) => formatUnitLabel(declaration)),
    ([label, group]) => {
      const digests = group.length === 1 ? `= "${group[0]?.digest}"` : "for each hook in: hookcell list --json";
      return `Nothing in ${label} was changed, because the policy runs only managed hooks. An operator can add: [[allow]] digest ${digests}`;
    },
  );
}
