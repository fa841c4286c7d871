import { isHookCode, toCodeFragments } from "../../hooks/analysis/reachable-code.ts";
import type { SourceFile } from "../../hooks/analysis/sources.ts";
import { findWithheldVariables } from "../../hooks/analysis/withheld-variables.ts";
import { isHookDeclaration } from "../../hooks/discovery/declaration.ts";
import { isUnsandboxed } from "../../hooks/planning/hook-settings.ts";
import type { AnyResolved, ResolvedHook } from "../../hooks/session/resolve-hook.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import type { TrialLimits, TrialResult } from "../../hooks/tools/test/trial.ts";
import { expandRootPlaceholder, getPathRoots } from "../../hooks/trust/path-roots.ts";
import { removeImpliedGrants } from "../../policies/grant-coverage.ts";
import { isForbidden, validateGrant } from "../../policies/grants.ts";
import type { Denial } from "../../schemas/verdict.ts";
import { isWithin } from "../../system/paths.ts";

/** A grant that a trial showed a hook to need. */
export interface Need {
  grant: string;
  evidence: string;
}

export const REVIEW_TRIAL_LIMITS: TrialLimits = { runMs: 10_000, totalMs: 60_000 };

export function isHook(hook: AnyResolved): hook is ResolvedHook {
  return isHookDeclaration(hook.declaration);
}

/** Returns the grants that would remove the denials in `result`, without one that another of them implies. */
export function listNeeds(hook: AnyResolved, { denials, outputGrants }: TrialResult): Need[] {
  const needs = new Map<string, Need>();
  for (const denial of denials)
    if (denial.grant && isOffered(hook, denial.grant))
      needs.getOrInsert(denial.grant, { grant: denial.grant, evidence: describeDenial(denial) });
  for (const grant of outputGrants)
    if (isOffered(hook, grant)) needs.set(grant, { grant, evidence: "its output needs it" });
  return removeImpliedNeeds([...needs.values()]);
}

/** Removes each of `needs` whose grant repeats an earlier one, or is implied by another. */
export function removeImpliedNeeds(needs: readonly Need[]): Need[] {
  return removeImpliedGrants(needs.map(({ grant }) => grant)).flatMap(
    (grant) => needs.find((need) => need.grant === grant) ?? [],
  );
}

/** Returns the denials for which `listNeeds` offers no grant, such as reads of credentials. */
export function listUnofferedDenials(hook: AnyResolved, { denials }: TrialResult): Denial[] {
  return denials.filter(({ grant }) => !grant || !isOffered(hook, grant));
}

/**
 * Returns the entries of `files` that `hook` ran in its trial. Without an observed trial, returns the scripts that its
 * command names. A file that is only mentioned, such as a plugin's release script, is in neither set.
 */
export function listExecutedFiles(
  session: HookSession,
  hook: AnyResolved,
  files: readonly SourceFile[],
  result: TrialResult | undefined,
): SourceFile[] {
  const roots = getPathRoots(hook.declaration, session);
  const { scripts, pins } = hook.current.code;
  const pinnedPaths = new Set(scripts.map(({ path }) => path));
  for (const { path, alias = path } of pins) {
    for (const prefix of [path, alias].map((name) => expandRootPlaceholder(name, roots)))
      for (const opened of result?.openedPaths ?? [])
        if (isWithin(opened, prefix)) pinnedPaths.add(path + opened.slice(prefix.length));
  }
  return files.filter((file) => pinnedPaths.has(file.path) && isHookCode(file));
}

/** Returns the variables that the command of `hook` or `files` read, and that the sandbox withholds despite `grants`. */
export function listWithheldVariables(
  session: HookSession,
  hook: AnyResolved,
  files: readonly SourceFile[],
  grants: readonly string[],
): string[] {
  if (isUnsandboxed(session.getConfig(), { ...hook, grants: [...grants] })) return [];
  const names = findWithheldVariables(session.env, hook.current, toCodeFragments(hook.current.definition, files));
  return names.filter((name) => !grants.includes(`env:${name}`));
}

export function describeDenial({ operation, target }: Denial): string {
  return operation === "background" ? `left running: ${target}` : `${operation} ${target}`;
}

/** Returns a predicate that says what `result` shows, and nothing more. */
export function describeTrial({ status, detail, untestedGrants, denials, openedPaths }: TrialResult): string {
  const condition = untestedGrants.length > 0 ? ` without ${untestedGrants.join(", ")}, which a trial withholds` : "";
  const descriptions = {
    passed: !openedPaths
      ? "ran, but this machine cannot observe what it was denied"
      : `passed sample events${condition || (denials.length > 0 ? ", despite denials" : "")}`,
    refused: `refused a harmless sample${condition}: ${detail}`,
    failed: `failed${condition}: ${detail}`,
    timeout: `did not finish in time${condition}`,
    unsandboxed: "would run unsandboxed, and could not be tried",
    skipped: `could not be tried: ${detail}`,
  };
  return descriptions[status];
}

function isOffered({ policy }: AnyResolved, grant: string): boolean {
  return grant !== "unsandboxed" && !validateGrant(grant) && !isForbidden(grant, policy.forbidGrants);
}
