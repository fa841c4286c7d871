import { isCovered } from "../../policies/grant-coverage.ts";
import type { Baseline } from "../../schemas/generated/report.js";

export interface Comparison {
  /** ISO 8601 creation time of the baseline report. */
  since: string;
  gained: Difference[];
  /** Differences that do not increase access. */
  other: Difference[];
}

export interface Difference {
  /** The hook's id, or `null` if `subject` is not a single hook. */
  id: string | null;
  subject: string;
  change: string;
}

type Hook = Baseline["hooks"][number];

/** Compares `currentReport` with `baseline`. Differences that increase access are returned in `gained`. */
export function compareReports(baseline: Baseline, currentReport: Baseline): Comparison {
  const [gained, other]: [Difference[], Difference[]] = [[], []];
  const [findBaselineVersions, findCurrentVersions] = [
    createHookLookup(baseline.hooks),
    createHookLookup(currentReport.hooks),
  ];
  const createDifference = ({ id, source, event, command }: Hook, change: string): Difference => ({
    id,
    subject: `${source} ${event}: ${command}`,
    change,
  });

  for (const hook of currentReport.hooks) {
    const versions = findBaselineVersions(hook);
    gained.push(...describeAccessGains(hook, versions).map((change) => createDifference(hook, change)));
    other.push(...describeOtherChanges(hook, versions).map((change) => createDifference(hook, change)));
  }
  for (const hook of baseline.hooks)
    if (findCurrentVersions(hook).length === 0) other.push(createDifference(hook, "was removed"));

  for (const { name, kinds } of currentReport.extensions) {
    const previous = baseline.extensions.find((extension) => extension.name === name);
    const added = kinds.filter((kind) => !previous?.kinds.includes(kind));
    const change = previous ? `gained ${added.join(", ")}` : "is new, and runs unsandboxed";
    if (!previous || added.length > 0) gained.push({ id: null, subject: `extension ${name}`, change });
  }
  for (const { value } of baseline.policy.lists.mask) {
    if (!currentReport.policy.lists.mask.some((mask) => mask.value === value))
      gained.push({ id: null, subject: "every hook", change: `is no longer denied access to ${value}` });
  }
  for (const { key, value } of currentReport.policy.settings ?? []) {
    const previous = baseline.policy.settings?.find((setting) => setting.key === key)?.value;
    if (!key.startsWith("limits.") || typeof previous !== "number" || value === previous) continue;
    const isRaised = Number(value) > previous;
    const change = `was ${isRaised ? "raised" : "lowered"} from ${previous} to ${value}`;
    (isRaised ? gained : other).push({ id: null, subject: key, change });
  }
  if (currentReport.sandbox?.backend && baseline.sandbox?.state === "works" && !baseline.sandbox.backend)
    gained.push({ id: null, subject: "the sandbox", change: "is now Landlock, which isolates less than bubblewrap" });
  for (const { id, holds } of currentReport.boundaries ?? []) {
    if (!holds && baseline.boundaries?.some((result) => result.id === id && result.holds))
      gained.push({ id: null, subject: `boundary ${id}`, change: "no longer holds" });
  }
  return { since: baseline.at, gained, other };
}

/** `versions` holds the hook's baseline entries: none for a new hook, several for a duplicate declaration. */
function describeAccessGains({ reach, runBareBy }: Hook, versions: readonly Hook[]): string[] {
  const previousGrants = versions.flatMap((version) => version.reach);
  const added = formatUncoveredGrants(reach, previousGrants);
  return [
    added && `${previousGrants.length > 0 ? "gained" : "now runs, with"} ${added}`,
    runBareBy &&
      !versions.some((version) => version.runBareBy) &&
      `${runBareBy} would now run it directly, unsandboxed`,
  ].flatMap((change) => change || []);
}

function describeOtherChanges(
  { reach, pendingReach, digest, runningDigest }: Hook,
  versions: readonly Hook[],
): string[] {
  const previousGrants = versions.flatMap((version) => version.reach);
  const isNew = (field: "digest" | "runningDigest", value: string): boolean =>
    versions.every((version) => version[field] !== value);
  const dropped = formatUncoveredGrants(previousGrants, reach);
  const requested = formatUncoveredGrants(
    pendingReach,
    versions.flatMap((version) => version.pendingReach),
  );
  return [
    dropped && (runningDigest ? `lost ${dropped}` : "no longer runs"),
    previousGrants.length > 0 && runningDigest && isNew("runningDigest", runningDigest) && "runs a different version",
    digest !== runningDigest &&
      isNew("digest", digest) &&
      `${versions.length > 0 ? "was edited" : "is new"}, and is not approved`,
    requested && `would gain ${requested} on approval`,
  ].flatMap((change) => change || []);
}

/** Joins the `grants` that `previousGrants` does not cover with commas. Returns `""` if all are covered. */
function formatUncoveredGrants(grants: readonly string[], previousGrants: readonly string[]): string {
  return grants.filter((grant) => !isCovered(grant, previousGrants)).join(", ");
}

/**
 * Indexes `hooks` by id and by declaration. A project hook's id depends on the project path, so a hook from another
 * checkout matches only by declaration.
 */
function createHookLookup(hooks: readonly Hook[]): (target: Hook) => Hook[] {
  const getDeclarationKey = ({ source, plugin, event, matcher, command }: Hook): string =>
    JSON.stringify([source, plugin, event, matcher, command]);
  const index = new Map<string, Hook[]>();
  for (const hook of hooks) for (const key of [hook.id, getDeclarationKey(hook)]) index.getOrInsert(key, []).push(hook);
  return (target) => index.get(target.id) ?? index.get(getDeclarationKey(target)) ?? [];
}
