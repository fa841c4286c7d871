import type { AnyDeclaration } from "../../hooks/discovery/declaration.ts";
import { formatUnitLabel, getUnitPath } from "../../hooks/discovery/review-unit.ts";
import { computeApprovalGrants } from "../../hooks/session/approvals.ts";
import { findGrantError } from "../../hooks/session/grant-errors.ts";
import type { AnyResolved } from "../../hooks/session/resolve-hook.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { isForbidden } from "../../policies/grants.ts";
import { mergePluginCopies } from "./plugin-copies.ts";

/** The hooks that one question approves. */
export interface ReviewUnit {
  /** Escaped text that names the unit in a sentence. */
  label: string;
  /** The declaration of the first hook, for the fields that all of `hooks` share. */
  declaration: AnyDeclaration;
  hooks: AnyResolved[];
  /** Whether the user has approved the content of every hook in another clone, or at the project's previous path. */
  isApprovedElsewhere: boolean;
  /** The grants that approving each hook stores, without those that a trial suggests. */
  grants: Map<AnyResolved, string[]>;
  /** The part of `grants` that comes from `--grant` or from another clone. */
  addedGrants: Map<AnyResolved, string[]>;
}

/**
 * Groups `hooks` by plugin or config file. Identical copies of a plugin form one unit, and so do a project's files that
 * were approved elsewhere.
 */
export function groupIntoUnits(
  session: HookSession,
  hooks: readonly AnyResolved[],
  extraGrants: readonly string[],
  reusesApprovals: boolean,
): ReviewUnit[] {
  const reusedGrants = new Map(
    hooks.map((hook) => [hook, reusesApprovals ? findReusableGrants(session, hook) : undefined]),
  );
  const groups = mergePluginCopies([...Map.groupBy(hooks, ({ declaration }) => getUnitPath(declaration)).values()]);
  const reusedGroups = groups.filter((group) => group.every((hook) => reusedGrants.get(hook)));

  function createUnit(group: AnyResolved[], isApprovedElsewhere: boolean): ReviewUnit[] {
    const declaration = group[0]?.declaration;
    if (!declaration) return [];
    const addedGrants = new Map(group.map((hook) => [hook, [...(reusedGrants.get(hook) ?? []), ...extraGrants]]));
    const grants = new Map(
      Array.from(addedGrants, ([hook, added]) => [
        hook,
        hook.removed ? [] : computeApprovalGrants(session, hook, added),
      ]),
    );
    const label = isApprovedElsewhere ? "this project's hooks" : formatUnitLabel(declaration);
    return [{ label, declaration, hooks: group, isApprovedElsewhere, grants, addedGrants }];
  }

  return [
    ...createUnit(reusedGroups.flat(), true),
    ...groups.flatMap((group) => (reusedGroups.includes(group) ? [] : createUnit(group, false))),
  ];
}

function findReusableGrants(session: HookSession, hook: AnyResolved): readonly string[] | undefined {
  const { declaration, digest, trust, removed, policy } = hook;
  if (declaration.source !== "project" || trust === "trusted" || removed) return undefined;
  const options = { hook: { declaration, code: hook.current.code, hasSnapshot: false }, masks: policy.mask };
  const isUsable = (grant: string): boolean =>
    !isForbidden(grant, policy.forbidGrants) && !findGrantError(session.getSnapshot(), grant, options);
  return session.store.findApprovalByDigest(digest)?.grants.filter(isUsable);
}
