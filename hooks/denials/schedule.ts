import { EVENTS } from "../../schemas/events.ts";
import { memoizeByObject } from "../../system/memoize.ts";
import type { SandboxSpec } from "../sandbox/spec.ts";
import { getEffectiveVersion, type ResolvedHook } from "../session/resolve-hook.ts";
import type { HookSession } from "../session/session.ts";

/** The number of consecutive clean runs after which a hook is only sampled. */
export const REQUIRED_CLEAN_RUNS = 3;
export const SAMPLING_INTERVAL = 50;

/** The consecutive clean runs of each hook, with the digest and grants that they had. */
const getStreaks = memoizeByObject((_: HookSession) => new Map<string, { version: string; runCount: number }>());

/** The pool and `getPreloadedSpec` cache by the identity of the result. */
const toObservedSpec = memoizeByObject((spec: SandboxSpec): SandboxSpec => ({ ...spec, observe: true }));

/** Returns `spec` with `observe` set if the next run of `hook` is to be observed. */
export function applyObservation(session: HookSession, hook: ResolvedHook, spec: SandboxSpec): SandboxSpec {
  return !spec.unsandboxed && shouldObserve(session, hook) ? toObservedSpec(spec) : spec;
}

/** Observation delays each file call, so only guards always pay for it. */
export function shouldObserve(session: HookSession, hook: ResolvedHook): boolean {
  const { event, async } = getEffectiveVersion(hook).definition;
  if (EVENTS[event].gate && !async) return true;
  const runCount = getCleanRunCount(session, hook);
  return runCount < REQUIRED_CLEAN_RUNS || runCount % SAMPLING_INTERVAL === 0;
}

/** Counts a run of `hook`. `isClean` means that it neither failed nor refused, and had no undeclined denial. */
export function countRun(session: HookSession, hook: ResolvedHook, isClean: boolean): void {
  const runCount = isClean ? getCleanRunCount(session, hook) + 1 : 0;
  getStreaks(session).set(hook.declaration.id, { version: getVersionKey(hook), runCount });
}

function getCleanRunCount(session: HookSession, hook: ResolvedHook): number {
  const streak = getStreaks(session).get(hook.declaration.id);
  return streak?.version === getVersionKey(hook) ? streak.runCount : 0;
}

function getVersionKey({ approval, digest, grants }: ResolvedHook): string {
  return [approval?.digest ?? digest, ...grants].join("\0");
}
