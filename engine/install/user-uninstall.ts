import type { Declaration } from "../../hooks/discovery/declaration.ts";
import { type Agent, DIALECTS } from "../../schemas/dialects.ts";
import type { Trust } from "../../schemas/verdict.ts";
import type { Environment } from "../../system/paths.ts";
import { stopDaemons } from "../gateway/daemon.ts";
import { isSameHook, listHandlerEntries } from "../gateway/handler-entries.ts";
import { readInstallStatus } from "../gateway/install-status.ts";
import { Backups } from "./backups.ts";
import { readTextFile, runTransaction } from "./files.ts";
import { getInstaller } from "./installers.ts";
import { type InstallPlan, isChange } from "./plan.ts";
import { createRecordEdit } from "./record.ts";
import { createRecoveryEdit, getUserRecoveryPath } from "./recovery.ts";
import { getRouteInstaller } from "./route-installers.ts";
import { createSettingsEdit, groupHandlers, replaceHandlers } from "./settings.ts";
import { findDeclaration, isSameDeclaration, readInstallState, removeProvenance } from "./state.ts";
import { listRestoreEdits } from "./user-record.ts";
import { releaseUserRuntime } from "./user-runtime.ts";

/**
 * Plans moving hooks back to `agent`. A hook that hookcell does not run stays in hookcell's file, since the agent would
 * run it.
 */
export function planUninstall(agent: Agent, env: Environment, getTrust: (hook: Declaration) => Trust): InstallPlan {
  const state = readInstallState(agent, env);
  const { settings } = state;
  const installer = getInstaller(agent);
  const { gatewayHooks, nativeHooks } = readInstallStatus(agent, { env, cwd: "/" });
  const moved = state.movedEntries.map((entry) => {
    const hook = findDeclaration(gatewayHooks, state.hookcellFile, entry);
    // An interrupted install or uninstall leaves a hook in both files.
    const duplicate = nativeHooks.find((candidate) => isSameDeclaration(candidate, hook));
    return {
      entry,
      duplicate,
      name: hook ? `Hook ${hook.id}` : `An invalid ${entry.path[1]} hook`,
      trust: hook && getTrust(hook),
    };
  });
  const restoredHooks = moved.filter(({ trust }) => trust === "trusted" || trust === "modified");
  const restoredEntries = restoredHooks.map(({ entry }) => entry);

  const entries = listHandlerEntries(settings.data);
  const gatewayEntries = entries.filter(({ isGateway }) => isGateway);
  const missingEntries = restoredHooks.flatMap(({ entry, duplicate }) => (duplicate ? [] : entry));
  const groups = groupHandlers(missingEntries).map(({ key, group }) => ({ key, group: removeProvenance(group) }));
  const routeStep = getRouteInstaller(agent).planUninstall(state);
  const settingsEdit = createSettingsEdit(
    settings,
    routeStep.editSettings(
      replaceHandlers(settings.text, gatewayEntries, groups, { keepPositions: installer.keepsPositions }),
    ),
  );
  const hookcellText = replaceHandlers(state.hookcellFile.text, restoredEntries, []);
  const hookcellEdit = createSettingsEdit(
    state.hookcellFile,
    restoredEntries.length > 0 && hookcellText === "{}\n" ? null : hookcellText,
  );
  const originals = restoredEntries.length === moved.length ? listRestoreEdits(state) : undefined;

  const otherEntries = entries.filter(
    (entry) => !restoredHooks.some(({ duplicate }) => duplicate && findDeclaration([duplicate], settings, entry)),
  );
  const step = installer.planUninstall(state, {
    edit: settingsEdit,
    getCombinedText: () => replaceHandlers(settingsEdit.after, [], groupHandlers(gatewayEntries)),
    isRestored: (entry) => !otherEntries.some((other) => isSameHook(other, entry)),
    restoresHandlers: restoredEntries.length > 0,
    restoresOriginals: originals !== undefined,
  });

  const apply = async (): Promise<string | undefined> => {
    const backups = new Backups(state.directories.state);
    await runTransaction(async (transaction) => {
      await step.apply(transaction);
      await routeStep.apply(transaction);
      for (const original of originals?.toReversed() ?? [])
        transaction.apply({ ...original, before: readTextFile(original.path) });
      // Daemons stop before hookcell's file is edited, so that running sessions reload their hooks from the agent's
      // files.
      stopDaemons(state.directories);
      transaction.apply(hookcellEdit);
      transaction.apply(createRecordEdit(state.recordPath, undefined), { backUp: false });
      transaction.apply(createRecoveryEdit(getUserRecoveryPath(state), undefined), { backUp: false });
    }, backups.save);
    routeStep.cleanUp?.();
    await releaseUserRuntime(env);
    for (const { path } of [...state.agentFiles, state.hookcellFile]) {
      backups.collect(path);
      if (originals && (path !== hookcellEdit.path || readTextFile(path) === null)) backups.discard(path);
    }
    return backups.findDirectory();
  };

  const { title } = DIALECTS[agent];
  const notes = moved.flatMap(({ name, trust }) => {
    if (trust === "modified")
      return `${name} has changed since you approved it, and ${title} will run it as it is now.`;
    return trust === "trusted"
      ? []
      : `${name} stays in ${hookcellEdit.path}: hookcell does not run it, and ${title} would.`;
  });
  return {
    changes: [...(originals ?? [settingsEdit]), hookcellEdit].filter(isChange),
    notes: [...notes, ...step.notes, ...routeStep.notes],
    apply,
  };
}
