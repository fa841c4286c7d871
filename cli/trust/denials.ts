import {
  addObservedGrants,
  createGrantedFiles,
  declineGrants,
  listPendingDenials,
} from "../../hooks/denials/decisions.ts";
import { formatCommandLine, formatHookSelector } from "../../hooks/discovery/declaration.ts";
import { type AnyResolved, getEffectiveVersion } from "../../hooks/session/resolve-hook.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { type DeniedAttempt, toDenial } from "../../policies/denials.ts";
import { HookcellError } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { quoteShellWord } from "../../system/quote.ts";
import { formatDenialLines } from "../denials.ts";
import { withProgress } from "../progress.ts";
import { colorizeText, isInteractive, printLine, promptForConfirmation } from "../terminal.ts";
import { findFurtherDenials, type PendingDenials } from "./further-denials.ts";
import { reviewHooks } from "./review-hooks.ts";
import { selectTargets } from "./select.ts";

interface DenialFlags {
  observed?: boolean | undefined;
  decline?: string[] | undefined;
  grant?: string[] | undefined;
  digest?: string[] | undefined;
  all?: boolean | undefined;
  yes?: boolean | undefined;
  "no-trial"?: boolean | undefined;
}

const MAX_TRIAL_COUNT = 3;

/** Performs `trust --decline`, then `trust --observed`, for the hooks that `selectors` name. Returns the exit code. */
export async function settleDenials(
  session: HookSession,
  allHooks: readonly AnyResolved[],
  selectors: readonly string[],
  flags: DenialFlags,
): Promise<number> {
  const { decline: declinedGrants = [] } = flags;
  if (flags.grant?.length || flags.digest?.length)
    throw new HookcellError(
      "usage",
      "--observed and --decline do not combine with --grant or --digest.",
      "Use two commands.",
    );
  if (selectors.length === 0 && !flags.all && (flags.yes || declinedGrants.length > 0))
    throw new HookcellError("usage", "No hook is named.", "Give its id, its plugin's name, or --all.");
  const selected =
    selectors.length > 0 ? selectors.flatMap((selector) => selectTargets(allHooks, selector).targets) : allHooks;
  const hooks = [...new Map(selected.map((hook) => [hook.declaration.id, hook])).values()];

  for (const hook of declinedGrants.length > 0 ? hooks : []) {
    declineGrants(session, hook, declinedGrants);
    printLine(
      `Declined ${formatGrants(declinedGrants)} for ${hook.declaration.id}. Its denials no longer ask or warn.`,
    );
  }
  if (!flags.observed) return 0;

  const pending = hooks
    .map((hook) => ({ hook, attempts: listPendingDenials(session, hook) }))
    .filter(({ hook, attempts }) => attempts.length > 0 && (!hook.skip || hook.skip === "untrusted"));
  if (pending.length === 0) printLine("No recorded denial awaits a decision.");
  return offerGrantsRepeatedly(session, pending, flags);
}

/** A run that stops at one denial does not reveal the next, so a trial follows each round of grants. Returns the exit code. */
async function offerGrantsRepeatedly(
  session: HookSession,
  recordedDenials: readonly PendingDenials[],
  flags: DenialFlags,
): Promise<number> {
  const grantedIds = new Set<string>();
  let pending = recordedDenials;
  let exitCode = 0;
  for (let trialCount = 0; ; trialCount++) {
    let hasNewGrants = false;
    for (const { hook, attempts } of pending) {
      if (!(await offerGrants(session, hook, attempts, flags))) {
        grantedIds.delete(hook.declaration.id);
        exitCode = 1;
      } else if (attempts.some(({ isOffered }) => isOffered)) {
        grantedIds.add(hook.declaration.id);
        hasNewGrants = true;
      }
    }
    if (!hasNewGrants || flags["no-trial"] || trialCount === MAX_TRIAL_COUNT) return exitCode;
    pending = await withProgress("Trying the new grants on sample events", () =>
      findFurtherDenials(session, grantedIds),
    );
  }
}

/** Returns `false` if the user refused the offer. */
async function offerGrants(
  session: HookSession,
  hook: AnyResolved,
  attempts: readonly DeniedAttempt[],
  { yes = false }: DenialFlags,
): Promise<boolean> {
  const denials = attempts.map(toDenial);
  const command = escapeLine(formatCommandLine(getEffectiveVersion(hook).definition), 70);
  printLine(`${colorizeText("bold", hook.declaration.id)}  ${command}\n  The sandbox denied:`);
  for (const line of formatDenialLines(denials)) printLine(`    ${line}`);

  const grants = [...new Set(denials.flatMap(({ grant }) => grant ?? []))];
  const isGranted = grants.length > 0 && (await requestGrants(session, hook, grants, yes));
  if (isGranted) createGrantedFiles(denials, session);
  const remaining = attempts.filter(({ isOffered }) => !isGranted || !isOffered);
  const declineFlags = new Set(remaining.map(({ grant }) => `--decline ${quoteShellWord(grant)}`));
  const declineCommand = ["hookcell trust", formatHookSelector(hook.declaration), ...declineFlags].join(" ");
  if (remaining.length > 0) printLine(`If a denial is intended: ${escapeLine(declineCommand)}`);
  return isGranted || grants.length === 0;
}

async function requestGrants(
  session: HookSession,
  hook: AnyResolved,
  grants: string[],
  isUnattended: boolean,
): Promise<boolean> {
  const { id } = hook.declaration;
  if (!isUnattended && !isInteractive())
    throw new HookcellError(
      "consent-needed",
      "Nothing was granted, because there is no terminal to ask on.",
      "Add --yes.",
    );
  // `fire --plugin` runs a hook that has no approval to hold the grants, so its code is reviewed with them.
  if (hook.skip) {
    const { approved } = await reviewHooks(session, [hook], {
      mode: isUnattended ? "approve" : "ask",
      grants,
      trial: false,
    });
    return approved.length > 0;
  }
  if (!isUnattended && !(await promptForConfirmation(`Grant ${id} ${formatGrants(grants)}?`))) return false;
  addObservedGrants(session, hook, grants);
  printLine(`Granted ${formatGrants(grants)} to ${id}.`);
  return true;
}

function formatGrants(grants: readonly string[]): string {
  return escapeLine(grants.join(", "));
}
