import type { HandlerEntry } from "../../agents/settings.ts";
import type { Declaration } from "../../hooks/discovery/declaration.ts";
import type { Agent } from "../../schemas/dialects.ts";
import { HookcellError } from "../../system/errors.ts";
import type { Environment } from "../../system/paths.ts";
import { stopDaemons } from "../gateway/daemon.ts";
import { listEventsToRegister } from "../gateway/entries.ts";
import { listHandlerEntries } from "../gateway/handler-entries.ts";
import { readInstallStatus } from "../gateway/install-status.ts";
import { Backups } from "./backups.ts";
import { runTransaction } from "./files.ts";
import { getInstaller } from "./installers.ts";
import { type InstallPlan, isChange } from "./plan.ts";
import { buildUserRecoveryConfig, createRecoveryEdit, getUserRecoveryPath } from "./recovery.ts";
import { planRegistration } from "./registration.ts";
import { getRouteInstaller } from "./route-installers.ts";
import { planRuntime } from "./runtime.ts";
import { type HookSelection, selectMovableHooks } from "./selection.ts";
import { createSettingsEdit, groupHandlers, replaceHandlers, type SettingsFile } from "./settings.ts";
import {
  findDeclaration,
  type InstallState,
  isSameDeclaration,
  listInheritedEntries,
  readInstallState,
  withProvenance,
} from "./state.ts";
import { buildUserLauncher, getRuntimeDirectory } from "./user-launcher.ts";
import { createInstallRecordEdit } from "./user-record.ts";
import { pruneUserRuntime } from "./user-runtime.ts";

export interface InstallOptions {
  env: Environment;
  /** The hooks of the project at `cwd` and of the user determine which events are registered. */
  cwd: string;
  /** Returns a reason not to move `hook`, or `undefined`. */
  getHoldReason(hook: Declaration): string | undefined;
  /** Tests whether `hook` is moved with `onFailure: "continue"`. */
  continuesOnFailure?(hook: Declaration): boolean;
  /** If true, the launcher is not rewritten. */
  keepLauncher?: boolean;
}

export interface UserInstallPlan extends InstallPlan, HookSelection {
  /** The project and plugin hooks that the gateway will run from their own files. */
  adopted: Declaration[];
  /** The hooks that nothing will run. */
  stopped: { hook: Declaration; reason?: string }[];
  /** The number of events that get a new or updated gateway entry. */
  registeredEventCount: number;
}

/**
 * Plans moving the user's hooks to hookcell's file and registering the gateway. The hooks must be approved before
 * `apply`.
 */
export function planInstall(agent: Agent, options: InstallOptions): UserInstallPlan {
  const { env, cwd, getHoldReason, keepLauncher } = options;
  // `cwd` is outside any project, because a project's setting disables hooks only in that project.
  const { disabled, nativeHooks } = readInstallStatus(agent, { env, cwd: "/" });
  if (disabled?.cause === "switch")
    throw new HookcellError("install-switched-off", "The gateway would never run.", disabled.message);
  const status = readInstallStatus(agent, { env, cwd });
  const { gatewayHooks } = status;
  const state = readInstallState(agent, env);
  const { settings } = state;
  const installer = getInstaller(agent);
  const routeInstaller = getRouteInstaller(agent);
  const adopted = routeInstaller.listAdoptedHooks(status);
  const { moving, staying } = selectMovableHooks(state, nativeHooks, getHoldReason);
  const listMovedEntries = ({ path }: SettingsFile): HandlerEntry[] =>
    moving.filter(({ hook }) => hook.file === path).map(({ entry }) => entry);

  const runtime = keepLauncher ? undefined : planRuntime(getRuntimeDirectory(state.directories));
  const { launcher, entry } = buildUserLauncher(state, runtime);
  const inherited = listInheritedEntries(state);
  const movingHooks = moving.map(({ hook }) => hook);
  const allGatewayHooks = [...gatewayHooks, ...adopted, ...movingHooks];
  const hookEvents = allGatewayHooks.map(({ definition }) => definition.event);
  hookEvents.push(...inherited.map(({ event }) => event));
  // A launcher from 0.1.0 would consume a wake message without exiting with code 2.
  const canRewake = (keepLauncher ? launcher.before : launcher.after)?.includes("--rewake");
  const rewake = canRewake && allGatewayHooks.some((hook) => hook.rewake);
  const { outdated, missing } = planRegistration(
    listHandlerEntries(settings.data),
    { ...entry, rewake },
    listEventsToRegister(agent, hookEvents, routeInstaller.registersAllEvents),
  );
  const routeStep = routeInstaller.planInstall(state, { entry, cwd, staying: keepLauncher ? undefined : staying });
  const settingsEdit = createSettingsEdit(
    settings,
    routeStep.editSettings(
      replaceHandlers(settings.text, [...outdated, ...listMovedEntries(settings)], missing, {
        keepPositions: installer.keepsPositions,
      }),
    ),
  );
  const hookcellEdit = createSettingsEdit(
    state.hookcellFile,
    addMovedHooks(state, moving, inherited, gatewayHooks, options),
  );
  const step = installer.planInstall(state, {
    edit: settingsEdit,
    getCombinedText: () => replaceHandlers(settings.text, [], missing),
    listMovedEntries,
    isGatewaySkipped: disabled !== undefined,
  });

  const recovery = createRecoveryEdit(getUserRecoveryPath(state), buildUserRecoveryConfig(state, hookcellEdit.after));

  async function apply(): Promise<string | undefined> {
    const backups = new Backups(state.directories.state);
    await runTransaction(async (transaction) => {
      runtime?.apply();
      if (runtime) transaction.apply(launcher, { backUp: false });
      transaction.apply(recovery, { backUp: false });
      // Written first, so that the hooks exist when the agent starts calling the gateway.
      transaction.apply(hookcellEdit);
      assertDiscovered(moving, readInstallStatus(agent, { env, cwd: "/" }).gatewayHooks, hookcellEdit.path);
      await step.apply(transaction);
      await routeStep.apply(transaction);
      transaction.apply(createInstallRecordEdit(state), { backUp: false });
    }, backups.save).finally(() => pruneUserRuntime(state.directories));
    stopDaemons(state.directories);
    for (const { path } of [...state.agentFiles, state.hookcellFile]) backups.collect(path);
    return backups.findDirectory();
  }

  const launcherNotes = !keepLauncher && isChange(launcher) ? [`The launcher is written to ${launcher.path}.`] : [];
  const recoveryNotes = isChange(recovery) ? [`A script that undoes the install is written to ${recovery.path}.`] : [];
  return {
    changes: [settingsEdit, hookcellEdit].filter(isChange),
    notes: [...(runtime?.notes ?? []), ...launcherNotes, ...recoveryNotes, ...step.notes, ...routeStep.notes],
    moving,
    staying,
    adopted,
    stopped: routeInstaller.listStoppedHooks?.(status, movingHooks) ?? [],
    registeredEventCount: missing.length,
    apply,
  };
}

/** Removing a hook from the agent's file would turn it off if discovery did not find it in `hookcellPath`. */
function assertDiscovered(
  moving: HookSelection["moving"],
  gatewayHooks: readonly Declaration[],
  hookcellPath: string,
): void {
  const missing = moving.find(({ hook }) => !gatewayHooks.some(({ id }) => id === hook.id))?.hook;
  if (!missing) return;
  throw new HookcellError(
    "config-invalid",
    `Hook ${missing.id} of ${missing.file} would not load from ${hookcellPath}, so nothing was changed.`,
    "To find the cause, run: hookcell check",
  );
}

/**
 * Returns the text of hookcell's file with `moving` added. A hook that was moved before and restored manually replaces
 * its older copy.
 */
function addMovedHooks(
  state: InstallState,
  moving: HookSelection["moving"],
  inherited: readonly HandlerEntry[],
  gatewayHooks: readonly Declaration[],
  { continuesOnFailure }: InstallOptions,
): string | null {
  const groups = state.agentFiles.flatMap(({ path }) => {
    const entries = moving
      .filter(({ hook }) => hook.file === path)
      .map(({ hook, entry }) =>
        continuesOnFailure?.(hook) ? { ...entry, handler: { ...entry.handler, onFailure: "continue" } } : entry,
      );
    return groupHandlers(entries).map(({ key, group }) => ({ key, group: withProvenance(group, state, path) }));
  });
  const supersededEntries = state.movedEntries.filter((entry) =>
    moving.some(({ hook }) => isSameDeclaration(hook, findDeclaration(gatewayHooks, state.hookcellFile, entry))),
  );
  const copies = groupHandlers(inherited).map(({ key, group }) => ({
    key,
    group: withProvenance(group, state, state.settings.path),
  }));
  return replaceHandlers(state.hookcellFile.text, supersededEntries, [...copies, ...groups]);
}
