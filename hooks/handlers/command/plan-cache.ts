import { TrackedCache } from "../../../system/dependencies.ts";
import { memoizeByObject } from "../../../system/memoize.ts";
import type { RunContext } from "../../planning/context.ts";
import { planRun, type RunPlan } from "../../planning/plan.ts";
import { prepareRun } from "../../planning/prepare-run.ts";
import type { ResolvedHook } from "../../session/resolve-hook.ts";
import type { HookSession } from "../../session/session.ts";
import type { ConfigSnapshot } from "../../session/snapshot.ts";
import { mountCompileCache } from "../compile-cache/mount.ts";

/** A hook has one plan for each directory and transcript that its events name. */
const MAX_PLANS_PER_HOOK = 4;

/** `ConfigSnapshot` covers the config, the policy and the session's environment. */
const getPlanCaches = memoizeByObject((_: ConfigSnapshot) => new WeakMap<object, TrackedCache<RunPlan>>());

/** Returns the prepared plan for a run of `hook`. It is reused until a file that planning read changes. */
export function getRunPlan(
  session: HookSession,
  snapshot: ConfigSnapshot,
  hook: ResolvedHook,
  run: RunContext,
): RunPlan {
  const createPlan = (): RunPlan =>
    mountCompileCache(session, hook, prepareRun(snapshot, planRun(snapshot, hook, run)));
  // `transformSpec` must see every run.
  if (snapshot.options.transformSpec) return createPlan();
  const { declaration, trust, digest, current, approval, grants } = hook;
  const { session_id, transcript_path, agent_transcript_path } = run.payload;
  const key = JSON.stringify([
    [trust, digest, current.code, approval, grants],
    [run.cwd, run.variables, run.installPaths, session_id, transcript_path, agent_transcript_path],
  ]);
  const cache = getPlanCaches(snapshot).getOrInsertComputed(declaration, () => new TrackedCache(MAX_PLANS_PER_HOOK));
  return cache.get(key, createPlan);
}
