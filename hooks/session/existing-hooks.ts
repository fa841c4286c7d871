import { EVENTS } from "../../schemas/events.ts";
import type { Declaration } from "../discovery/declaration.ts";
import { approveHooks } from "./approvals.ts";
import { isAuditMode } from "./audit.ts";
import { createHookResolver } from "./resolve-hook.ts";
import type { HookSession } from "./session.ts";

/**
 * Approves the guards that the agent ran until a managed install took them over: the user's own hooks, and the plugins
 * that have a guard. They now run in the sandbox, with no grant beyond their defaults.
 */
export function approveExistingHooks(session: HookSession, isExisting: (hook: Declaration) => boolean): void {
  const snapshot = session.getSnapshot();
  // Audit mode runs them anyway, and reports that they need a review.
  if (isAuditMode(snapshot)) return;
  const guardRoots = new Set(
    snapshot.declarations.flatMap(({ plugin, definition }) =>
      plugin && EVENTS[definition.event].gate ? plugin.root : [],
    ),
  );
  const hooks = snapshot.declarations
    .filter((hook) => {
      const { source, plugin, definition, named } = hook;
      const isOwn = source === "user" || (plugin && guardRoots.has(plugin.root) && definition.grants.length === 0);
      return isOwn && !named && isExisting(hook);
    })
    .map(createHookResolver(session, snapshot, { exact: true }))
    .filter(({ skip, removed, unreadable }) => skip === "untrusted" && !removed && !unreadable);
  if (hooks.length > 0) approveHooks(session, hooks);
}
