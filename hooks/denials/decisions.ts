import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { DeniedAttempt } from "../../policies/denials.ts";
import { isCovered } from "../../policies/grant-coverage.ts";
import { isForbidden, validateGrant } from "../../policies/grants.ts";
import type { Denial } from "../../schemas/verdict.ts";
import { HookcellError } from "../../system/errors.ts";
import { expandPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { formatCommandLine } from "../discovery/declaration.ts";
import type { ProjectContext } from "../discovery/project.ts";
import { getRunProvenance } from "../session/provenance.ts";
import type { AnyResolved } from "../session/resolve-hook.ts";
import type { HookSession } from "../session/session.ts";
import { canUserGrant, omitDeclined } from "./notice.ts";

/** Returns the recorded denials of `hook` that are neither granted nor declined, with `isOffered` as of now. */
export function listPendingDenials(session: HookSession, hook: AnyResolved): DeniedAttempt[] {
  const { id } = hook.declaration;
  return omitDeclined(session, id, session.store.denials.list(id))
    .filter(({ grant }) => !isCovered(grant, hook.grants))
    .map((attempt) => ({
      ...attempt,
      isOffered:
        attempt.isOffered && canUserGrant(session, hook) && !isForbidden(attempt.grant, hook.policy.forbidGrants),
    }));
}

/** Adds `grants` to the version of `hook` that runs now. A change to its code stays unapproved. */
export function addObservedGrants(session: HookSession, hook: AnyResolved, grants: readonly string[]): void {
  const { store } = session;
  const { declaration, approval } = hook;
  session.updateTrust(() => {
    if (approval?.by === "user")
      store.approve(declaration.id, { ...approval, grants: [...new Set([...approval.grants, ...grants])] });
    else for (const grant of grants) store.denials.decide(declaration.id, grant, "granted");
  });
  logDecision(session, hook, "grant", grants);
}

/** Records that the denials of `hook` which `grants` would allow are intended. */
export function declineGrants(session: HookSession, hook: AnyResolved, grants: readonly string[]): void {
  for (const grant of grants) {
    const validationError = validateGrant(grant);
    if (validationError) throw new HookcellError("grant-invalid", validationError, "");
  }
  session.updateTrust(() => {
    for (const grant of grants) session.store.denials.decide(hook.declaration.id, grant, "declined");
  });
  logDecision(session, hook, "decline", grants);
}

/**
 * Creates each missing file that one of `denials` is granted by name. Planning would otherwise create a directory for a
 * name without an extension.
 */
export function createGrantedFiles(denials: readonly Denial[], { places, project }: ProjectContext): void {
  for (const { target, grant } of denials) {
    const path = expandPath(target, places.home, project.root);
    if (grant !== `write:${target}` || tryStat(path)) continue;
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, "", { flag: "wx" });
  }
}

function logDecision(
  session: HookSession,
  hook: AnyResolved,
  action: "grant" | "decline",
  grants: readonly string[],
): void {
  const { id, definition } = hook.declaration;
  const digest = hook.approval?.digest ?? hook.digest;
  session.log.recordDecision({
    project: session.project.root,
    id,
    command: formatCommandLine(definition),
    digest,
    action,
    grants,
    provenance: getRunProvenance(session, hook),
  });
}
