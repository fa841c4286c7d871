import { rmSync } from "node:fs";
import { join } from "node:path";
import { toRecord } from "../../agents/plugins.ts";
import {
  AGENT_HANDLER_TYPES,
  getModId,
  isInSkillsDirectory,
  isModDirectory,
  listPluginDirectories,
  requiresSkillCopy,
} from "../../engine/gateway/coverage/claude-mod.ts";
import { buildGatewayGroup, type GatewayEntry, listEventsToRegister } from "../../engine/gateway/entries.ts";
import { listHandlerEntries } from "../../engine/gateway/handler-entries.ts";
import { getInstallStatus, type InstallStatus } from "../../engine/gateway/install-status.ts";
import { FLAG_SETTINGS_VARIABLE, parseLaunchFlags } from "../../engine/gateway/launch-flags.ts";
import { LAUNCHER_NAME } from "../../engine/gateway/launcher.ts";
import { buildModFiles, createModName } from "../../engine/install/claude-mod-files.ts";
import { runTransaction } from "../../engine/install/files.ts";
import { withInstallLock } from "../../engine/install/lock.ts";
import { planRuntime } from "../../engine/install/runtime.ts";
import { groupHandlers } from "../../engine/install/settings.ts";
import { findDeclaration, type InstallState, readInstallState } from "../../engine/install/state.ts";
import { buildUserLauncher, getRuntimeDirectory } from "../../engine/install/user-launcher.ts";
import { EXEC_LOCK_NAME, getExecDirectory, pruneUserRuntime } from "../../engine/install/user-runtime.ts";
import { loadConfig } from "../../hooks/discovery/config.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { acquireLock } from "../../system/database.ts";
import { HookcellError } from "../../system/errors.ts";
import { parseClaudeArguments } from "./claude-arguments.ts";
import { buildSkillCopies } from "./claude-skills.ts";
import type { LaunchPlan } from "./launch-plans.ts";

/**
 * Plans three flags. `--managed-settings` stops the hooks of all settings files. `--plugin-dir` loads a temporary
 * plugin with the gateway's entries and the mod that restricts other plugins. `--settings` pins that plugin on.
 */
export async function planClaudeLaunch(session: HookSession, args: string[]): Promise<LaunchPlan> {
  const { settings, rest } = parseClaudeArguments(args);
  const flagOptions = parseLaunchFlags("claude", args, { cwd: process.cwd(), env: session.env });
  const config = loadConfig({ ...session.options, ...flagOptions });
  const status = getInstallStatus("claude", config, { entry: "exec" });
  if (status.exclusive) return { args };
  assertLockIsHonored(status);

  const state = readInstallState("claude", session.env);
  const directory = join(getExecDirectory(state.directories), createModName());
  const runtime = planRuntime(getRuntimeDirectory(state.directories));
  const { launcher, entry: userEntry } = buildUserLauncher(state, runtime);
  const variables = [...(userEntry.variables ?? []), `${FLAG_SETTINGS_VARIABLE}=${flagOptions.settings ?? ""}`];
  const entry = { ...userEntry, launcher: join(directory, LAUNCHER_NAME), exec: true, variables };
  const { hooks, ...userSettings } = settings["--settings"] ?? {};
  const installedMods = listPluginDirectories(state.settings.data).filter(isModDirectory);
  const pinnedSettings = {
    ...getStatusLineOverride(session, state),
    ...userSettings,
    disableAllHooks: false,
    // A project could set this variable to a program, which would run instead of the gateway's entries.
    env: {
      CLAUDE_CODE_SHELL_PREFIX:
        session.env.CLAUDE_CODE_SHELL_PREFIX ?? toRecord(state.settings.data.env).CLAUDE_CODE_SHELL_PREFIX ?? "",
      ...toRecord(userSettings.env),
    },
    enabledPlugins: {
      ...toRecord(userSettings.enabledPlugins),
      ...Object.fromEntries(installedMods.map((mod) => [getModId(mod), false])),
      [getModId(directory)]: true,
    },
  };
  const settingsPath = join(directory, "flag-settings.json");
  const skillHooks = status.nativeHooks.filter((hook) => requiresSkillCopy(hook) && !status.route.isLockExempt(hook));
  const skillsDirectory = join(directory, "skill-copies");
  const skillCopies = buildSkillCopies(skillsDirectory, skillHooks);
  const files = buildModFiles(directory, entry, state, {
    hooks: buildPluginHooks(entry, state, status, hooks),
    replacedSkills: skillHooks.flatMap(({ activation }) => activation?.name ?? []),
  });
  files.set(settingsPath, JSON.stringify(pinnedSettings));
  const releaseLock = await withInstallLock(session.env, async () => {
    runtime.apply();
    await runTransaction(({ apply }) => {
      apply({ ...launcher, path: entry.launcher, before: null });
      for (const [path, after] of [...files, ...skillCopies]) apply({ path, before: null, after, mode: 0o600 });
    });
    const release = acquireLock(join(directory, EXEC_LOCK_NAME), 0);
    pruneUserRuntime(state.directories);
    return release;
  });

  const managedSettings = settings["--managed-settings"] ?? {};
  const lock = managedSettings.strictPluginOnlyCustomization ?? [];
  const strictPluginOnlyCustomization = Array.isArray(lock) ? [...new Set([...lock, "hooks"])] : lock || ["hooks"];
  return {
    args: [
      ...(skillCopies.size > 0 ? ["--add-dir", skillsDirectory] : []),
      ...["--plugin-dir", directory, "--settings", settingsPath],
      ...["--managed-settings", JSON.stringify({ ...managedSettings, strictPluginOnlyCustomization }), ...rest],
    ],
    notices: listNotices(status),
    // The copy of the program stays for the next session, and for SessionEnd hooks that outlive this one.
    cleanUp() {
      releaseLock();
      rmSync(directory, { recursive: true, force: true });
    },
  };
}

function listNotices({ nativeHooks, route, context }: InstallStatus): string[] {
  return [
    ...nativeHooks.flatMap((hook) => {
      const { isStopped, reason } = route.assignRunner(hook);
      return isStopped ? `Hook ${hook.id} in ${hook.file} does not run, because ${reason}.` : [];
    }),
    ...context.config.discovery.installations
      .filter(isInSkillsDirectory)
      .map(
        ({ root }) =>
          `Only the hooks, and the skills that have hooks, of the plugin in ${root} are available. To load all of it, add --plugin-dir with that path.`,
      ),
  ];
}

/** Claude Code drops `--managed-settings` if an administrator's settings exist, unless they allow the merge. */
function assertLockIsHonored({ managedDocuments: documents }: InstallStatus): void {
  const adminFile = documents.find(({ data }) => Object.keys(data).length > 0)?.file;
  if (!adminFile || documents.some(({ data }) => data.parentSettingsBehavior === "merge")) return;
  throw new HookcellError(
    "install-switched-off",
    `With ${adminFile}, Claude Code ignores the flag that stops a project's hooks.`,
    'An administrator can set "parentSettingsBehavior" to "merge", or run: hookcell install claude --managed',
  );
}

/** Returns the gateway's entries, and the user's handlers that Claude Code must still run, since only plugins' hooks load. */
function buildPluginHooks(entry: GatewayEntry, { settings }: InstallState, status: InstallStatus, flagHooks: unknown) {
  const { gatewayHooks, directHooks } = status;
  const rewake = gatewayHooks.some((hook) => hook.rewake);
  const hookEvents = gatewayHooks.map(({ definition }) => definition.event);
  const groups = [
    ...listEventsToRegister(entry.agent, hookEvents, true).map((key) => ({
      key,
      group: buildGatewayGroup({ ...entry, rewake }, key),
    })),
    ...groupHandlers(listHandlerEntries(settings.data).filter((item) => findDeclaration(directHooks, settings, item))),
    ...groupHandlers(
      listHandlerEntries({ hooks: flagHooks }).filter(({ handler }) =>
        AGENT_HANDLER_TYPES.includes(String(handler.type)),
      ),
    ),
  ];
  const groupsByKey = Map.groupBy(groups, ({ key }) => key);
  return Object.fromEntries(groupsByKey.entries().map(([key, items]) => [key, items.map(({ group }) => group)]));
}

/** A project's `statusLine` is a command that Claude Code would run outside the sandbox, so the user's replaces it. */
function getStatusLineOverride(session: HookSession, { settings }: InstallState): object {
  const isSetElsewhere = session
    .getConfig()
    .discovery.documents.values()
    .some(({ file, data }) => file !== settings.path && data.statusLine !== undefined);
  return isSetElsewhere ? { statusLine: settings.data.statusLine ?? { type: "command", command: "true" } } : {};
}
