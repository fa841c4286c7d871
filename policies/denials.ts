import { type Denial, isRefusal } from "../schemas/verdict.ts";
import { escapeLine } from "../system/escape.ts";
import { escalateOutcome, type HookResult } from "./hook-result.ts";

/** A denial with the grant that names it, even if that grant is not offered. `trust --decline` takes this grant. */
export interface DeniedAttempt extends Denial {
  grant: string;
  /** `false` for credentials, and for a grant that cannot work or that the policy forbids. */
  isOffered: boolean;
}

/** The denials of one run that the user has not declined. */
export interface DenialNotice {
  attempts: readonly DeniedAttempt[];
  /** The sentences that name the command which grants or declines `attempts`. */
  remedy: string;
}

/** What one run adds to a verdict about its sandbox. */
export interface DenialReport {
  /** Includes the denials that the user has declined. */
  denials: Denial[];
  denialNotice?: DenialNotice | undefined;
  /** The variables that the hook's code reads, and that its sandbox withheld. */
  withheldSecrets?: string[];
  /** Why this machine could not observe the run. */
  unobservableReason?: string | undefined;
}

const MAX_LISTED_DENIALS = 3;

const VERBS: Readonly<Record<Denial["operation"], string>> = {
  read: "read",
  write: "write",
  execute: "run",
  connect: "connect to",
  background: "leave running",
};

export function toDenial({ operation, target, grant, isOffered }: DeniedAttempt): Denial {
  return { operation, target, grant: isOffered ? grant : null };
}

/**
 * Applies `notice` to the `result` of hook `id`. A refusal holds and gains an explanation. If `isGate`, a pass that may
 * lack some of its input becomes `ask`.
 */
export function applyDenialNotice(result: HookResult, notice: DenialNotice, id: string, isGate: boolean): HookResult {
  const { attempts, remedy } = notice;
  if (isRefusal(result.outcome)) {
    const explanation = explainRefusal(attempts) + (result.failure ? ` ${remedy}` : "");
    return { ...result, reason: `${result.reason ?? `Hook ${id} gave no reason.`}\n${explanation}` };
  }
  const missingInputs = attempts.filter(isMissingInput);
  if (!isGate || missingInputs.length === 0) return result;
  const reason = `Hook ${id} did not refuse, but its sandbox did not let it ${describeDenials(missingInputs)}, so its check may be incomplete. ${remedy}`;
  return escalateOutcome(result, "ask", reason);
}

/** Returns the sentence that tells the model that `denials`, and not its own work, may have caused a failure. */
export function explainRefusal(denials: readonly Denial[]): string {
  const effect = denials.some(isMissingInput) ? ", which may be the cause of this result" : "";
  return `hookcell's sandbox did not let this command ${describeDenials(denials)}${effect}. Only the user can change that.`;
}

/** Describes `denials` as a verb phrase on one line, such as "read ~/rules or connect to example.com". */
export function describeDenials(denials: readonly Denial[]): string {
  const phrases = denials
    .slice(0, MAX_LISTED_DENIALS)
    .map(({ operation, target }) => `${VERBS[operation]} ${escapeLine(target, 200)}`);
  const omittedCount = denials.length - phrases.length;
  return phrases.join(" or ") + (omittedCount > 0 ? ` (and ${omittedCount} more)` : "");
}

function isMissingInput({ operation }: Denial): boolean {
  return operation !== "write" && operation !== "background";
}
