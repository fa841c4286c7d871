import { existsSync } from "node:fs";
import { resolveGrants } from "../../policies/grants.ts";
import type { Policy } from "../../policies/policy.ts";
import { evaluateTrust } from "../../policies/trust.ts";
import type { SkipCause, Trust } from "../../schemas/verdict.ts";
import { getErrorMessage } from "../../system/errors.ts";
import {
  type AnyDeclaration,
  type AnyDefinition,
  type Declaration,
  type Definition,
  getUnsupportedType,
  isHookDeclaration,
  type ServerDefinition,
} from "../discovery/declaration.ts";
import type { CodeManifest } from "../trust/code.ts";
import { computeDigest } from "../trust/digest.ts";
import { hasSameDefinition } from "../trust/guards.ts";
import type { CodeReader } from "../trust/hash-cache.ts";
import { getSnapshotDirectory, storeSnapshots } from "../trust/snapshots.ts";
import type { Approval, TrustStore, Version } from "../trust/store.ts";
import type { Tree } from "../trust/tree.ts";
import { readCodeIgnoringData } from "./data-changes.ts";
import type { HookSession } from "./session.ts";
import type { ConfigSnapshot } from "./snapshot.ts";

/** A declaration with its current trust state, grants and policy. */
export interface Resolved<D extends AnyDefinition> {
  declaration: Declaration<D>;
  trust: Trust;
  /** The digest of `current`. */
  digest: string;
  current: Version<D> & { trees: ReadonlyMap<string, Tree> };
  /** The error message if the code cannot be read. Such a hook cannot be approved. */
  unreadable: string | undefined;
  /** Whether the declaration was removed from its file. A removed hook runs only to refuse. */
  removed: boolean;
  skip: SkipCause | undefined;
  /** The approved version, which runs from its snapshot. If `undefined`, `current` runs from its original path. */
  approval: Approval<D> | undefined;
  /** The source's default grants plus the approved grants, minus those that `policy` forbids. */
  grants: string[];
  policy: Policy;
  /** Set by `toAuditedHook`. `enforced` is the hook as the enforced policy would resolve it. */
  audit?: { enforced: Resolved<D>; isUnconfined: boolean };
}

export type ResolvedHook = Resolved<Definition>;
export type ResolvedServer = Resolved<ServerDefinition>;
export type AnyResolved = Resolved<AnyDefinition>;

const NO_CODE: CodeManifest = { pins: [], scripts: [], loose: [], unpinned: [], names: [], startsAtBase: false };

/** Resolves one declaration against the current policy and its current code. */
export function resolveHook<D extends AnyDefinition>(session: HookSession, declaration: Declaration<D>): Resolved<D> {
  return createHookResolver(session, session.getSnapshot(), { exact: true })(declaration);
}

/** Creates a resolver for one event or command, whose hooks share directory scans. See `createReader` for `exact`. */
export function createHookResolver(
  { store, hashCache }: Pick<HookSession, "store" | "hashCache">,
  snapshot: ConfigSnapshot,
  { exact }: { exact: boolean },
): <D extends AnyDefinition>(declaration: Declaration<D>) => Resolved<D> {
  const readCode = hashCache.createReader(exact);
  return (declaration) => evaluateDeclaration(declaration, snapshot, store, readCode);
}

function evaluateDeclaration<D extends AnyDefinition>(
  declaration: Declaration<D>,
  snapshot: ConfigSnapshot,
  store: TrustStore,
  readCode: CodeReader,
): Resolved<D> {
  const { managedConfig, options, guards } = snapshot;
  const { id, source, definition } = declaration;
  const unsupported = getUnsupportedType(declaration);
  const isServer = definition.kind === "server";
  const removed = isHookDeclaration(declaration) && guards.removed.has(declaration);
  const policy = source === "managed" ? managedConfig.operatorPolicy : managedConfig.policy;

  // As in the agents, a server in the user's config runs without review and without a sandbox.
  const isUserServer = isServer && source === "user";
  const hasSameKind = (approval: Approval): approval is Approval<D> => approval.definition.kind === definition.kind;
  const approvals = source === "managed" ? [] : guards.getApprovals(declaration).filter(hasSameKind);
  let currentCode = { code: NO_CODE, trees: new Map<string, Tree>() };
  let unreadable: string | undefined;
  try {
    if (!removed && !unsupported && !isUserServer)
      currentCode = readCodeIgnoringData(declaration, {
        snapshot,
        policy,
        approvals,
        readCode: (ignoredPaths) => readCode(declaration, ignoredPaths, approvals[0]?.approvedAt),
      });
  } catch (error) {
    unreadable = getErrorMessage(error);
  }
  const current = { definition, ...currentCode };
  const digest = computeDigest(declaration, removed || unreadable ? undefined : currentCode.code);

  const managedOnly = isManagedOnly(snapshot, declaration);
  const trialGrants = managedOnly ? undefined : (options.trial?.getGrants ?? options.getPresetGrants)?.(declaration);
  const trustResult = evaluateTrust({
    source,
    digest,
    requested: definition.grants,
    named:
      isUserServer ||
      trialGrants !== undefined ||
      Boolean(declaration.named && declaration.owner === "hookcell" && !options.needApproval),
    disabled: source !== "managed" && store.isDisabled(id),
    approvals,
    allow: policy.allow,
    managedOnly,
  });
  const stored = trustResult.skip ? undefined : trustResult.approval;
  // With equal digests, the definitions differ only in fields that the agent ignores, which `stored` may still contain.
  const approval = stored?.digest === digest ? { ...stored, definition } : stored;
  const isOperatorApproved =
    source === "managed" || (policy.allow.has(approval?.digest ?? digest) && approval?.by !== "user");
  const observedGrants = isOperatorApproved && !managedOnly ? store.denials.listGrants(id, "granted") : [];
  const granted = trustResult.skip
    ? []
    : isUserServer
      ? ["unsandboxed"]
      : [...trustResult.granted, ...observedGrants, ...(trialGrants ?? [])];
  return {
    declaration,
    trust: trustResult.trust,
    digest,
    current,
    unreadable,
    removed,
    skip: unsupported ? "unsupported" : trustResult.skip,
    approval,
    // A server gets a plugin's defaults (no project writes), because config that it writes between calls is not
    // monitored.
    grants: resolveGrants(isServer ? "plugin" : source, granted, policy.forbidGrants).filter(
      (grant) => !removed || !["approve", "rewrite"].includes(grant),
    ),
    policy,
  };
}

/** Whether only the policy's `allow` list can approve `declaration`, so that a user's approval has no effect. */
export function isManagedOnly({ managedConfig, options }: ConfigSnapshot, { source, owner }: AnyDeclaration): boolean {
  const { policy, operatorPolicy, blockingProblems, lockedAgents } = managedConfig;
  return (
    (source === "managed" ? operatorPolicy : policy).settings.managed_only ||
    blockingProblems.length > 0 ||
    lockedAgents.some((agent) => agent === owner || agent === options.host)
  );
}

/** Tests whether analysis finds scripts in an unchanged command that `approval` did not pin or snapshot. */
export function hasUnapprovedScripts({ approval, current }: AnyResolved): boolean {
  if (!approval || !hasSameDefinition(approval, current)) return false;
  return approval.code.scripts.length < current.code.scripts.length;
}

/** Returns the version that runs: `approval` if set, otherwise `current`. */
export function getEffectiveVersion<D extends AnyDefinition>({ approval, current }: Resolved<D>): Version<D> {
  return approval ?? current;
}

/**
 * Persists the state that keeps a trusted `hook` running after an edit or removal: an approval if only the policy
 * allows the hook, and any missing code snapshot. If the disk is full, the code is verified again and runs from its
 * original path.
 */
export function persistPolicyApproval<D extends AnyDefinition>(
  session: HookSession,
  snapshot: ConfigSnapshot,
  hook: Resolved<D>,
): Resolved<D> {
  const { declaration, digest, current, approval } = hook;
  const { store, places } = session;
  if (hook.trust !== "trusted" || hook.skip || (!approval && !hook.policy.allow.has(digest))) return hook;
  if (approval?.code.pins.every(({ hash }) => existsSync(getSnapshotDirectory(places, hash)))) return hook;
  try {
    storeSnapshots(places, current.trees);
  } catch {
    const verified = createHookResolver(session, snapshot, { exact: true })(declaration);
    return verified.trust === "trusted" ? { ...verified, approval: undefined } : verified;
  }
  if (approval) return hook;

  const policyApproval: Approval<D> = {
    definition: current.definition,
    code: current.code,
    digest,
    grants: [],
    by: "policy",
    approvedAt: Date.now(),
  };
  store.tryTransaction(() => {
    store.approve(declaration.id, policyApproval);
    snapshot.guards.accept(declaration);
  });
  return { ...hook, approval: policyApproval };
}
