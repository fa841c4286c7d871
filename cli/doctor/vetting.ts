import { getPluginId, isSamePlugin } from "../../hooks/discovery/plugin-id.ts";
import { formatUnitLabel, getUnitPath } from "../../hooks/discovery/review-unit.ts";
import type { ResolvedHook } from "../../hooks/session/resolve-hook.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { EVENTS } from "../../schemas/events.ts";
import { quoteShellWord } from "../../system/quote.ts";
import { type CheckFinding, createFailure, createWarning } from "./check.ts";

/**
 * Returns a finding for each plugin or file with hooks that the policy keeps from running. It is a failure if the
 * operator vetted another version of the plugin and a guard is among them.
 */
export function listVettingFindings(session: HookSession, hooks: readonly ResolvedHook[]): CheckFinding[] {
  const { discovery, managedConfig } = session.getConfig();
  const vettedIds = managedConfig.layers
    .flatMap(({ content }) => content.allow ?? [])
    .flatMap(({ plugin }) => plugin ?? []);
  const skipped = hooks.filter(({ skip, removed }) => !removed && (skip === "managed-only" || skip === "untrusted"));
  return [...Map.groupBy(skipped, ({ declaration }) => getUnitPath(declaration)).values()].flatMap((group) => {
    const [{ declaration, skip } = {}] = group;
    if (!declaration) return [];
    const { plugin } = declaration;
    const pluginId = getPluginId(discovery, declaration);
    const remedy = plugin
      ? `An operator can add the output of: hookcell policy --vet ${quoteShellWord(plugin.root)}`
      : "An operator can add an [[allow]] entry for each digest in: hookcell list --json";
    if (pluginId && vettedIds.some((id) => isSamePlugin(id, pluginId))) {
      const hasGuard = group.some(({ declaration }) => EVENTS[declaration.definition.event].gate);
      const version = plugin?.version ? `version ${plugin.version}` : "the installed version";
      const problem = `The policy vets ${pluginId}, but not ${version}. Hooks that do not run: ${group.length}.`;
      return (hasGuard ? createFailure : createWarning)(problem, remedy);
    }
    const problem = `Hooks in ${formatUnitLabel(declaration)} that do not run, because the policy has not vetted them: ${group.length}.`;
    return skip === "managed-only" ? createWarning(problem, remedy) : [];
  });
}
