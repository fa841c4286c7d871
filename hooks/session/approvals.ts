import { isForbidden, validateGrant } from "../../policies/grants.ts";
import { HookcellError } from "../../system/errors.ts";
import { formatCommandLine, getUnsupportedType } from "../discovery/declaration.ts";
import type { DecisionRecord } from "../log/entries.ts";
import { storeSnapshots } from "../trust/snapshots.ts";
import { findGrantError } from "./grant-errors.ts";
import { pruneSnapshots } from "./prune-snapshots.ts";
import type { AnyResolved } from "./resolve-hook.ts";
import type { HookSession } from "./session.ts";
import type { ConfigSnapshot } from "./snapshot.ts";

/** Returns the grants of a new approval: those that `hook` requests, those of its last approval, and `extraGrants`. */
export function computeApprovalGrants(
  session: HookSession,
  hook: AnyResolved,
  extraGrants: readonly string[],
): string[] {
  return mergeGrants(session.getSnapshot(), hook, extraGrants);
}

function mergeGrants({ guards }: ConfigSnapshot, hook: AnyResolved, extraGrants: readonly string[]): string[] {
  const { definition } = hook.declaration;
  const approvals = guards.getApprovals(hook.declaration).filter(({ by }) => by === "user");
  const lastApproval = approvals.find(({ digest }) => digest === hook.digest) ?? approvals[0];
  // Drop a grant that the last approved version requested and the current version does not.
  const retainedGrants = lastApproval?.grants.filter((grant) => !lastApproval.definition.grants.includes(grant)) ?? [];
  return [...new Set([...definition.grants, ...retainedGrants, ...extraGrants])].filter(
    (grant) => !isForbidden(grant, hook.policy.forbidGrants),
  );
}

/** Approves the resolved version of each of `hooks`, or accepts its removal, in one transaction. */
export function approveHooks<T extends AnyResolved>(
  session: HookSession,
  hooks: readonly T[],
  getExtraGrants: (hook: T) => readonly string[] = () => [],
): void {
  const { store, places } = session;
  const snapshot = session.getSnapshot();
  for (const hook of hooks) {
    assertApprovable(hook, getExtraGrants(hook));
    assertGrantsWork(snapshot, hook, getExtraGrants(hook));
    storeSnapshots(places, hook.current.trees);
  }
  // Removals come first, so that accepting one cannot delete the record of a guard that is approved with it.
  const ordered = hooks.toSorted((a, b) => Number(b.removed) - Number(a.removed));
  const decisions = session.updateTrust(() =>
    ordered.map((hook): DecisionRecord => {
      const { declaration, digest, current, removed } = hook;
      const grants = removed ? [] : mergeGrants(snapshot, hook, getExtraGrants(hook));
      if (!removed)
        store.approve(declaration.id, {
          definition: current.definition,
          code: current.code,
          digest,
          grants,
          by: "user",
          approvedAt: Date.now(),
        });
      snapshot.guards.accept(declaration);
      return { ...describeTarget(session, hook), action: removed ? "accept-removal" : "trust", grants };
    }),
  );
  finalizeDecisions(session, decisions);
}

export function assertApprovable({ declaration, unreadable, policy }: AnyResolved, grants: readonly string[]): void {
  const { id, source } = declaration;
  const unsupported = getUnsupportedType(declaration);
  if (source === "managed") throw createManagedHookError(id);
  if (unsupported)
    throw new HookcellError(
      "handler-unsupported",
      `Hook ${id} is a "${unsupported}" handler, which hookcell cannot run.`,
      "Only the agent that defines this handler type can run it.",
    );
  if (unreadable)
    throw new HookcellError(
      "code-unreadable",
      `The code of hook ${id} cannot be read: ${unreadable}`,
      "Nothing was approved.",
    );
  for (const grant of grants) {
    const validationError = validateGrant(grant);
    if (validationError) throw new HookcellError("grant-invalid", validationError, "");
    if (isForbidden(grant, policy.forbidGrants))
      throw new HookcellError("grant-forbidden", `The policy forbids the grant "${grant}".`, "See: hookcell policy");
  }
}

/** Throws if one of `grants` cannot work for the current version of `hook`. */
export function assertGrantsWork(snapshot: ConfigSnapshot, hook: AnyResolved, grants: readonly string[]): void {
  const pinned = { declaration: hook.declaration, code: hook.current.code, hasSnapshot: false };
  for (const grant of grants) {
    const message = findGrantError(snapshot, grant, { hook: pinned, masks: hook.policy.mask });
    if (message) throw new HookcellError("grant-invalid", message, "Nothing was approved.");
  }
}

/** A resolved hook of this session, or the id of a hook that was approved in another project. */
export type HookTarget = AnyResolved | string;

/** Revokes, disables or enables `targets`. A disabled hook stays disabled after an edit. */
export function applyDecision(
  session: HookSession,
  action: "revoke" | "disable" | "enable",
  targets: readonly HookTarget[],
  digest?: string,
): void {
  const { store } = session;
  const decisions = targets.map((target): DecisionRecord => {
    if (typeof target !== "string" && target.declaration.source === "managed")
      throw createManagedHookError(target.declaration.id);
    return { ...describeTarget(session, target), ...(digest && { digest }), action, grants: [] };
  });
  session.updateTrust(() => {
    for (const { id } of decisions)
      action === "revoke" ? store.revoke(id, digest) : store.setDisabled(id, action === "disable");
    // A followed plugin's revoked hook would be approved again at the next event.
    for (const target of action === "revoke" ? targets : [])
      if (typeof target !== "string") store.followedPlugins.setFollowed(target.declaration, false);
  });
  finalizeDecisions(session, decisions);
}

/**
 * Returns the `candidates` whose id starts with `prefix` (at least 4 characters). Throws unless exactly one id matches.
 */
export function findHook<T extends HookTarget>(candidates: readonly T[], prefix: string): T[] {
  const matches = candidates.filter((candidate) => prefix.length >= 4 && getTargetId(candidate).startsWith(prefix));
  const ids = new Set(matches.map(getTargetId));
  if (ids.size === 1) return matches;
  if (ids.size > 1)
    throw new HookcellError(
      "hook-ambiguous",
      `Several hooks have an id that starts with "${prefix}".`,
      `Specify one of: ${[...ids].join(", ")}`,
    );
  throw new HookcellError(
    "hook-unknown",
    `No hook here has the id "${prefix}".`,
    "See the ids with: hookcell list (add --plugin or --config for a hook that is not installed)",
  );
}

export function getTargetId(target: HookTarget): string {
  return typeof target === "string" ? target : target.declaration.id;
}

function describeTarget({ project }: HookSession, target: HookTarget): Omit<DecisionRecord, "action" | "grants"> {
  const versionFields =
    typeof target === "string"
      ? { command: null, digest: null }
      : { command: formatCommandLine(target.declaration.definition), digest: target.digest };
  const plugin = typeof target === "string" ? undefined : target.declaration.plugin;
  const provenance = plugin && { plugin: plugin.name, pluginVersion: plugin.version };
  return { project: project.root, id: getTargetId(target), ...versionFields, provenance };
}

function finalizeDecisions(session: HookSession, decisions: readonly DecisionRecord[]): void {
  for (const decision of decisions) session.log.recordDecision(decision);
  pruneSnapshots(session);
}

function createManagedHookError(id: string): HookcellError {
  return new HookcellError(
    "hook-managed",
    `Hook ${id} is managed, so it always runs.`,
    "Only an operator can change it, in its file.",
  );
}
