import { join } from "node:path";
import { getGrantValues } from "../../policies/grants.ts";
import { getFixedSearchPath } from "../../policies/search-path.ts";
import { EVENTS } from "../../schemas/events.ts";
import { tryStat } from "../../system/stat.ts";
import { getDeclaredValues } from "../discovery/declaration.ts";
import { chooseBackend } from "../sandbox/choose-backend.ts";
import { withProxy } from "../sandbox/proxy.ts";
import type { SandboxSpec } from "../sandbox/spec.ts";
import { type AnyResolved, getEffectiveVersion } from "../session/resolve-hook.ts";
import { analyzeHookCommand } from "../trust/command-analysis.ts";
import { expandRootPlaceholder, getPathRoots, getPathVariables, type PathRoots } from "../trust/path-roots.ts";
import { buildArgv } from "./argv.ts";
import { planPackageCaches } from "./caches/plan.ts";
import { findAgentLocation } from "./checkouts.ts";
import type { PlanningContext, RunContext } from "./context.ts";
import { planDataMounts } from "./data-mounts.ts";
import { withDesktop } from "./desktop.ts";
import { planEnvFile } from "./env-file.ts";
import { getHomeKey, getTimeoutMs, isUnsandboxed } from "./hook-settings.ts";
import { HookState } from "./hook-state.ts";
import { enableImportRules } from "./import-rules.ts";
import { isolateAutoloadPaths, listAutoloadPaths } from "./isolation.ts";
import { planPluginData } from "./plugin-data.ts";
import { planPluginPackages } from "./plugin-packages.ts";
import type { PreparationStep } from "./preparation.ts";
import { planResourceLimits } from "./resource-limits.ts";
import { planVariables } from "./run-variables.ts";
import { ignoreProjectConfig, readSourceTexts } from "./runtime-config.ts";
import { checkShadowedModules } from "./shadowed-modules.ts";
import type { InstallTargets } from "./shared-installs.ts";
import { planCodeMounts } from "./snapshot-mounts.ts";
import { selectStartDirectory } from "./start-directory.ts";
import { getTranscriptRules } from "./transcripts.ts";
import { planSharedWorkspace } from "./workspace.ts";

/** The parameters of a run that are fixed before the event's payload is sent. */
export interface RunPlan {
  spec: SandboxSpec;
  /** The granted variables, whose values are redacted from the hook's output. */
  secrets: Record<string, string>;
  /** The host path of each of the hook's scripts. */
  sources: string[];
  /** Path of a pinned file that a script references but that is not mounted at its original path, if any. */
  missingDependency: string | undefined;
  timeoutMs: number;
  /** The argument for `shareInstalls` after the run. */
  installTargets: InstallTargets | undefined;
}

/** A plan whose paths may not exist until `prepareRun` has performed `preparation`. */
export interface UnpreparedPlan {
  plan: RunPlan;
  preparation: PreparationStep[];
  hookId: string;
  /** Whether the run can block its event. */
  isGuard: boolean;
}

/** Computes the plan for one run of `hook`. Reads the file system, but does not modify it. */
export function planRun(context: PlanningContext, hook: AnyResolved, run: RunContext): UnpreparedPlan {
  const { declaration, grants, policy } = hook;
  const version = getEffectiveVersion(hook);
  const { definition, code } = version;
  const { places } = context;
  const roots = getPathRoots(declaration, context);
  const unsandboxed = isUnsandboxed(context, hook);
  // As with "off", a user's setting that the managed policy allows also applies to managed hooks.
  const backend = chooseBackend(context.managedConfig.policy.settings.sandbox);
  const isGuard = definition.kind === "hook" && EVENTS[definition.event].gate === true && !definition.async;
  const hosts = unsandboxed || grants.includes("network") ? [] : getGrantValues(grants, "network");
  const start = selectStartDirectory(code, roots, findAgentLocation(context, run.cwd, unsandboxed));
  const cwd = start.directory;

  const programs = [...listPrograms(hook, roots), ...(hosts.length > 0 ? [process.execPath] : [])];
  const workspaceOptions = {
    home: getHomeKey(declaration),
    grants,
    masks: policy.mask,
    programs,
    cwd,
    searchPath: getFixedSearchPath(context.env, declaration.source),
    isUserOwned: declaration.source === "managed" || declaration.source === "user",
  };
  const workspace = unsandboxed ? undefined : planSharedWorkspace(context, workspaceOptions);
  const access = [...(workspace?.access ?? [])];
  const codeLocation = planCodeMounts(hook, roots, start.roots, places, workspace && access);
  const pluginData = planPluginData(declaration, places.state, unsandboxed);
  const envFile = planEnvFile(hook, context.env);
  access.push(...getTranscriptRules(run, places.state), ...pluginData.access, ...envFile.access);
  const preparation = [workspace, codeLocation, pluginData, envFile].flatMap((part) => part?.preparation ?? []);

  const pathVariables = new Map([...getPathVariables(codeLocation.roots), ...pluginData.variables]);
  const { env, secrets, expandVariables } = planVariables(context, hook, pathVariables);
  Object.assign(env, envFile.variables, run.variables);
  const pinnedPaths = [
    ...code.pins.map(({ path }) => expandRootPlaceholder(path, codeLocation.roots)),
    ...codeLocation.mirroredPaths,
  ];
  // `planCodeMounts` uses this directory for a snapshot that cannot be mounted at its original path.
  const snapshotDirectory = unsandboxed ? join(places.state, "code") : "/run/hookcell/code";
  const { words, sources, missingDependency } = codeLocation;
  const guard = isGuard
    ? { sourceTexts: readSourceTexts(version, sources), approvedAt: getApprovalTime(hook) }
    : undefined;
  Object.assign(
    env,
    enableImportRules(env, { pinnedPaths: [snapshotDirectory, ...pinnedPaths], guard, access: workspace && access }),
  );

  const state = workspace && new HookState(workspace.privateDirectory, declaration.id);
  let installTargets: InstallTargets | undefined;
  if (workspace && state) {
    const isOnline = grants.includes("network") || hosts.length > 0;
    const caches = planPackageCaches(context, { workspace, masks: policy.mask, isOnline, state });
    access.push(...caches.access);
    preparation.push(...caches.preparation);
    for (const [name, value] of Object.entries(caches.variables))
      if (!Object.hasOwn(getDeclaredValues(definition), name)) env[name] = value;
    preparation.push(
      ...planPluginPackages(hook, {
        places,
        access,
        root: codeLocation.roots.plugin,
        privateDirectory: workspace.privateDirectory,
        isGuard,
        installsPackages: ({ managerPattern }) =>
          run.installPaths !== undefined || readSourceTexts(version, sources).some((text) => managerPattern.test(text)),
      }),
      ...planDataMounts(context, hook, { access, workspace, isGuard }),
    );
    const options = {
      state,
      workspace,
      pinnedPaths,
      toolDirectories: caches.toolDirectories,
      searchPath: env.PATH ?? "",
      requiredNames: run.installPaths ?? [],
    };
    const isolation = isolateAutoloadPaths(access, options);
    access.push(...isolation.access);
    preparation.push(...isolation.preparation);
    if (definition.kind === "hook" && EVENTS[definition.event].sharesInstalls)
      installTargets = { state, homePath: workspace.homePath, paths: listAutoloadPaths(options) };
  }
  if (guard)
    for (const [name, value] of Object.entries(ignoreProjectConfig(code, guard.sourceTexts, env, { state, access })))
      env[name] ??= value;

  // Expanding a script's path would run a file other than the one that was pinned.
  const commandWords = code.scripts.some(({ written }) => written.includes("$")) ? words : words.map(expandVariables);
  const directSpec: SandboxSpec = {
    argv: buildArgv(definition, commandWords, pathVariables, env),
    cwd: workspace?.cwd ?? [cwd, roots.project].find((path) => path && tryStat(path)?.isDirectory()) ?? "/",
    env,
    access,
    network: grants.includes("network") ? "host" : "none",
    background: grants.includes("background"),
    backend,
    stateDirectory: places.state,
    unsandboxed,
    writeProtection: workspace?.writeProtection,
    heapBytes: policy.settings["limits.heap_bytes"],
    ...(workspace &&
      planResourceLimits(
        policy.settings,
        workspace.privateDirectory,
        pluginData.access.map(({ path }) => path),
      )),
  };
  if (guard) checkShadowedModules(declaration, { ...guard, directories: [directSpec.cwd, roots.project], pinnedPaths });
  const hasDesktop = grants.includes("desktop") && !unsandboxed && definition.kind === "hook";
  const localSpec = hasDesktop ? withDesktop(directSpec, context) : directSpec;
  const spec = hosts.length > 0 ? withProxy(localSpec, hosts) : localSpec;
  const plan: RunPlan = {
    spec,
    secrets,
    sources,
    missingDependency,
    timeoutMs: getTimeoutMs(hook),
    installTargets,
  };
  return { plan, preparation, hookId: declaration.id, isGuard };
}

/**
 * Returns the approval time in milliseconds since the epoch. For a managed hook, that is the ctime of its config file.
 * A hook that needs no approval has no cutoff.
 */
function getApprovalTime({ approval, declaration }: AnyResolved): number {
  const managedAt = declaration.source === "managed" ? tryStat(declaration.file)?.ctimeMs : undefined;
  return approval?.approvedAt ?? managedAt ?? Number.MAX_SAFE_INTEGER;
}

/** Returns the interpreters that the command or scripts of `hook` reference by path. */
function listPrograms(hook: AnyResolved, roots: PathRoots): string[] {
  const { definition, code } = getEffectiveVersion(hook);
  const { programs } = analyzeHookCommand(definition, roots.plugin !== undefined);
  return [...programs.map((path) => expandRootPlaceholder(path, roots)), ...(code.programs ?? [])];
}
