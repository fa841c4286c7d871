import { sha256 } from "../../../system/hash.ts";
import { memoizeByObject } from "../../../system/memoize.ts";
import type { RunPlan } from "../../planning/plan.ts";
import { readSourceTexts } from "../../planning/runtime-config.ts";
import type { AccessRule } from "../../sandbox/access.ts";
import { getEffectiveVersion, type ResolvedHook } from "../../session/resolve-hook.ts";
import type { HookSession } from "../../session/session.ts";
import type { CodeManifest } from "../../trust/code.ts";
import { ensureCompileCache, getCompileCacheDirectory, getCompiledCodeDirectory } from "../../trust/compile-caches.ts";

/** The mount point of a hook's compile cache. */
export const COMPILED_DIRECTORY = "/run/hookcell/compiled";
export const NODE_CACHE_DIRECTORY = `${COMPILED_DIRECTORY}/node`;

/** Returns `plan` with the compile cache of `hook` mounted read-only. Creates the cache if it is missing. */
export function mountCompileCache(session: HookSession, hook: ResolvedHook, plan: RunPlan): RunPlan {
  const version = getEffectiveVersion(hook);
  const { spec } = plan;
  const hashes = listPinHashes(version.code);
  const cacheDirectory = getHookCacheDirectory(session, hook);
  if (spec.unsandboxed || hashes.length === 0 || !ensureCompileCache(cacheDirectory, hashes)) return plan;
  const rule: AccessRule = {
    kind: "support",
    path: COMPILED_DIRECTORY,
    source: getCompiledCodeDirectory(cacheDirectory),
  };
  // Tools such as tsc and npm keep their own cache unless the variable is set, so other hooks do not get it.
  const usesCache = mentionsNode(readSourceTexts(version, plan.sources)).value && !spec.env.NODE_COMPILE_CACHE;
  const variables = usesCache && { NODE_COMPILE_CACHE: NODE_CACHE_DIRECTORY, NODE_COMPILE_CACHE_READONLY: "1" };
  return { ...plan, spec: { ...spec, env: { ...spec.env, ...variables }, access: [...spec.access, rule] } };
}

/** Hooks never share a cache, so that one hook's runs cannot affect another's. */
export function getHookCacheDirectory({ places }: HookSession, hook: ResolvedHook): string {
  const hashes = listPinHashes(getEffectiveVersion(hook).code);
  return getCompileCacheDirectory(places, sha256([hook.declaration.id, ...hashes].join("\0")));
}

export function listPinHashes({ pins }: CodeManifest): string[] {
  return pins.map(({ hash }) => hash);
}

const mentionsNode = memoizeByObject((texts: readonly string[]) => ({
  value: texts.some((text) => /\bnode(js)?\b/.test(text)),
}));
