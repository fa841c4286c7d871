import { mkdirSync } from "node:fs";
import type { Denial } from "../../schemas/verdict.ts";
import { getErrorMessage } from "../../system/errors.ts";
import { findDeniedAttempts } from "../denials/classify.ts";
import { planPackageCaches } from "../planning/caches/plan.ts";
import { ConfigMonitor } from "../planning/config-monitor.ts";
import { getBaseVariables } from "../planning/environment.ts";
import { OFFLINE_VARIABLES } from "../planning/package-caches.ts";
import { prepareSpec } from "../planning/preparation.ts";
import { planResourceLimits } from "../planning/resource-limits.ts";
import { planWorkspace, refreshWorkspace } from "../planning/workspace.ts";
import type { AccessRule } from "../sandbox/access.ts";
import { chooseBackend } from "../sandbox/choose-backend.ts";
import { runInSandbox } from "../sandbox/run.ts";
import type { ProcessResult, RunOptions, SandboxSpec } from "../sandbox/spec.ts";
import type { HookSession } from "../session/session.ts";
import type { ConfigSnapshot } from "../session/snapshot.ts";

/** Runs `command`, which is not a hook, in the project's sandbox. */
export async function execInWorkspace(session: HookSession, command: WorkspaceCommand): Promise<CommandResult> {
  let snapshot: ConfigSnapshot;
  let spec: SandboxSpec;
  try {
    snapshot = session.getSnapshot();
    await refreshWorkspace(snapshot, {
      cwd: command.cwd,
      masks: snapshot.managedConfig.policy.mask,
      isLongLived: true,
    });
    spec = prepareCommand(snapshot, command);
  } catch (error) {
    return { kind: "not-started", why: getErrorMessage(error), stdout: "", stderr: "", planted: [], denials: [] };
  }
  if (command.observe) spec = { ...spec, observe: true };
  const monitor = new ConfigMonitor(snapshot, spec);
  const result = await runInSandbox(spec, { ...command, onUnprotected: monitor.start });
  const planted = [monitor.finish() ?? []].flat();
  const masks = snapshot.managedConfig.policy.mask;
  const attempts = findDeniedAttempts(result, { workspace: snapshot, spec, grants: [], forbiddenGrants: [], masks });
  // Grants apply to hooks and servers only.
  return { ...result, planted, denials: attempts.map(({ operation, target }) => ({ operation, target, grant: null })) };
}

/** `planted` describes the config that appeared during the command, where the sandbox cannot refuse it. */
export type CommandResult = ProcessResult & { planted: string[]; denials: Denial[] };

function prepareCommand(
  snapshot: ConfigSnapshot,
  { argv, write, home, cwd, env, mounts = [] }: WorkspaceCommand,
): SandboxSpec {
  const { places, managedConfig } = snapshot;
  const { settings, mask } = managedConfig.policy;
  const workspace = planWorkspace(snapshot, {
    home: `command:${home}`,
    grants: write ? ["project-write"] : [],
    masks: mask,
    cwd,
  });
  const unsandboxed = settings.sandbox === "off" && managedConfig.blockingProblems.length === 0;
  const caches = planPackageCaches(snapshot, { workspace, masks: mask, isOnline: false, state: undefined });
  const cacheVariables = !unsandboxed && { ...OFFLINE_VARIABLES, ...caches.variables };
  const spec: SandboxSpec = {
    argv,
    cwd: workspace.cwd,
    env: { ...getBaseVariables(snapshot.env, places.home), ...cacheVariables, ...env },
    access: [...workspace.access, ...caches.access, { kind: "read", path: places.spill }, ...mounts.map(toAccessRule)],
    network: "loopback",
    backend: chooseBackend(settings.sandbox),
    stateDirectory: places.state,
    unsandboxed,
    writeProtection: workspace.writeProtection,
    heapBytes: settings["limits.heap_bytes"],
    ...planResourceLimits(settings, workspace.privateDirectory),
  };
  mkdirSync(places.spill, { recursive: true, mode: 0o700 });
  const preparation = [...workspace.preparation, ...caches.preparation];
  return prepareSpec(spec, preparation).spec;
}

function toAccessRule(mount: Mount): AccessRule {
  const { path } = mount;
  if (mount.kind === "hide") return { kind: "deny", path };
  if (mount.from) return { kind: "alias", path, source: mount.from, writable: mount.kind === "write" };
  return { kind: mount.kind, path };
}

/** A host path that a command can access, or one that is hidden from it. */
type Mount =
  | { kind: "read" | "write"; path: string /** The host path to mount at `path`. Default: `path`. */; from?: string }
  | { kind: "hide"; path: string };

/** A command that is not a hook and that runs in the same project sandbox as a hook. */
export interface WorkspaceCommand extends RunOptions {
  argv: readonly string[];
  /**
   * Whether the project is writable. The Git directory, agent and hookcell config, and hook code are always read-only.
   */
  write: boolean;
  /** The key of a private HOME and `/tmp`, which persist across this project's commands with the same key. */
  home: string;
  /** Whether to report what the sandbox denied, in `denials`. Each file call of the command is then slower. */
  observe?: boolean | undefined;
  cwd?: string | undefined;
  env?: Readonly<Record<string, string>> | undefined;
  mounts?: readonly Mount[] | undefined;
}
