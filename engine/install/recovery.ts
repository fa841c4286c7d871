import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { resolveUserDirectories } from "../../agents/user-directories.ts";
import { sha256 } from "../../system/hash.ts";
import { resolveRealPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { renderFile } from "../../templates/render.ts";
import { getAdoptionRecordPath } from "../gateway/coverage/adoption-record.ts";
import { listHandlerEntries } from "../gateway/handler-entries.ts";
import { isInProfile } from "../gateway/profiles.ts";
import { Backups } from "./backups.ts";
import { type FileEdit, readTextFile } from "./files.ts";
import { getInstaller } from "./installers.ts";
import { parseJsonc } from "./settings.ts";
import type { InstallState } from "./state.ts";

/** The input of `templates/recover.pl`. It has no text of the settings, which can contain secrets. */
export interface RecoveryConfig {
  settingsPath: string;
  recordPath: string;
  backupDirectory: string;
  /** The settings that a managed install enforces, and their earlier values. */
  enforcedSettings?: { path: readonly string[]; value: unknown; original: unknown }[];
  /** hookcell's hooks.json, and the `movedFrom` values of this profile's groups in it. */
  hooksPath?: string;
  movedFrom?: unknown[];
  /** Each handler that was moved, by its digest in hookcell's file, with the agent's approval of it, if any. */
  movedHandlers?: Record<string, { event?: string; hash?: string }>;
  adoptionPath?: string;
  /** The file of an agent that approves handlers by position, and the prefixes of its keys for `settingsPath`. */
  approvals?: { path: string; prefixes: string[] };
}

/** Builds the edit that writes the recovery script at `path`, or deletes it if `config` is undefined. */
export function createRecoveryEdit(path: string, config: RecoveryConfig | undefined): FileEdit {
  const after = config ? renderFile("recover.pl", { config: JSON.stringify(config, null, 2) }) : null;
  return { path, before: readTextFile(path), after, mode: 0o644 };
}

/** The script is not in the state directory, since the loss of that directory is one way for the gateway to break. */
export function getUserRecoveryPath({ agent, env, directories }: InstallState): string {
  const isDefaultProfile = resolveUserDirectories({ HOME: env.HOME })[agent] === directories[agent];
  const suffix = isDefaultProfile ? "" : `-${sha256(directories[agent]).slice(0, 8)}`;
  return join(directories.config, `recover-${agent}${suffix}.pl`);
}

export function hasRecoveryScript(directory: string): boolean {
  return tryStat(directory) !== undefined && readdirSync(directory).some((name) => /^recover-.*\.pl$/.test(name));
}

/** `hookcellText` is the text of hookcell's hooks.json after the install. */
export function buildUserRecoveryConfig(state: InstallState, hookcellText: string | null): RecoveryConfig {
  const { agent, directories, settings, agentFiles, hookcellFile, recordPath } = state;
  const movedEntries = listHandlerEntries(parseJsonc(hookcellText)).filter(
    ({ group: { movedFrom } }) => typeof movedFrom === "string" && isInProfile(movedFrom, agent, directories),
  );
  const installer = getInstaller(agent);
  const realPath = join(resolveRealPath(dirname(settings.path)), basename(settings.path));
  return {
    settingsPath: settings.path,
    recordPath,
    backupDirectory: new Backups(directories.state).directory,
    hooksPath: hookcellFile.path,
    movedFrom: [...new Set(movedEntries.map(({ group }) => group.movedFrom))],
    movedHandlers: Object.fromEntries(
      movedEntries.map((entry) => [
        sha256(JSON.stringify([entry.path[1], entry.group, entry.handler])),
        installer.describeApproval?.(entry) ?? {},
      ]),
    ),
    adoptionPath: getAdoptionRecordPath(agent, directories),
    approvals: installer.keepsPositions
      ? { path: (agentFiles.at(-1) ?? settings).path, prefixes: [...new Set([settings.path, realPath])] }
      : undefined,
  };
}
