import { toCodeFragments } from "../../hooks/analysis/reachable-code.ts";
import type { SourceFile } from "../../hooks/analysis/sources.ts";
import { findHookPackageRequests } from "../../hooks/analysis/suggest-grants.ts";
import { formatCommandLine, formatGrantFlags } from "../../hooks/discovery/declaration.ts";
import { getReferencedVariables } from "../../hooks/planning/environment.ts";
import { isUnsandboxed } from "../../hooks/planning/hook-settings.ts";
import type { AnyResolved } from "../../hooks/session/resolve-hook.ts";
import type { TrialResult } from "../../hooks/tools/test/trial.ts";
import { listScripts } from "../../hooks/trust/code.ts";
import { GRANTS, resolveGrants } from "../../policies/grants.ts";
import { escapeLine } from "../../system/escape.ts";
import { formatCount, formatField, limitLines, shortenText } from "./layout.ts";
import {
  describeDenial,
  describeTrial,
  listExecutedFiles,
  listUnofferedDenials,
  listWithheldVariables,
} from "./needs.ts";
import { findParentPidWarnings } from "./parent-pid.ts";
import { getEffectiveGrants, type Review } from "./prepare-review.ts";

/** Without `--full`, the limit on the values of each field that does not list grants. */
const MAX_VALUES = 3;

/** Formats what the hooks of `review` could reach once approved, and what their trial showed. */
export function formatAccessFields(review: Review, isFull: boolean): string[] {
  const { session, code, trials, needs } = review;
  const hooks = review.hooks.filter(({ removed }) => !removed);
  const removalField = formatField("removed", [
    hooks.length < review.hooks.length ? "Accepting a guard's removal ends that guard." : "",
  ]);
  if (hooks.length === 0) return removalField;

  /** Returns the distinct values of `listValues`, each followed by the hooks that it applies to, unless that is all. */
  function collectValues(listValues: (hook: AnyResolved) => readonly string[]): string[] {
    const entries = hooks.flatMap((hook) =>
      [...new Set(code.tryStep("The analysis", () => listValues(hook)))].map((value) => ({ value, hook })),
    );
    return Array.from(
      Map.groupBy(entries, ({ value }) => value),
      ([value, group]) => {
        const ids = group.map(({ hook }) => hook.declaration.id.slice(0, 6));
        const scope = ids.length > 2 ? formatCount(ids.length, "hook") : ids.join(", ");
        return ids.length === hooks.length ? value : `${value} [${scope}]`;
      },
    );
  }
  const formatLimited = (label: string, values: readonly string[]): string[] =>
    formatField(label, isFull ? values : limitLines(values, MAX_VALUES).map((value) => escapeLine(value, 300)));
  const runsUnsandboxed = (hook: AnyResolved): boolean =>
    isUnsandboxed(session.getConfig(), { ...hook, grants: getEffectiveGrants(review, hook) });
  const defaultGrants = resolveGrants(review.declaration.source, [], hooks[0]?.policy.forbidGrants ?? []);
  const variables = new Set(
    hooks.flatMap(({ current }) => Object.keys(getReferencedVariables(session.env, current.code.names))),
  );
  const hookWarnings = collectValues((hook) => listWarnings(review, hook, runsUnsandboxed(hook)));

  return [
    ...removalField,
    ...formatLimited(
      "not pinned",
      collectValues((hook) => [
        ...code.getOrder(hook).unpinnedScripts.map((path) => `${path} (its code names it)`),
        ...hook.current.code.unpinned,
      ]),
    ),
    ...formatLimited(
      "missing",
      collectValues((hook) =>
        listScripts(hook.current.code).flatMap(({ path, missing }) => (missing ? code.resolvePath(hook, path) : [])),
      ),
    ),
    ...formatLimited("warning", [...code.warnings, ...hookWarnings]),
    ...formatLimited("trial", summarizeTrials(review, isFull)),
    ...formatLimited(
      "denied",
      collectValues((hook) => {
        const result = trials.get(hook);
        return (result ? listUnofferedDenials(hook, result) : []).map(
          (denial) => `${describeDenial(denial)} (no grant is offered)`,
        );
      }),
    ),
    ...formatLimited(
      "withheld",
      collectValues((hook) =>
        listWithheldVariables(session, hook, listCodeFiles(review, hook), getEffectiveGrants(review, hook)).map(
          (name) => `$${name}, which its code reads. To pass it: --grant env:${name}`,
        ),
      ),
    ),
    ...formatField("variables", [[...variables].join(", ")]),
    ...formatField(
      "reach",
      collectValues((hook) => [
        runsUnsandboxed(hook)
          ? "NO SANDBOX: all that you can reach"
          : "reads the system and the project; private HOME and /tmp",
      ]),
    ),
    ...formatField("defaults", [defaultGrants.join(", ")]),
    ...formatField(
      "grants",
      collectValues((hook) =>
        (review.grants.get(hook) ?? []).map((grant) => {
          const isNew = hook.trust === "modified" && !hook.grants.includes(grant);
          return `${escapeLine(grant)}: ${describeGrant(grant)}${isNew ? " (NEW)" : ""}`;
        }),
      ),
    ),
    ...formatField(
      "needs",
      collectValues((hook) =>
        (needs.get(hook) ?? []).map(({ grant }) => {
          const { evidence = "" } = [...needs.values()].flat().find((need) => need.grant === grant) ?? {};
          return `${escapeLine(formatGrantFlags([grant]))} (seen: ${escapeLine(evidence, 80)})`;
        }),
      ),
    ),
  ];
}

function listCodeFiles({ session, code, trials }: Review, hook: AnyResolved): SourceFile[] {
  return listExecutedFiles(session, hook, code.readSources(hook.current.code), trials.get(hook));
}

function listWarnings(review: Review, hook: AnyResolved, runsUnsandboxed: boolean): string[] {
  const { definition, code: manifest } = hook.current;
  if (runsUnsandboxed) return manifest.misSaved ?? [];
  const files = listCodeFiles(review, hook);
  return [
    ...(manifest.misSaved ?? []),
    ...findParentPidWarnings(formatCommandLine(definition), files),
    ...(findHookPackageRequests(review.session, hook, toCodeFragments(definition, files)).length > 0
      ? ["Its code fetches packages. To fetch them without a network grant, approve it and run: hookcell prepare"]
      : []),
  ];
}

function summarizeTrials({ trials }: Review, isFull: boolean): string[] {
  const isClean = ({ status, untestedGrants, denials, openedPaths }: TrialResult): boolean =>
    status === "passed" && openedPaths !== undefined && untestedGrants.length + denials.length === 0;
  const cleanCount = [...trials.values()].filter(isClean).length;
  const others = Map.groupBy(
    [...trials].filter(([, result]) => !isClean(result)),
    ([, result]) => describeTrial(result),
  );
  return [
    ...(cleanCount > 0 ? [`${cleanCount} of ${trials.size} passed sample events with no denial`] : []),
    ...Array.from(others, ([description, group]) => {
      const subject = group.length > 1 ? formatCount(group.length, "hook") : group[0]?.[0].declaration.id.slice(0, 6);
      return isFull ? `${subject} ${description}` : shortenText(`${subject} ${description}`);
    }),
  ];
}

function describeGrant(grant: string): string {
  const kind = grant.replace(/:.*/s, ":");
  return Object.entries(GRANTS).find(([name]) => name.replace(/:.*/, ":") === kind)?.[1] ?? "";
}
