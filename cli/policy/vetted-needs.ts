import { readCurrentFiles } from "../../hooks/analysis/sources.ts";
import { suggestGrants } from "../../hooks/analysis/suggest-grants.ts";
import type { AuditedHook } from "../../hooks/log/audit-summary.ts";
import type { ResolvedHook } from "../../hooks/session/resolve-hook.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import type { TrialResult } from "../../hooks/tools/test/trial.ts";
import { isForbidden } from "../../policies/grants.ts";
import { listNeeds, type Need, removeImpliedNeeds } from "../trust/needs.ts";

export interface HookTrial {
  hook: ResolvedHook;
  result: TrialResult;
}

/**
 * Returns the grants that `hook` needs, with the strongest evidence first. A trial has only sample events, so the real
 * runs in `auditedHooks`, the declaration and the code count too. `trials` has every hook of the plugin.
 */
export function listVettedNeeds(
  session: HookSession,
  hook: ResolvedHook,
  trials: readonly HookTrial[],
  auditedHooks: readonly AuditedHook[],
): (Need & { isObserved: boolean })[] {
  const observed = [
    // A plugin's hooks share state, and a trial cannot see one read a file that another has yet to write.
    ...trials.flatMap((trial) =>
      listNeeds(hook, trial.result).filter(({ grant }) => trial.hook === hook || /^(read|write):/.test(grant)),
    ),
    ...auditedHooks
      .filter(({ digest }) => digest === hook.digest)
      .flatMap(({ changes }) => changes.flatMap(({ grant, detail }) => (grant ? { grant, evidence: detail } : []))),
  ].map(({ grant, evidence }) => ({ grant, evidence: `seen: ${evidence}` }));
  const requested = hook.declaration.definition.grants.map((grant) => ({ grant, evidence: "requested" }));
  // A later entry for a digest replaces an earlier one.
  const allowed = (hook.policy.allow.get(hook.digest) ?? []).map((grant) => ({
    grant,
    evidence: "in the current policy",
  }));
  const known = [...[...observed, ...requested].filter(({ grant }) => grant !== "unsandboxed"), ...allowed];
  const knownGrants = known.map(({ grant }) => grant);
  const suggested = suggestGrants(session, hook, readCurrentFiles(hook), knownGrants).flatMap(
    ({ grant, evidence, forPackages }) =>
      forPackages ? [] : { grant, evidence: `not seen, but in its code: ${evidence}` },
  );
  const permitted = [...known, ...suggested].filter(({ grant }) => !isForbidden(grant, hook.policy.forbidGrants));
  return removeImpliedNeeds(permitted).map((need) => ({ ...need, isObserved: observed.includes(need) }));
}
