import { join, relative, resolve } from "node:path";
import type { ComponentRoot } from "../../agents/components.ts";
import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import { LOCATIONS } from "../../agents/locations.ts";
import type { UserDirectories } from "../../agents/user-directories.ts";
import type { Agent } from "../../schemas/dialects.ts";
import type { ConfigFile } from "../../system/config-file.ts";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import type { Origin } from "./declaration.ts";
import { getFlagSettingsOrigin } from "./flag-settings.ts";
import type { HooksOptions } from "./hooks-options.ts";
import { getProjectScope, type Project } from "./project.ts";

export interface LevelRoot extends ComponentRoot {
  origin: Omit<Origin, "file">;
}

export interface RootContext {
  options: HooksOptions;
  places: UserDirectories;
  project: Project;
  readDocument(file: string, required: boolean): ConfigFile | undefined;
}

/** Returns the directories, other than plugins, from which `agent` loads skills and subagents. */
export function listComponentRoots(agent: Agent, context: RootContext): LevelRoot[] {
  const { options, places, project } = context;
  const { projectDirectory, managedDirectory } = LOCATIONS[agent];
  const flags = AGENT_DEFINITIONS[agent].components?.flags;
  const createRoot = (
    level: LevelRoot["level"],
    directory: string,
    origin: Omit<Origin, "file" | "owner" | "dialect">,
  ): LevelRoot => ({ level, directory, origin: { ...origin, owner: agent, dialect: agent } });
  // The hooks of an added or nested directory get the working directory as their project directory.
  const base = project.folders.at(-1);

  const addedRoots = [...new Set(options.addedDirectories?.map((path) => resolveRealPath(resolve(path))))]
    .filter((path) => path !== places.home && !project.folders.includes(path) && !isWithin(path, places.state))
    .map((path) =>
      createRoot("added", join(path, projectDirectory), {
        source: "project",
        scope: `added:${path}`,
        base,
        named: true,
        launchFlag: flags && [flags.addedDirectory, path],
      }),
    );
  const nestedRoots = (options.nestedDirectories ?? []).flatMap((path) => {
    if (!base || path === base || !isWithin(path, base)) return [];
    const origin = { source: "project", scope: getProjectScope(project, path), base } as const;
    return { ...createRoot("nested", join(path, projectDirectory), origin), subdirectory: relative(base, path) };
  });
  const definitions = options.subagents ? context.readDocument(resolve(options.subagents), true) : undefined;
  const flagRoot = definitions && {
    ...createRoot("flag", definitions.file, {
      ...getFlagSettingsOrigin(definitions.file, project, places),
      named: true,
      launchFlag: flags && [flags.subagents, definitions.file],
    }),
    definitions,
  };
  return [
    createRoot("managed", join(managedDirectory, projectDirectory), { source: "managed", scope: "managed" }),
    createRoot("user", places[agent], { source: "user", scope: "user" }),
    ...project.folders.map((path) =>
      createRoot("project", join(path, projectDirectory), {
        source: "project",
        scope: getProjectScope(project, path),
        base: path,
      }),
    ),
    ...addedRoots,
    ...nestedRoots,
    ...(flagRoot ? [flagRoot] : []),
  ];
}
