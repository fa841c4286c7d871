import { dirname, join, resolve } from "node:path";
import type { FileStamps } from "../../../system/file-stamps.ts";
import { expandPath, resolveRealPath } from "../../../system/paths.ts";
import { tryStat } from "../../../system/stat.ts";
import type { ProjectContext } from "../../discovery/project.ts";
import { listGlobalConfigFiles, parseGitConfig, readConfigText } from "../git-settings.ts";

export interface Repository {
  worktree: string;
  gitDirectory: string;
  hashAlgorithm: "sha1" | "sha256";
  /** The config files that git reads in `worktree`, including the user's and the targets of includes. Some may be missing. */
  configFiles: string[];
  /** The hook directories and programs that git executes, including the targets of links in a hook directory. */
  executedPaths: string[];
}

const MAX_CONFIG_FILES = 32;

/** Reads the repository whose `.git` is in `worktree`, without running git. Records what it read in `stamps`. */
export function readRepository(context: ProjectContext, worktree: string, stamps: FileStamps): Repository {
  const readText = (file: string): string => (stamps.has(file) ? readConfigText(file) : "");
  const dotGit = join(worktree, ".git");
  const reference = tryStat(dotGit)?.isDirectory() ? undefined : /^gitdir: (.*)$/m.exec(readText(dotGit))?.[1];
  const gitDirectory = resolveRealPath(resolve(worktree, reference?.trim() ?? ".git"));
  const commonDirectory = resolve(gitDirectory, reference ? readText(join(gitDirectory, "commondir")).trim() : "");
  const configFiles = new Set([
    ...listGlobalConfigFiles(context),
    join(commonDirectory, "config"),
    join(gitDirectory, "config.worktree"),
  ]);
  const hookDirectories = [join(commonDirectory, "hooks")];
  const programs: string[] = [];
  let hashAlgorithm: Repository["hashAlgorithm"] = "sha1";
  // Iterating over a Set also visits the members that the loop adds.
  for (const file of configFiles) {
    for (const { name, value } of parseGitConfig(readText(file))) {
      const resolveValue = (base: string): string => expandPath(value, context.places.home, base);
      if (name === "core.hookspath") hookDirectories.push(resolveValue(worktree));
      else if (name === "core.fsmonitor" && value.includes("/")) programs.push(resolveValue(worktree));
      else if (name === "extensions.objectformat" && value === "sha256") hashAlgorithm = value;
      else if (/^include(if\..*)?\.path$/.test(name) && configFiles.size < MAX_CONFIG_FILES)
        configFiles.add(resolveValue(dirname(file)));
    }
  }
  const hooks = hookDirectories.flatMap((directory) =>
    listHooks(directory, stamps).filter((hook) =>
      // `core.hooksPath = .` must not make the whole project read-only.
      directory === worktree ? /\/(pre|post|commit|prepare)-[a-z-]+$/.test(hook) : tryStat(hook)?.isSymbolicLink(),
    ),
  );
  const executedPaths = [...hookDirectories.filter((directory) => directory !== worktree), ...programs, ...hooks];
  return {
    worktree,
    gitDirectory,
    hashAlgorithm,
    configFiles: [...configFiles],
    executedPaths: [...new Set([...executedPaths, ...executedPaths.map(resolveRealPath)])],
  };
}

function listHooks(directory: string, stamps: FileStamps): string[] {
  try {
    return stamps.list(directory);
  } catch {
    // `core.hooksPath = /dev/null` disables hooks.
    return [];
  }
}
