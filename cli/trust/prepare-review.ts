import type { AnyResolved } from "../../hooks/session/resolve-hook.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import type { Trial, TrialResult } from "../../hooks/tools/test/trial.ts";
import { storeSnapshots } from "../../hooks/trust/snapshots.ts";
import { isCovered } from "../../policies/grant-coverage.ts";
import { resolveGrants } from "../../policies/grants.ts";
import { getErrorMessage } from "../../system/errors.ts";
import { isHook, listNeeds, type Need, removeImpliedNeeds } from "./needs.ts";
import type { ReviewUnit } from "./unit.ts";
import { type CodeSection, UnitCode } from "./unit-code.ts";

/** Everything that the screen of one unit shows. */
export interface Review extends ReviewUnit {
  session: HookSession;
  code: UnitCode;
  sections: CodeSection[];
  trials: Map<AnyResolved, TrialResult>;
  /** The observed grants that the question offers. */
  needs: Map<AnyResolved, Need[]>;
}

/** A question offers only what its screen shows. Further needs are reported when the hook runs. */
const MAX_OFFERED_GRANTS = 10;

/** Reads the code of `unit`. The result has no trials yet. */
export async function prepareReview(session: HookSession, unit: ReviewUnit): Promise<Review> {
  for (const hook of unit.hooks) storeSnapshots(session.places, hook.current.trees);
  const code = new UnitCode(session, unit.hooks);
  return { ...unit, session, code, sections: await code.listSections(), trials: new Map(), needs: new Map() };
}

/** Runs the hooks of `review` that have new code, and adds their results and needs. */
export async function addTrials(review: Review, trial: Trial): Promise<Review> {
  const { hooks, code, isApprovedElsewhere } = review;
  const runs = hooks.filter(isHook).map(async (hook) => {
    if (isApprovedElsewhere || hook.removed || hook.trust === "trusted") return [];
    try {
      return [[hook, await trial.runHook(hook, getEffectiveGrants(review, hook))] as const];
    } catch (error) {
      code.warnings.add(`The trial is unavailable: ${getErrorMessage(error)}`);
      return [];
    }
  });
  const trials = new Map<AnyResolved, TrialResult>((await Promise.all(runs)).flat());
  const allNeeds = shareFileNeeds(review, trials);
  const allGrants = new Set(allNeeds.flatMap(([, needs]) => needs.map(({ grant }) => grant)));
  const offeredGrants = [...allGrants].slice(0, MAX_OFFERED_GRANTS);
  if (allGrants.size > offeredGrants.length)
    code.warnings.add(`${allGrants.size - offeredGrants.length} further observed grants are not offered here.`);
  const needs = new Map(
    allNeeds.map(([hook, needs]) => [hook, needs.filter(({ grant }) => offeredGrants.includes(grant))]),
  );
  return { ...review, trials, needs };
}

/**
 * Returns the needs of each hook. A plugin's hooks also get each other's file grants: they share state, and a trial
 * cannot see one hook read a file that another has yet to write.
 */
function shareFileNeeds(review: Review, trials: Review["trials"]): [AnyResolved, Need[]][] {
  return Array.from(trials.keys(), (hook) => {
    const root = hook.declaration.plugin?.root;
    const needs = [...trials].flatMap(([other, result]) => {
      if (other === hook) return listNeeds(hook, result);
      if (root === undefined || other.declaration.plugin?.root !== root) return [];
      return listNeeds(hook, result).filter(
        ({ grant }) => /^(read|write):/.test(grant) && !isCovered(grant, getEffectiveGrants(review, hook)),
      );
    });
    return [hook, removeImpliedNeeds(needs)];
  });
}

/** Returns the grants that `hook` has once approved, including the defaults of its source. */
export function getEffectiveGrants({ grants }: ReviewUnit, hook: AnyResolved): string[] {
  return resolveGrants(hook.declaration.source, grants.get(hook) ?? [], hook.policy.forbidGrants);
}
