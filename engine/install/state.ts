import { basename, dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { getUserConfigPaths } from "../../agents/locations.ts";
import type { HandlerEntry } from "../../agents/settings.ts";
import { resolveUserDirectories, type UserDirectories } from "../../agents/user-directories.ts";
import type { Declaration } from "../../hooks/discovery/declaration.ts";
import { getDeclaredValues } from "../../hooks/discovery/declaration.ts";
import type { Agent } from "../../schemas/dialects.ts";
import { sha256 } from "../../system/hash.ts";
import { type Environment, expandPath, isWithin } from "../../system/paths.ts";
import { getGatewayDirectory } from "../gateway/daemon.ts";
import { listHandlerEntries } from "../gateway/handler-entries.ts";
import { isInOtherProfile, isInProfile } from "../gateway/profiles.ts";
import { readSettings, type SettingsFile } from "./settings.ts";

/** The user's files that an install for one agent reads or writes. */
export interface InstallState {
  agent: Agent;
  env: Environment;
  directories: UserDirectories;
  /** The agent's file that contains the gateway's entries. */
  settings: SettingsFile;
  /** All of the agent's user files, starting with `settings`. */
  agentFiles: SettingsFile[];
  /** hookcell's hooks.json. `movedEntries` lists its handlers that were moved from this agent. */
  hookcellFile: SettingsFile;
  movedEntries: HandlerEntry[];
  recordPath: string;
}

export function readInstallState(agent: Agent, env: Environment): InstallState {
  const directories = resolveUserDirectories(env);
  const [settingsPath = "", ...otherPaths] = getUserConfigPaths(agent, directories);
  const settings = readSettings(settingsPath);
  const agentFiles = [settings, ...otherPaths.map((path) => readSettings(path))];
  const hookcellFile = readSettings(getUserConfigPaths("hookcell", directories)[0] ?? "");
  const isFromProfile = ({ group: { movedFrom } }: HandlerEntry): boolean =>
    typeof movedFrom === "string" && isInProfile(movedFrom, agent, directories);
  return {
    agent,
    env,
    directories,
    settings,
    agentFiles,
    hookcellFile,
    movedEntries: listHandlerEntries(hookcellFile.data).filter(isFromProfile),
    recordPath: join(getGatewayDirectory(directories), `${agent}-${sha256(settingsPath).slice(0, 8)}.json`),
  };
}

/**
 * Returns the moved hooks of the profile that this profile was copied from, which the copied gateway entry has been
 * running.
 */
export function listInheritedEntries({
  agent,
  directories,
  settings,
  hookcellFile,
  movedEntries,
}: InstallState): HandlerEntry[] {
  const getGatewayCommand = ({ data }: SettingsFile): unknown =>
    listHandlerEntries(data).find(({ isGateway }) => isGateway)?.handler.command;
  const gatewayCommand = getGatewayCommand(settings);
  if (gatewayCommand === undefined || movedEntries.length > 0) return [];
  return listHandlerEntries(hookcellFile.data).filter(({ group: { movedFrom } }) => {
    if (typeof movedFrom !== "string" || !isInOtherProfile(movedFrom, agent, directories)) return false;
    const directory = dirname(expandPath(movedFrom, directories.home, "/"));
    return getGatewayCommand(readSettings(join(directory, basename(settings.path)))) === gatewayCommand;
  });
}

/**
 * Returns `group` with the fields that preserve its dialect and agent in hookcell's file, and record its source `file`.
 */
export function withProvenance(group: object, { agent, directories: { home } }: InstallState, file: string): object {
  const provenance = {
    dialect: agent,
    hosts: [agent],
    movedFrom: isWithin(file, home) ? `~${file.slice(home.length)}` : file,
  };
  return { ...provenance, ...group, ...provenance };
}

export function removeProvenance(group: object): object {
  return Object.fromEntries(Object.entries(group).filter(([key]) => !["dialect", "hosts", "movedFrom"].includes(key)));
}

/** Tests whether `a` and `b` are versions of one hook. `id` does not cover `env`, which can contain a guard's rules. */
export function isSameDeclaration(a: Declaration, b: Declaration | undefined): boolean {
  return (
    a.id === b?.id && isDeepStrictEqual({ ...getDeclaredValues(a.definition) }, { ...getDeclaredValues(b.definition) })
  );
}

/** Returns the declaration that discovery produced for `entry`, or `undefined` if the handler is invalid. */
export function findDeclaration(
  declarations: readonly Declaration[],
  { path }: SettingsFile,
  entry: HandlerEntry,
): Declaration | undefined {
  return declarations.find(({ file, keyPath }) => file === path && keyPath.join() === entry.path.join());
}
