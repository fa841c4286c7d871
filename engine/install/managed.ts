import { dirname, join } from "node:path";
import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import { getLockMarkerPath, LOCATIONS } from "../../agents/locations.ts";
import { findNonRootWritablePath } from "../../hooks/discovery/ownership.ts";
import { AGENTS, type Agent } from "../../schemas/dialects.ts";
import type { EventName } from "../../schemas/events.ts";
import { HookcellError } from "../../system/errors.ts";
import { getNestedValue } from "../../system/json.ts";
import { LAUNCHER_NAME, renderLauncher } from "../gateway/launcher.ts";
import { Backups } from "./backups.ts";
import { createExportTimerEdits } from "./export-timer.ts";
import { type FileEdit, readTextFile, runTransaction } from "./files.ts";
import { addManagedGateway, removeManagedGateway } from "./managed-file.ts";
import { type InstallPlan, isChange } from "./plan.ts";
import { createRecordEdit, readRecord } from "./record.ts";
import { createRecoveryEdit } from "./recovery.ts";
import { planRuntime, pruneRuntime, type RuntimePlan } from "./runtime.ts";
import { describeNode, listSharedLibraries } from "./runtime-files.ts";
import { createSettingsEdit, parseJsonc, readSettings, type SettingsFile } from "./settings.ts";

const LAUNCHER_PATH = join(LOCATIONS.hookcell.managedDirectory, LAUNCHER_NAME);
const RUNTIME_DIRECTORY = join(LOCATIONS.hookcell.managedDirectory, "runtime");

/** Only system directories: a user-writable directory in PATH could shadow a program that a managed hook runs. */
const SYSTEM_PATH = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];

/**
 * Plans the gateway's installation for all users of `agent`. Files are written under `root`, but refer to their final
 * paths.
 */
export function planManagedInstall(agent: Agent, root: string, events: readonly EventName[]): InstallPlan {
  assertRootOwned(root);
  const runtime = planRuntime(RUNTIME_DIRECTORY, root);
  const { managedSettings } = AGENT_DEFINITIONS[agent].settings;
  const settings = readSettings(getManagedFilePath(agent, root));
  const entry = { agent, launcher: LAUNCHER_PATH, managed: true, rewake: true, recoveryScript: getRecoveryPath(agent) };
  const after = addManagedGateway(settings, entry, events, managedSettings);
  const change = createSettingsEdit(settings, after, 0o644);
  const { node, script } = runtime;
  const environment = { PATH: [...new Set([dirname(node), ...SYSTEM_PATH])].join(":") };
  const launcher = createLauncherEdit(root, renderLauncher({ environment, node, script }));
  const timer = createExportTimerEdits(root, { node, script, searchPath: environment.PATH });
  const [settingsPath, original] = [getManagedFilePath(agent, "/"), getOriginalText(agent, root, settings)];
  const files = [{ path: settingsPath, before: original, after }];
  const record = createRecordEdit(getRecordPath(agent, root), { files, moved: "" });
  // Users cannot read the record, and audit mode must not start the hooks that the operator had already turned off.
  const isLocked = settings.data[LOCATIONS[agent].managedOnlyKey ?? ""] === true;
  const wasLocked = isLocked && !settings.text?.includes(LAUNCHER_PATH);
  const marker = wasLocked ? [createLockMarkerEdit(agent, root, "")] : [];
  const recovery = createRecoveryEdit(join(root, entry.recoveryScript), {
    settingsPath,
    recordPath: getRecordPath(agent, "/"),
    backupDirectory: openBackups("/").directory,
    enforcedSettings: managedSettings.map((setting) => ({
      ...setting,
      original: getNestedValue(parseJsonc(original), setting.path),
    })),
  });
  const notes = [
    ...runtime.notes,
    ...(isChange(launcher) ? [`The launcher is written to ${launcher.path}.`] : []),
    ...(isChange(recovery) ? [`A script that undoes the install is written to ${recovery.path}.`] : []),
    ...timer.map(({ path }) => `A systemd unit for the hourly heartbeat is written to ${path}.`),
  ];
  async function apply(): Promise<string | undefined> {
    await applyEdits(root, change, [launcher, recovery, ...timer, ...marker, change, record], runtime);
    return openBackups(root).findDirectory();
  }
  return { changes: [change].filter(isChange), notes, apply };
}

/** Node and hookcell are copied unless root owns them, which leaves the destination and the system's libraries. */
function assertRootOwned(root: string): void {
  const copiedPaths = [...describeNode().files.values()];
  const libraries = listSharedLibraries().filter((path) => !copiedPaths.includes(path));
  const paths = root === "/" ? [RUNTIME_DIRECTORY, LAUNCHER_PATH, ...libraries] : libraries;
  const writablePath = paths.values().map(findNonRootWritablePath).find(Boolean);
  if (!writablePath) return;
  throw new HookcellError(
    "install-program-writable",
    `Someone other than root can write ${writablePath}, and so could replace the gateway.`,
    "Make root its owner and only writer or, if it has a library of this Node, use an official build of Node.",
  );
}

export function planManagedUninstall(agent: Agent, root: string): InstallPlan {
  const settings = readSettings(getManagedFilePath(agent, root));
  const change = createSettingsEdit(settings, getOriginalText(agent, root, settings), 0o644);
  const isShared = AGENTS.some(
    (other) => other !== agent && readTextFile(getManagedFilePath(other, root))?.includes(LAUNCHER_PATH),
  );
  const launcher = [createLauncherEdit(root, null)].filter((removal) => !isShared && isChange(removal));
  const timer = isShared ? [] : createExportTimerEdits(root, undefined);
  const notes = [
    ...launcher.map(({ path }) => `${path} is removed. Sessions that still call it are blocked until they restart.`),
    ...timer.map(({ path }) => `${path} is removed.`),
  ];
  const record = createRecordEdit(getRecordPath(agent, root), undefined);
  const recovery = createRecoveryEdit(join(root, getRecoveryPath(agent)), undefined);
  const restoresOriginal = readRecord(record.path)?.files[0]?.after === settings.text;
  async function apply(): Promise<string | undefined> {
    await applyEdits(root, change, [
      change,
      record,
      createLockMarkerEdit(agent, root, null),
      recovery,
      ...timer,
      ...launcher,
    ]);
    const backups = openBackups(root);
    if (restoresOriginal) backups.discard(change.path);
    return backups.findDirectory();
  }
  return { changes: [change].filter(isChange), notes, apply };
}

/**
 * Returns the managed file's text without the gateway: the recorded original, if the file is unchanged since the
 * install.
 */
function getOriginalText(agent: Agent, root: string, settings: SettingsFile): string | null {
  const recordedFile = readRecord(getRecordPath(agent, root))?.files[0];
  return recordedFile?.after === settings.text
    ? recordedFile.before
    : removeManagedGateway(settings, AGENT_DEFINITIONS[agent].settings.managedSettings, recordedFile?.before ?? null);
}

async function applyEdits(
  root: string,
  settingsEdit: FileEdit,
  edits: FileEdit[],
  runtime?: RuntimePlan,
): Promise<void> {
  const backups = openBackups(root);
  try {
    runtime?.apply();
    await runTransaction((transaction) => {
      for (const edit of edits) transaction.apply(edit, { backUp: edit === settingsEdit });
    }, backups.save);
  } finally {
    pruneRuntime(join(root, RUNTIME_DIRECTORY), [readTextFile(join(root, LAUNCHER_PATH))]);
  }
  backups.collect(settingsEdit.path);
}

function createLauncherEdit(root: string, after: string | null): FileEdit {
  const path = join(root, LAUNCHER_PATH);
  return { path, before: readTextFile(path), after, mode: 0o755 };
}

function createLockMarkerEdit(agent: Agent, root: string, after: string | null): FileEdit {
  const path = join(root, getLockMarkerPath(agent));
  return { path, before: readTextFile(path), after, mode: 0o644 };
}

const getManagedFilePath = (agent: Agent, root: string): string =>
  join(root, LOCATIONS[agent].managedDirectory, AGENT_DEFINITIONS[agent].settings.managedFile);
const getRecordPath = (agent: Agent, root: string): string =>
  join(root, LOCATIONS.hookcell.managedDirectory, `installed-${agent}.json`);
const getRecoveryPath = (agent: Agent): string => join(LOCATIONS.hookcell.managedDirectory, `recover-${agent}.pl`);
const openBackups = (root: string): Backups => new Backups(join(root, LOCATIONS.hookcell.managedDirectory));
