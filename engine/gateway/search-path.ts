import { join, resolve } from "node:path";
import { LOCATIONS } from "../../agents/locations.ts";
import type { Project } from "../../hooks/discovery/project.ts";
import { DEFAULTS } from "../../policies/policy.ts";
import { INSTALLED_PATH_VARIABLE } from "../../policies/search-path.ts";
import type { Agent } from "../../schemas/dialects.ts";
import { isProblem, readConfigFile } from "../../system/config-file.ts";
import { isRecord } from "../../system/errors.ts";
import { type Environment, isWithin, resolveRealPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";

/**
 * Returns `env` with `sessionPath` merged into the PATH from `install`. A directory that `project` may have chosen
 * comes last, so that it can add a program but cannot replace one that a guard runs.
 */
export function addSessionPath(env: Environment, sessionPath: string, agent: Agent, project: Project): Environment {
  const installedPath = env.PATH ?? "";
  // `/proc/self/cwd` is another name for the project.
  const sessionDirectories = sessionPath
    .split(":")
    .filter((directory) => directory.startsWith("/") && !isWithin(resolve(directory), "/proc"));
  const isSetByProject = hasProjectSearchPath(agent, project);
  const activatedDirectories = [env.VIRTUAL_ENV, env.CONDA_PREFIX].flatMap((prefix) =>
    prefix ? join(prefix, "bin") : [],
  );
  const isInProject = (directory: string): boolean =>
    project.mountable && [resolve(directory), resolveRealPath(directory)].some((path) => isWithin(path, project.root));
  const userDirectories = sessionDirectories.filter(
    (directory) => !isSetByProject && (activatedDirectories.includes(directory) || !isInProject(directory)),
  );
  const directories = new Set([...userDirectories, ...installedPath.split(":"), ...sessionDirectories]);
  return { ...env, PATH: [...directories].filter(Boolean).join(":"), [INSTALLED_PATH_VARIABLE]: installedPath };
}

/** Whether a config file of `agent` in `project` sets PATH. One that cannot be parsed may do so. */
function hasProjectSearchPath(agent: Agent, project: Project): boolean {
  const { projectDirectory, project: names } = LOCATIONS[agent];
  return [...project.folders, ...(project.mountable ? [project.checkout] : [])]
    .flatMap((directory) => names.map((name) => join(directory, projectDirectory, name)))
    .filter((file) => tryStat(file))
    .some((file) => {
      const config = readConfigFile(file, DEFAULTS["limits.config_bytes"]);
      return isProblem(config) || (isRecord(config.data.env) && Object.hasOwn(config.data.env, "PATH"));
    });
}
