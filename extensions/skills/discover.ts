import { existsSync, readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { getErrorMessage } from "../../system/errors.ts";
import type { ConfigFolder } from "../api/index.ts";
import { isWithinDirectory, readSkill, resolveWithinRoot, type Skill } from "./read.ts";

/** The limits of Codex, for each `skills` directory. */
const MAX_DEPTH = 6;
const MAX_DIRECTORIES = 2000;

/**
 * Loads each SKILL.md below `skills/` in `configDirectories`, most trusted first. An invalid skill is skipped, and
 * reported in `problems`.
 */
export async function discoverSkills(
  configDirectories: readonly ConfigFolder[],
): Promise<{ skills: Skill[]; problems: string[] }> {
  const skills = new Map<string, Skill>();
  const problems: string[] = [];
  // Deduplicate by real path: users symlink one skill into several agents' directories.
  const loadedPaths = new Set<string>();

  async function loadSkill(path: string, configDirectory: ConfigFolder): Promise<void> {
    if (!existsSync(join(path, "SKILL.md")) || loadedPaths.has(realpathSync.native(path))) return;
    const skill = await readSkill(path, configDirectory);
    loadedPaths.add(skill.directory);
    const restriction = configDirectory.getSkillRestriction?.({
      name: skill.name,
      path: realpathSync.native(join(path, "SKILL.md")),
    });
    if (restriction === "disabled") return;
    const existing = skills.get(skill.name);
    if (!existing) skills.set(skill.name, restriction === "user-only" ? { ...skill, userOnly: true } : skill);
    else if (existing.digest !== skill.digest)
      throw new Error(`${existing.directory} has the same name. Rename one of the skills.`);
  }

  for (const configDirectory of configDirectories) {
    const skillsDirectory = join(configDirectory.path, "skills");
    try {
      for (const path of walkDirectories(skillsDirectory, configDirectory.root)) {
        await loadSkill(path, configDirectory).catch((error) =>
          problems.push(`The skill ${path} was skipped. ${getErrorMessage(error)}`),
        );
      }
    } catch (error) {
      problems.push(`Skills in ${skillsDirectory} were skipped. ${getErrorMessage(error)}`);
    }
  }
  return { skills: [...skills.values()], problems };
}

/** Yields the directories below `skillsDirectory`, breadth first. Does not enter one that resolves outside `root`. */
function* walkDirectories(skillsDirectory: string, root: string | null): Generator<string> {
  if (!existsSync(skillsDirectory)) return;
  const visitedPaths = new Set([resolveWithinRoot(skillsDirectory, root)]);
  const queue = [{ directory: skillsDirectory, depth: 1 }];
  let directoryCount = 0;
  for (const { directory, depth } of queue) {
    for (const path of listSubdirectories(directory, depth === 1)) {
      if (++directoryCount > MAX_DIRECTORIES)
        throw new Error(`Only the first ${MAX_DIRECTORIES} directories were searched.`);
      yield path;
      const realPath = realpathSync.native(path);
      if (depth === MAX_DEPTH || visitedPaths.has(realPath) || (root !== null && !isWithinDirectory(realPath, root)))
        continue;
      visitedPaths.add(realPath);
      queue.push({ directory: path, depth: depth + 1 });
    }
  }
}

/** Unless `mustBeReadable` is set, a directory that cannot be read counts as empty. */
function listSubdirectories(directory: string, mustBeReadable: boolean): string[] {
  try {
    return readdirSync(directory)
      .filter((name) => !name.startsWith(".") && name !== "node_modules")
      .sort()
      .map((name) => join(directory, name))
      .filter((path) => existsSync(join(path, "/")));
  } catch (error) {
    if (mustBeReadable) throw error;
    return [];
  }
}
