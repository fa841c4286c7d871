import { dirname, extname, join } from "node:path";
import type { Agent } from "../schemas/dialects.ts";
import { AGENTS } from "../schemas/dialects.ts";
import { FileStamps } from "../system/file-stamps.ts";
import type { ConfigLocations } from "./definition.ts";
import { AGENT_DEFINITIONS } from "./index.ts";
import type { UserDirectories } from "./user-directories.ts";

/** The program that a config file belongs to. */
export type ConfigOwner = Agent | "hookcell";

export const LOCATIONS: Readonly<Record<ConfigOwner, ConfigLocations>> = {
  hookcell: {
    managedDirectory: "/etc/hookcell",
    managed: ["policy.toml", "policy.d/*.toml", "hooks.json"],
    user: ["hooks.json", "config.toml"],
    projectDirectory: ".hookcell",
    project: ["hooks.json"],
  },
  ...(Object.fromEntries(AGENTS.map((agent) => [agent, AGENT_DEFINITIONS[agent].locations])) as Record<
    Agent,
    ConfigLocations
  >),
};

/** The names of the config directories in a project. */
export const PROJECT_CONFIG_DIRECTORIES = Object.values(LOCATIONS).flatMap(
  ({ projectDirectory, isProjectDirectoryShared }) => (isProjectDirectoryShared ? [] : projectDirectory),
);

/** Returns the file whose presence says that `agent` ran only managed hooks before the managed install. */
export function getLockMarkerPath(agent: Agent): string {
  return join(LOCATIONS.hookcell.managedDirectory, `${agent}.was-managed-only`);
}

export function getUserDirectory(owner: ConfigOwner, directories: UserDirectories): string {
  return owner === "hookcell" ? directories.config : directories[owner];
}

export function getUserConfigPaths(owner: ConfigOwner, directories: UserDirectories, stamps?: FileStamps): string[] {
  return expandNames(getUserDirectory(owner, directories), LOCATIONS[owner].user, stamps);
}

export function getProjectConfigPaths(owner: ConfigOwner, directory: string, stamps?: FileStamps): string[] {
  return expandNames(join(directory, LOCATIONS[owner].projectDirectory), LOCATIONS[owner].project, stamps);
}

export function getForeignConfigPaths(owner: ConfigOwner, directory: string): string[] {
  return LOCATIONS[owner].foreignProjectFiles?.map((name) => join(directory, name)) ?? [];
}

/** Resolves `names` against `directory`, and replaces each `NAME/*.EXT` with the files that exist. */
function expandNames(directory: string, names: readonly string[], stamps?: FileStamps): string[] {
  const paths = names.flatMap((name) => {
    if (!name.includes("*")) return join(directory, name);
    try {
      return (stamps ?? new FileStamps()).list(join(directory, dirname(name)), extname(name));
    } catch {
      // The agent cannot list the directory either.
      return [];
    }
  });
  return [...new Set(paths)];
}
