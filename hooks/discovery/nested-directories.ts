import { type Dirent, readdirSync } from "node:fs";
import { join } from "node:path";
import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import { LOCATIONS } from "../../agents/locations.ts";
import { resolveUserDirectories } from "../../agents/user-directories.ts";
import { AGENTS, type Agent } from "../../schemas/dialects.ts";
import type { HooksOptions } from "./hooks-options.ts";
import { findProject, type Project } from "./project.ts";

/** The search is breadth-first, so this limit omits only the deepest directories of a large project. */
const MAX_DIRECTORIES = 20_000;
const SKIPPED_NAMES = [".git", "node_modules"];

/**
 * Returns the directories below the working directory of `project` from which `host`, or any agent, can load skills.
 * The cost grows with the project, so this must not run at every event.
 */
export function findNestedDirectories(project: Project, host: Agent | undefined): string[] {
  const configNames = (host ? [host] : AGENTS).flatMap((agent) =>
    AGENT_DEFINITIONS[agent].components ? LOCATIONS[agent].projectDirectory : [],
  );
  const queue = configNames.length > 0 ? project.folders.slice(-1) : [];
  const found = new Set<string>();
  for (const directory of queue) {
    for (const entry of readEntries(directory)) {
      if (configNames.includes(entry.name)) found.add(directory);
      else if (entry.isDirectory() && !SKIPPED_NAMES.includes(entry.name) && queue.length < MAX_DIRECTORIES)
        queue.push(join(directory, entry.name));
    }
  }
  return [...found].filter((directory) => directory !== queue[0]).sort();
}

/** Returns `options` with the `nestedDirectories` of its project, for a command that must see every hook. */
export function addNestedDirectories(options: HooksOptions): HooksOptions {
  const { cwd = process.cwd(), env = process.env, projectRoot, host } = options;
  const project = findProject(cwd, resolveUserDirectories(env).home, projectRoot);
  return { ...options, nestedDirectories: findNestedDirectories(project, host) };
}

function readEntries(directory: string): Dirent[] {
  try {
    return readdirSync(directory, { withFileTypes: true });
  } catch {
    // The agent cannot read the directory either.
    return [];
  }
}
