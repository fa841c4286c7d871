import { BASH } from "../../../system/bash.ts";
import { skipCaching, TrackedCache } from "../../../system/dependencies.ts";
import { memoizeByObject } from "../../../system/memoize.ts";
import { getProcessCommand } from "../../discovery/declaration.ts";
import type { RunPlan } from "../../planning/plan.ts";
import { readSourceTexts } from "../../planning/runtime-config.ts";
import { selectBackend } from "../../sandbox/spawn.ts";
import type { SandboxSpec } from "../../sandbox/spec.ts";
import { WAIT_AT_BARRIER } from "../../sandbox/start-barrier.ts";
import { getEffectiveVersion, type ResolvedHook } from "../../session/resolve-hook.ts";
import type { HookSession } from "../../session/session.ts";
import { analyzeHookCommand } from "../../trust/command-analysis.ts";
import { readCacheIndex } from "../../trust/compile-caches.ts";
import { expandRootPlaceholder, getPathRoots, PLACEHOLDERS } from "../../trust/path-roots.ts";
import { getHookCacheDirectory } from "../compile-cache/mount.ts";
import { type InterpreterCall, parseInterpreterCall } from "./interpreter-call.ts";
import {
  findProgram,
  getPreloadRule,
  getPreloadVariables,
  isInstalledInterpreter,
  isPlainInterpreter,
  type PreloadContext,
} from "./preload.ts";
import { findScriptCommand } from "./script-command.ts";
import { type LearnedStart, listLearnedStarts } from "./standby/history.ts";
import { addStandbys } from "./standby/spec.ts";
import { createUvScriptSpec } from "./uv-script.ts";

/** A spec belongs to one plan, and so to one version of one hook. */
const getSpecCache = memoizeByObject((_: SandboxSpec) => new TrackedCache<SandboxSpec | undefined>(1));

/** Returns the variant of `plan.spec` whose interpreter or shell implements the start barrier, if there is one. */
export function getPreloadedSpec(session: HookSession, hook: ResolvedHook, plan: RunPlan): SandboxSpec | undefined {
  // A standby or a uv script is started through a remapped path.
  const starts = selectBackend(plan.spec).backend.remapsExecutables ? listLearnedStarts(hook, plan.spec) : [];
  return getSpecCache(plan.spec).get(String(starts.length), () => {
    // Whether a start gets a standby depends on its age, and on counts that each run changes.
    if (starts.length > 0) skipCaching();
    return createPreloadedSpec(session, hook, plan, starts);
  });
}

function createPreloadedSpec(
  session: HookSession,
  hook: ResolvedHook,
  plan: RunPlan,
  starts: readonly LearnedStart[],
): SandboxSpec | undefined {
  const version = getEffectiveVersion(hook);
  const roots = getPathRoots(hook.declaration, session);
  const context: PreloadContext = {
    spec: plan.spec,
    sourceTexts: readSourceTexts(version, plan.sources),
    learnedModules: readCacheIndex(getHookCacheDirectory(session, hook)).modules,
  };
  const { words = [] } = analyzeHookCommand(version.definition, roots.plugin !== undefined);
  const argv = words.map((word) =>
    Object.values(PLACEHOLDERS).some((root) => word.startsWith(root)) ? expandRootPlaceholder(word, roots) : word,
  );
  const command = findScriptCommand(hook, plan, words, argv);
  const uvSpec = command && createUvScriptSpec(command, starts, context);
  if (uvSpec) return uvSpec;

  const call = parseInterpreterCall(command ? [...command.prefix, command.scriptPath] : argv);
  // Any other command could run the hook's code before its event.
  const isWarmable = call?.code.kind === "inline" || (command && call?.words.length === command.prefix.length + 1);
  const interpreterSpec = call && isWarmable ? createInterpreterSpec(hook, call, context) : undefined;
  if (interpreterSpec) return addStandbys(interpreterSpec, call, starts, context);
  if (getProcessCommand(version.definition).args) return undefined;
  return addStandbys(createShellSpec(plan.spec), undefined, starts, context);
}

/** Returns the cold spec with a preload script that blocks the interpreter of `call` on the start barrier. */
function createInterpreterSpec(
  hook: ResolvedHook,
  call: InterpreterCall,
  context: PreloadContext,
): SandboxSpec | undefined {
  const { spec } = context;
  const path = findProgram(call.words[0] ?? "", spec) ?? "";
  const variables = isPlainInterpreter(path) && getPreloadVariables(call, spec.cwd, context);
  if (!variables) return undefined;
  const preloadedSpec = { ...spec, env: { ...spec.env, ...variables }, access: [...spec.access, getPreloadRule()] };
  // A hook could change a server whose files it can write.
  if (!call.interpreter.isForkable || !isInstalledInterpreter(path, spec)) return preloadedSpec;
  // The server must be PID 1. bash replaces itself with a simple command, but dash forks.
  const [shell = "", , command] = spec.argv;
  const needsExec = !getProcessCommand(getEffectiveVersion(hook).definition).args && shell !== BASH;
  const argv = needsExec ? [shell, "-c", `exec ${command?.trimStart()}`] : spec.argv;
  return { ...preloadedSpec, argv, implementsServer: true };
}

/** Returns `spec` with the start barrier prepended to its shell command, on the same line to preserve line numbers. */
function createShellSpec(spec: SandboxSpec): SandboxSpec {
  const [shell = "", , command] = spec.argv;
  const prefix = `${WAIT_AT_BARRIER} exec 3>&-; ${shell === BASH ? "SECONDS=0;" : ""}`;
  return { ...spec, argv: [shell, "-c", prefix + command] };
}
