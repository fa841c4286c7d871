import { isForbidden } from "../../../policies/grants.ts";
import { findReachableCode } from "../../analysis/reachable-code.ts";
import { readCurrentFiles, readSnapshotFiles } from "../../analysis/sources.ts";
import { findWithheldVariables } from "../../analysis/withheld-variables.ts";
import type { SandboxSpec } from "../../sandbox/spec.ts";
import { getEffectiveVersion, type ResolvedHook } from "../../session/resolve-hook.ts";
import type { HookSession } from "../../session/session.ts";

/** Returns the variables that the code of `hook` reads, that `spec` lacks, and that a grant could provide. */
export function listGrantableVariables(session: HookSession, hook: ResolvedHook, spec: SandboxSpec): string[] {
  const version = getEffectiveVersion(hook);
  const files = hook.approval ? readSnapshotFiles(session.places, hook.approval.code) : readCurrentFiles(hook);
  return findWithheldVariables(session.env, version, findReachableCode(version, files)).filter(
    (name) => !Object.hasOwn(spec.env, name) && !isForbidden(`env:${name}`, hook.policy.forbidGrants),
  );
}
