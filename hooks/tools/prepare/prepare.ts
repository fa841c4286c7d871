import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { isForbidden } from "../../../policies/grants.ts";
import { HookcellError } from "../../../system/errors.ts";
import { isWithin } from "../../../system/paths.ts";
import type { PackageRequest } from "../../analysis/package-requests.ts";
import { findReachableCode } from "../../analysis/reachable-code.ts";
import { readCurrentFiles, readSnapshotFiles } from "../../analysis/sources.ts";
import { findHookPackageRequests } from "../../analysis/suggest-grants.ts";
import { describeSkipCause } from "../../dispatch/apply-policy.ts";
import { PREPARED_PATHS } from "../../planning/autoload-paths.ts";
import { getHomeKey, isUnsandboxed } from "../../planning/hook-settings.ts";
import { getPreparedMarkerPath } from "../../planning/package-caches.ts";
import { planRun } from "../../planning/plan.ts";
import { listPluginProjects } from "../../planning/plugin-packages.ts";
import { prepareRun } from "../../planning/prepare-run.ts";
import type { AccessRule } from "../../sandbox/access.ts";
import { runInSandbox } from "../../sandbox/run.ts";
import type { ProcessResult } from "../../sandbox/spec.ts";
import { type AnyResolved, getEffectiveVersion } from "../../session/resolve-hook.ts";
import type { HookSession } from "../../session/session.ts";
import { expandRootPlaceholder, getPathRoots } from "../../trust/path-roots.ts";
import { buildRegistrySetupScript } from "./registries.ts";

/**
 * Returns the package requests of the effective version of `hook`. Empty for an unsandboxed hook, which uses the user's
 * caches and network.
 */
export function listPackagesToPrepare(session: HookSession, hook: AnyResolved): PackageRequest[] {
  if (isUnsandboxed(session.getConfig(), hook)) return [];
  const files = hook.approval ? readSnapshotFiles(session.places, hook.approval.code) : readCurrentFiles(hook);
  const root = hook.declaration.plugin?.root ?? "";
  const projectRequests = listPluginProjects(hook, session.places).map(({ manifest, getInstallCommands }) => ({
    text: `the dependencies in ${join(root, manifest)}`,
    commands: getInstallCommands(root),
  }));
  const fragments = findReachableCode(getEffectiveVersion(hook), files);
  return [...projectRequests, ...findHookPackageRequests(session, hook, fragments)];
}

/**
 * Runs `command` to populate the private package cache of `hook`. A package can run an install script, so the sandbox
 * has only network access: none of the hook's grants or variables, and an empty directory in place of the project.
 */
export async function preparePackages(
  session: HookSession,
  hook: AnyResolved,
  command: readonly string[],
  signal: AbortSignal,
): Promise<ProcessResult> {
  const { declaration, policy } = hook;
  if (hook.skip) throw new HookcellError("hook-not-approved", `Hook ${declaration.id} ${describeSkipCause(hook)}`, "");
  if (isForbidden("network", policy.forbidGrants))
    throw new HookcellError("grant-forbidden", "The policy forbids hooks the network.", "See: hookcell policy");

  const { project, places } = session;
  const { definition, code } = getEffectiveVersion(hook);
  const version = { definition, code: { ...code, names: [] } };
  const networkOnlyHook: AnyResolved = {
    ...hook,
    grants: ["network"],
    current: { ...hook.current, ...version },
    approval: hook.approval && { ...hook.approval, ...version },
  };
  const snapshot = session.getSnapshot();
  const run = { payload: {}, cwd: undefined, installPaths: PREPARED_PATHS };
  const { spec } = prepareRun(snapshot, planRun(snapshot, networkOnlyHook, run));
  const pins = code.pins.map(({ path }) => expandRootPlaceholder(path, getPathRoots(declaration, session)));
  const isProjectRule = ({ path }: AccessRule): boolean =>
    project.mountable &&
    (isWithin(path, project.root) || path === project.git?.common) &&
    !pins.some((pin) => pin === path || (pin !== project.root && isWithin(path, pin)));

  const emptyDirectory = mkdtempSync(join(places.state, "prepare-"));
  try {
    const emptyProjectRules: AccessRule[] = project.mountable
      ? [{ kind: "private", path: project.root, source: emptyDirectory }]
      : [];
    const exit = await runInSandbox(
      {
        ...spec,
        argv: ["/bin/sh", "-c", `${buildRegistrySetupScript(session)} && exec "$@"`, "sh", ...command],
        cwd: project.mountable ? project.root : spec.cwd,
        access: [...emptyProjectRules, ...spec.access.filter((rule) => !isProjectRule(rule))],
      },
      {
        timeoutMs: policy.settings["limits.timeout_seconds"] * 1000,
        outputBytes: policy.settings["limits.output_bytes"],
        signal,
      },
    );
    if (exit.kind === "exited" && exit.code === 0)
      writeFileSync(getPreparedMarkerPath(session, getHomeKey(declaration), declaration.id), "");
    return exit;
  } finally {
    rmSync(emptyDirectory, { recursive: true, force: true });
  }
}
