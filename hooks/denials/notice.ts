import type { DenialNotice, DeniedAttempt } from "../../policies/denials.ts";
import { isCovered } from "../../policies/grant-coverage.ts";
import { escapeLine } from "../../system/escape.ts";
import { quoteShellWord } from "../../system/quote.ts";
import { formatHookSelector } from "../discovery/declaration.ts";
import { type AnyResolved, isManagedOnly } from "../session/resolve-hook.ts";
import type { HookSession } from "../session/session.ts";

/** Records the `attempts` of one run of `hook`, and returns the notice for those that the user has not declined. */
export function recordDenials(
  session: HookSession,
  hook: AnyResolved,
  attempts: readonly DeniedAttempt[],
): DenialNotice | undefined {
  if (attempts.length === 0) return undefined;
  const { id } = hook.declaration;
  const pending = omitDeclined(session, id, attempts);
  if (pending.length === 0) return undefined;
  if (session.options.trial) return { attempts: pending, remedy: formatNeeds(pending) };
  session.store.denials.record(id, pending);
  return {
    attempts: pending,
    remedy: formatRemedy(session, hook, pending),
  };
}

/** Returns the `attempts` that no declined grant of the hook `id` covers. */
export function omitDeclined({ store }: HookSession, id: string, attempts: readonly DeniedAttempt[]): DeniedAttempt[] {
  const declined = store.denials.listGrants(id, "declined");
  return attempts.filter(({ grant }) => !isCovered(grant, declined));
}

/** Under `managed_only`, the grants that a user gives have no effect. */
export function canUserGrant(session: HookSession, { declaration }: AnyResolved): boolean {
  return !isManagedOnly(session.getSnapshot(), declaration);
}

function listOfferedGrants(attempts: readonly DeniedAttempt[]): string[] {
  return [...new Set(attempts.flatMap(({ grant, isOffered }) => (isOffered ? grant : [])))];
}

/** A trial has no approval to which `trust --observed` could add. */
function formatNeeds(attempts: readonly DeniedAttempt[]): string {
  const offered = listOfferedGrants(attempts);
  return offered.length > 0 ? `It needs ${escapeLine(offered.join(", "), 300)}.` : "No grant is offered.";
}

function formatRemedy(session: HookSession, hook: AnyResolved, attempts: readonly DeniedAttempt[]): string {
  const command = `hookcell trust ${formatHookSelector(hook.declaration)}`;
  const offered = listOfferedGrants(attempts);
  if (offered.length > 0 && canUserGrant(session, hook)) return `To allow or decline that: ${command} --observed`;
  const grants = [...new Set(attempts.map(({ grant }) => grant))].slice(0, 3);
  const flags = grants.map((grant) => `--decline ${escapeLine(quoteShellWord(grant), 300)}`).join(" ");
  const preface =
    offered.length > 0 ? `Only an operator can grant ${escapeLine(offered.join(", "), 300)}.` : "No grant is offered.";
  return `${preface} If the denial is intended: ${command} ${flags}`;
}
