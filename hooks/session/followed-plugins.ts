import { isCovered } from "../../policies/grant-coverage.ts";
import { resolveGrants } from "../../policies/grants.ts";
import { type AnyDeclaration, getUnsupportedType } from "../discovery/declaration.ts";
import { getFollowKey } from "../trust/followed-plugins.ts";
import { approveHooks } from "./approvals.ts";
import { createHookResolver, isManagedOnly } from "./resolve-hook.ts";
import type { HookSession } from "./session.ts";
import type { ConfigSnapshot } from "./snapshot.ts";

const checkedSnapshots = new WeakSet<ConfigSnapshot>();

/**
 * Approves the current version of each plugin whose updates the user follows, unless it requests a new grant. Runs once
 * for each `snapshot`, and returns the snapshot to use afterwards.
 */
export function approveFollowedUpdates(session: HookSession, snapshot: ConfigSnapshot): ConfigSnapshot {
  if (checkedSnapshots.has(snapshot)) return snapshot;
  checkedSnapshots.add(snapshot);
  const declarations = [...snapshot.declarations, ...snapshot.discovery.servers].filter(({ plugin }) => plugin);
  if (declarations.length === 0) return snapshot;
  let hasApproved = false;
  try {
    for (const key of session.store.followedPlugins.listKeys()) {
      const pluginDeclarations = declarations.filter((declaration) => getFollowKey(declaration) === key);
      hasApproved = approveUpdate(session, snapshot, pluginDeclarations) || hasApproved;
    }
  } catch {
    // The approved version keeps running, and the verdict reports the update as unreviewed.
  }
  return hasApproved ? session.getSnapshot() : snapshot;
}

function approveUpdate(session: HookSession, snapshot: ConfigSnapshot, declarations: AnyDeclaration[]): boolean {
  const { guards } = snapshot;
  const hooks = declarations
    .filter((declaration) => !getUnsupportedType(declaration) && !isManagedOnly(snapshot, declaration))
    .map(createHookResolver(session, snapshot, { exact: false }));
  const updated = hooks.filter(({ trust, removed }) => trust === "modified" || (trust === "untrusted" && !removed));
  const heldGrants = hooks.flatMap(({ approval }) => approval?.grants ?? []);
  const needsReview = updated.some(({ declaration, removed, unreadable, policy }) =>
    removed
      ? guards.hasBrokenSource(declaration)
      : unreadable ||
        resolveGrants("plugin", declaration.definition.grants, policy.forbidGrants).some(
          (grant) => !isCovered(grant, heldGrants),
        ),
  );
  if (updated.length === 0 || needsReview) return false;
  const resolveExactly = createHookResolver(session, snapshot, { exact: true });
  approveHooks(
    session,
    updated.map(({ declaration }) => resolveExactly(declaration)),
  );
  return true;
}
