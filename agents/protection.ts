import { join } from "node:path";
import { resolveRealPath } from "../system/paths.ts";
import { collectFromAgents } from "./index.ts";
import type { UserDirectories } from "./user-directories.ts";

/** A path that no sandbox may modify. With `entries`, only those entries of `path` are protected. */
export type ProtectedConfig = readonly [path: string, entries?: readonly string[] | undefined];

/** The agents' config, relative to each directory of a project. */
export const PROJECT_CONFIG: readonly ProtectedConfig[] = collectFromAgents<ProtectedConfig>(
  ({ locations, protectedPaths }) => [
    ...protectedPaths.inProject.map((path): ProtectedConfig => [path]),
    [locations.projectDirectory, addConfigFiles(protectedPaths.projectEntries, locations.project)],
  ],
);

/** The agents' credential files, relative to each directory of a project. */
export const PROJECT_CREDENTIALS: readonly string[] = collectFromAgents(({ locations, credentialPaths }) =>
  credentialPaths.projectEntries.map((name) => join(locations.projectDirectory, name)),
);

/** Returns the real paths of the user's config for all agents. */
export function listUserConfig(directories: UserDirectories): ProtectedConfig[] {
  return collectFromAgents<ProtectedConfig>(({ locations, protectedPaths }, agent) => [
    [resolveRealPath(directories[agent]), addConfigFiles(protectedPaths.userEntries, locations.user)],
    ...protectedPaths.inHome.map((path): ProtectedConfig => [resolveRealPath(join(directories.home, path))]),
  ]);
}

/** Returns the real paths of the user's credential files for all agents. */
export function listUserCredentials(directories: UserDirectories): string[] {
  return collectFromAgents(({ credentialPaths }, agent) =>
    credentialPaths.userEntries.map((name) => resolveRealPath(join(directories[agent], name))),
  );
}

/** A pattern such as `NAME/*.json` protects the whole of `NAME`. */
function addConfigFiles(entries: readonly string[] | "all", files: readonly string[]): string[] | undefined {
  return entries === "all" ? undefined : [...new Set([...files.map((file) => file.replace(/\/.*/, "")), ...entries])];
}
