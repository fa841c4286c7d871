import { type DenialReport, type DeniedAttempt, toDenial } from "../../../policies/denials.ts";
import { EVENTS } from "../../../schemas/events.ts";
import { type Redactor, redactTokens } from "../../../system/redact.ts";
import { findDeniedAttempts } from "../../denials/classify.ts";
import type { DenialContext } from "../../denials/context.ts";
import { listNamedFiles } from "../../denials/named-paths.ts";
import { recordDenials } from "../../denials/notice.ts";
import { listReadTargets } from "../../planning/read-targets.ts";
import type { Observation } from "../../sandbox/observation.ts";
import { getUnobservableReason } from "../../sandbox/observer/availability.ts";
import type { ProcessResult, SandboxSpec } from "../../sandbox/spec.ts";
import { findGrantError } from "../../session/grant-errors.ts";
import { getEffectiveVersion, type ResolvedHook } from "../../session/resolve-hook.ts";
import type { HookSession } from "../../session/session.ts";
import type { ConfigSnapshot } from "../../session/snapshot.ts";
import type { HookJob } from "../runner.ts";

interface FinishedRun {
  processResult: ProcessResult;
  /** The desktop requests that hookcell did not perform. */
  desktopAttempts: readonly DeniedAttempt[];
  redactSecrets: Redactor;
}

/** Stands in for the attempts that a truncated observation lacks. No grant can settle them, but the user can decline. */
const UNRECORDED_READ: DeniedAttempt = {
  operation: "read",
  target: "hidden files, if it tried any past the observation limit",
  grant: "read:/",
  isOffered: false,
};

export function createDenialContext(
  { hook, view: { payload } }: HookJob,
  snapshot: ConfigSnapshot,
  spec: SandboxSpec,
): DenialContext {
  const { grants, policy } = hook;
  const canReadTarget = (path: string): boolean =>
    !grants.includes("read-target") &&
    listReadTargets(snapshot, { ...hook, grants: ["read-target"] }, spec, payload).some(
      (target) => target.path === path,
    );
  const canGrantWork = (grant: string): boolean => {
    const pinned = {
      declaration: hook.declaration,
      code: getEffectiveVersion(hook).code,
      hasSnapshot: hook.approval !== undefined,
    };
    return findGrantError(snapshot, grant, { hook: pinned, masks: policy.mask }) === undefined;
  };
  return {
    workspace: snapshot,
    spec,
    grants,
    forbiddenGrants: policy.forbidGrants,
    masks: policy.mask,
    payload,
    canReadTarget,
    canGrantWork,
  };
}

/** Classifies and records the attempts of one run of `hook`. Must be called before its placeholders are removed. */
export function reportDenials(
  session: HookSession,
  hook: ResolvedHook,
  context: DenialContext,
  { processResult, desktopAttempts, redactSecrets }: FinishedRun,
): DenialReport {
  const isUnobserved = context.spec.observe === true && processResult.kind === "exited" && !processResult.observation;
  const isGate = EVENTS[getEffectiveVersion(hook).definition.event].gate;
  const result = isUnobserved && isGate ? { ...processResult, observation: assumeReads(context) } : processResult;
  const unknownAttempts = isGate && result.observation?.isTruncated ? [UNRECORDED_READ] : [];
  const attempts = [...unknownAttempts, ...findDeniedAttempts(result, context), ...desktopAttempts].map((attempt) => {
    // A hook can put a granted secret in a path, a hostname or a command line.
    const [target, grant] = [redactTokens(redactSecrets(attempt.target)), redactTokens(redactSecrets(attempt.grant))];
    return { ...attempt, target, grant, isOffered: attempt.isOffered && grant === attempt.grant };
  });
  return {
    denials: attempts.map(toDenial),
    denialNotice: recordDenials(session, hook, attempts),
    unobservableReason: isUnobserved ? getUnobservableReason() : undefined,
  };
}

/** Stands in for a missing observation: a guard is assumed to read each file that its call names. */
function assumeReads(context: DenialContext): Observation {
  const paths = listNamedFiles(context).map((path) => ({ operation: "read" as const, path }));
  return { paths, connections: [], killedCommands: [] };
}
