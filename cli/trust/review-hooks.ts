import { createGrantedFiles } from "../../hooks/denials/decisions.ts";
import { approveHooks, assertApprovable, assertGrantsWork } from "../../hooks/session/approvals.ts";
import { type AnyResolved, isManagedOnly } from "../../hooks/session/resolve-hook.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { Trial } from "../../hooks/tools/test/trial.ts";
import { getErrorCode, getErrorMessage } from "../../system/errors.ts";
import { registerHookEvents } from "../install/events.ts";
import { awaitWithProgress } from "../progress.ts";
import { printError, printLine } from "../terminal.ts";
import { REVIEW_TRIAL_LIMITS } from "./needs.ts";
import { formatManagedOnlyNotices, formatOutcome } from "./outcome.ts";
import { addTrials, prepareReview, type Review } from "./prepare-review.ts";
import { type Answer, askForApproval } from "./question.ts";
import { formatScreen } from "./screen.ts";
import { groupIntoUnits } from "./unit.ts";

export interface ReviewOptions {
  /**
   * `ask` prompts once for each plugin or file, and needs a terminal. `approve` approves each without the grants that
   * its trial suggests. `print` only prints the screens.
   */
  mode: "ask" | "approve" | "print";
  /** Grants for every approved hook. */
  grants?: readonly string[] | undefined;
  /** Whether to print all of the code. */
  full?: boolean | undefined;
  /** Whether to omit digests and pins, unless `full` is set. */
  isBrief?: boolean | undefined;
  /** Whether to run the hooks on sample events. Default: `true`. */
  trial?: boolean | undefined;
  /** Whether a project's hooks get the grants of identical hooks in another clone. Default: `true`. */
  reusesApprovals?: boolean | undefined;
}

export interface ReviewResult {
  /** The hooks that were approved, or whose removal was accepted. */
  approved: AnyResolved[];
  /** The number of hooks that could not be reviewed, or that the policy would not run. */
  failureCount: number;
}

/** The result of the questions of one review. Nothing is stored yet. */
export interface Approvals {
  /** The accepted hooks, each with the grants to add to those that it requests or already has. */
  grants: Map<AnyResolved, readonly string[]>;
  accepted: [Review, Answer][];
  failureCount: number;
}

/** Shows one screen for each plugin or config file of `hooks`, and approves the accepted ones in one transaction. */
export async function reviewHooks(
  session: HookSession,
  hooks: readonly AnyResolved[],
  options: ReviewOptions,
): Promise<ReviewResult> {
  const { grants, accepted, failureCount } = await collectApprovals(session, hooks, options);
  const approved = [...grants.keys()];
  if (approved.length === 0) return { approved, failureCount };
  approveHooks(session, approved, (hook) => grants.get(hook) ?? []);
  printLine();
  await registerHookEvents(
    approved.map(({ declaration }) => declaration.id),
    session.env,
  );
  session.refresh();
  printLine(accepted.flatMap(([review, answer]) => formatOutcome(review, answer)).join("\n"));
  return { approved, failureCount };
}

/** Like `reviewHooks`, for a caller that stores the approvals together with another change. */
export async function collectApprovals(
  session: HookSession,
  hooks: readonly AnyResolved[],
  { mode, grants = [], full = false, isBrief, trial: runsTrial = true, reusesApprovals = true }: ReviewOptions,
): Promise<Approvals> {
  const snapshot = session.getSnapshot();
  for (const hook of hooks) {
    assertApprovable(hook, grants);
    assertGrantsWork(snapshot, hook, grants);
  }
  const ignoredHooks = hooks.filter(({ declaration, removed }) => !removed && isManagedOnly(snapshot, declaration));
  for (const notice of formatManagedOnlyNotices(ignoredHooks)) printError(notice);
  let failureCount = ignoredHooks.length;

  let reviews: Review[] = [];
  for (const unit of groupIntoUnits(
    session,
    hooks.filter((hook) => !ignoredHooks.includes(hook)),
    grants,
    reusesApprovals,
  )) {
    try {
      reviews.push(await prepareReview(session, unit));
    } catch (error) {
      if (isDiskFull(error)) throw error;
      printError(`The review of ${unit.label} failed, so it was not approved: ${getErrorMessage(error)}`);
      failureCount += unit.hooks.length;
    }
  }
  if (runsTrial) {
    await using trial = new Trial(session, REVIEW_TRIAL_LIMITS);
    // Small units are queued first, so that one large plugin cannot use all of the time.
    const queued = reviews.toSorted((a, b) => a.hooks.length - b.hooks.length);
    const pendingReviews = new Map(queued.map((review) => [review, addTrials(review, trial)]));
    await awaitWithProgress("Trying the hooks on sample events", [...pendingReviews.values()]);
    reviews = await Promise.all(reviews.map((review) => pendingReviews.get(review) ?? review));
  }

  const accepted: [Review, Answer][] = [];
  for (const review of reviews) {
    printLine(formatScreen(review, full ? "full" : isBrief ? "brief" : "normal").join("\n"));
    const answer = mode === "ask" ? await askForApproval(review) : mode === "approve" ? "without-needs" : "no";
    if (answer !== "no") accepted.push([review, answer]);
  }

  const approvedGrants = new Map(
    accepted.flatMap(([{ hooks, addedGrants, needs }, answer]) =>
      hooks.map((hook) => {
        const observed = answer === "yes" ? (needs.get(hook) ?? []).map(({ grant }) => grant) : [];
        return [hook, [...(addedGrants.get(hook) ?? []), ...observed]] as const;
      }),
    ),
  );
  for (const [hook, { denials }] of accepted.flatMap(([{ trials }]) => [...trials]))
    createGrantedFiles(
      denials.filter(({ grant }) => grant && approvedGrants.get(hook)?.includes(grant)),
      session,
    );
  return { grants: approvedGrants, accepted, failureCount };
}

/** `ENOSPC` and `EDQUOT` are not specific to one unit, so they abort the command before any hook is approved. */
function isDiskFull(error: unknown): boolean {
  return error instanceof Error && /^(ENOSPC|EDQUOT)$/.test(getErrorCode(error.cause) ?? "");
}
