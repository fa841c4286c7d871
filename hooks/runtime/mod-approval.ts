import { join, relative } from "node:path";
import { formatHookSelector, isMod } from "../discovery/declaration.ts";
import { isAuditMode } from "../session/audit.ts";
import { resolveHook } from "../session/resolve-hook.ts";
import type { HookSession } from "../session/session.ts";

export interface ModVerdict {
  isApproved: boolean;
  /** Tells the user how to approve the mod. Omitted if it was disabled on purpose. */
  message?: string;
}

/**
 * Decides whether the agent may load the mods of the plugin that discovery found at `root`. The code that is hashed
 * is that in `loadedRoot`, from which the agent loads them.
 */
export function checkMods(session: HookSession, root: string, loadedRoot: string): ModVerdict {
  const mods = session.getSnapshot().discovery.servers.flatMap((declaration) => {
    const { plugin, file } = declaration;
    if (!isMod(declaration.definition) || plugin?.root !== root) return [];
    const loaded = { plugin: { ...plugin, root: loadedRoot }, file: join(loadedRoot, relative(root, file)) };
    return resolveHook(session, { ...declaration, ...loaded });
  });
  if (isAuditMode(session.getSnapshot()) && mods.every(({ trust }) => trust !== "disabled"))
    return { isApproved: true };
  if (mods.length === 0) return { isApproved: false, message: `hookcell cannot read the mod in ${loadedRoot}.` };
  // The agent loads the current files, so the approval of an earlier version is not enough.
  const refused = mods.find(({ trust, grants }) => trust !== "trusted" || !grants.includes("unsandboxed"));
  if (!refused) return { isApproved: true };
  if (refused.trust === "disabled") return { isApproved: false };
  const selector = formatHookSelector(refused.declaration);
  return {
    isApproved: false,
    message: `The mod in ${loadedRoot} is not loaded: it has no sandbox, and this version is not approved. Review it: hookcell trust ${selector}`,
  };
}
