import type { HookEvent } from "../../../agents/event.ts";
import { translatePayload } from "../../../agents/translate.ts";
import { DIALECTS, getDialectEventName } from "../../../schemas/dialects.ts";
import type { Run } from "../../../schemas/verdict.ts";
import { matchesCondition } from "../../discovery/condition.ts";
import { type Declaration, formatEventLabel } from "../../discovery/declaration.ts";
import { parsePlainNames } from "../../discovery/matcher.ts";
import { matchesSubject } from "../../dispatch/select.ts";
import type { HookSession } from "../../session/session.ts";

export interface MatchExplanation {
  matched: boolean;
  /** The reason for `matched`. The key is part of the output of `fire --explain --json`. */
  why: string;
}

/**
 * Explains whether `event` matches `declaration`. Evaluates the same conditions as `dispatch/select.ts`, in the same
 * order.
 */
export function explainMatch(
  session: HookSession,
  declaration: Declaration,
  event: HookEvent,
  runs: readonly Run[],
): MatchExplanation {
  const { definition, hosts, id } = declaration;
  const { matcher, dialect, if: rule } = definition;
  const { host } = session.options;
  const createMismatch = (reason: string): MatchExplanation => ({ matched: false, why: reason });
  if (definition.event !== event.name && definition.event !== event.eventDefinition.alsoRuns)
    return createMismatch(
      `The hook is declared for ${formatEventLabel(definition)}, not ${getDialectEventName(dialect, event.name)}.`,
    );
  if (host && hosts && !hosts.includes(host)) return createMismatch(`The hook runs only for ${hosts.join(", ")}.`);

  const views = translatePayload(event, definition.event, dialect);
  const matchingViews = views.filter(({ subject }) => matchesSubject(declaration, subject));
  const names = [
    ...new Set((matchingViews.length > 0 ? matchingViews : views).flatMap(({ subject }) => subject.names)),
  ].join(" or ");
  const isExact = parsePlainNames(matcher ?? "") && !DIALECTS[dialect].namesAreRegex;
  if (matchingViews.length === 0)
    return createMismatch(
      `Matcher "${matcher}" does not match "${names}". The matcher is ${isExact ? "an exact name" : "a regex"}, and is case-sensitive.`,
    );

  const matcherSummary = matcher === null ? "The hook has no matcher" : `Matcher "${matcher}" matches "${names}"`;
  if (rule && !matchingViews.some((view) => matchesCondition(rule, view, session.project.root, session.places.home)))
    return createMismatch(`${matcherSummary}, but the "if" condition ${rule} is false.`);
  const reason = `${matcherSummary}${rule ? `, and the "if" condition is true` : ""}.`;
  const run = runs.find((candidate) => candidate.id === id);
  if (run)
    return { matched: true, why: run.status === "skipped" ? `${reason} The hook was skipped: ${run.cause}.` : reason };
  const notRunReason =
    runs.length > 0 ? "An identical hook ran instead." : "The outcome was decided before any hook ran.";
  return { matched: true, why: `${reason} ${notRunReason}` };
}
