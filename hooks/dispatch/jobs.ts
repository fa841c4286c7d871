import type { HookEvent } from "../../agents/event.ts";
import { flattenDefinition } from "../discovery/flat-definition.ts";
import type { HookJob } from "../handlers/runner.ts";
import { createHookResolver, getEffectiveVersion, type ResolvedHook } from "../session/resolve-hook.ts";
import type { HookSession } from "../session/session.ts";
import type { ConfigSnapshot } from "../session/snapshot.ts";
import type { Match } from "./select.ts";

export interface ResolvedMatch extends Match {
  hook: ResolvedHook;
}

/** Evaluates trust and policy for each of `matches`, without storing an approval. */
export function resolveMatches(
  session: HookSession,
  snapshot: ConfigSnapshot,
  matches: readonly Match[],
): ResolvedMatch[] {
  // Outside a sandbox an unchanged hook runs in place, so every edit must be detected before the run.
  const resolveExactly = createHookResolver(session, snapshot, { exact: true });
  const isSandboxOff = snapshot.managedConfig.policy.settings.sandbox === "off";
  const resolveDeclaration = isSandboxOff ? resolveExactly : createHookResolver(session, snapshot, { exact: false });
  return matches.map((match) => {
    const hook = resolveDeclaration(match.declaration);
    const needsRescan = !isSandboxOff && hook.grants.includes("unsandboxed");
    return { ...match, hook: needsRescan ? resolveExactly(match.declaration) : hook };
  });
}

/** Returns one job for each run, and one for each skipped hook, in declared order. */
export function createJobs(matches: readonly ResolvedMatch[], event: HookEvent, projectRoot: string): HookJob[] {
  // A removed guard is skipped once its removal has been accepted, and is then not reported.
  const reported = matches.map(({ hook }) => hook).filter(({ removed, skip }) => !(removed && skip));
  const distinctHooks = deduplicateHooks(reported, event, projectRoot);
  return matches.flatMap(({ hook: resolved, views, isPresumed }) => {
    if (!distinctHooks.has(resolved)) return [];
    // A presumed match can refuse the call but cannot approve it.
    const hook = isPresumed
      ? { ...resolved, grants: resolved.grants.filter((grant) => grant !== "approve") }
      : resolved;
    return views.slice(0, hook.skip ? 1 : undefined).map((view) => ({ hook, view }));
  });
}

/**
 * Keeps one of each set of identical hooks: the one from the most trusted source, preferring the dialect of `agent`
 * within a source.
 */
function deduplicateHooks(hooks: readonly ResolvedHook[], { agent }: HookEvent, root: string): Set<ResolvedHook> {
  if (hooks.length < 2) return new Set(hooks);
  const getKey = (hook: ResolvedHook): string => {
    const { dialect, statusMessage, grants, pin, ...behavior } = flattenDefinition(
      getEffectiveVersion(hook).definition,
    );
    const { plugin, base = root, payloadFields } = hook.declaration;
    return JSON.stringify([behavior, plugin?.name, base, payloadFields]);
  };
  const selected = new Map<string, ResolvedHook>();
  for (const hook of hooks.filter(({ skip }) => !skip)) {
    const key = getKey(hook) + getEffectiveVersion(hook).code.pins.map(({ hash }) => hash);
    const previous = selected.get(key);
    const isNative =
      previous?.declaration.source === hook.declaration.source &&
      hook.declaration.definition.dialect === agent &&
      previous.declaration.definition.dialect !== agent;
    if (!previous || (!hook.removed && (previous.removed || isNative))) selected.set(key, hook);
  }
  const covered = new Set([...selected.values()].filter(({ removed }) => !removed).map(getKey));
  return new Set([...selected.values(), ...hooks.filter((hook) => hook.skip && !covered.has(getKey(hook)))]);
}
