import { resolveAllHooks } from "../../hooks/session/listing.ts";
import type { AnyResolved } from "../../hooks/session/resolve-hook.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { Trial } from "../../hooks/tools/test/trial.ts";
import type { DeniedAttempt } from "../../policies/denials.ts";
import { isCovered } from "../../policies/grant-coverage.ts";
import { REVIEW_TRIAL_LIMITS } from "./needs.ts";

export interface PendingDenials {
  hook: AnyResolved;
  attempts: readonly DeniedAttempt[];
}

/**
 * Runs the hooks `ids` in a trial with their current grants, and returns the denials that a further grant would allow.
 * A trial runs a hook's current code, so a hook that was edited after its approval is omitted.
 */
export async function findFurtherDenials(session: HookSession, ids: ReadonlySet<string>): Promise<PendingDenials[]> {
  const hooks = resolveAllHooks(session).filter(
    ({ declaration, trust, skip }) => ids.has(declaration.id) && (trust === "trusted" || trust === "managed") && !skip,
  );
  await using trial = new Trial(session, REVIEW_TRIAL_LIMITS);
  const runHooks = () => Promise.all(hooks.map((hook) => trial.runHook(hook, hook.grants, { isOwnCode: true })));
  // The second pass sees the state that the hooks of other events wrote in the first.
  const passes = [await runHooks(), await runHooks()];
  return hooks.flatMap((hook, index) => {
    // A trial has no network and no background job, so a refused connection may be to the hook's own server.
    const denials = passes
      .flatMap((results) => results[index]?.denials ?? [])
      .filter(({ operation }) => operation !== "connect");
    const attempts = denials.flatMap(({ grant, ...denial }) =>
      grant === null || isCovered(grant, hook.grants) ? [] : { ...denial, grant, isOffered: true },
    );
    const distinct = new Map(attempts.map((attempt) => [`${attempt.operation} ${attempt.target}`, attempt]));
    return distinct.size > 0 ? { hook, attempts: [...distinct.values()] } : [];
  });
}
