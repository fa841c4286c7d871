import { statSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import type { ProjectContext } from "../../hooks/discovery/project.ts";
import { chooseBackend } from "../../hooks/sandbox/choose-backend.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { withTempEnvironment } from "./temp-environment.ts";

/** Finds the executable `name` on PATH. Skips files in the project and symlinks that resolve into the project. */
export function findProgram(name: string, context: ProjectContext): string | undefined {
  return listExternalPathEntries(context)
    .map((directory) => join(directory, name))
    .find((file) => {
      const stats = tryStat(file, statSync);
      return stats?.isFile() && stats.mode & 0o111 && !isProjectPath(file, context);
    });
}

/** Runs `program --version` in a sandbox without the project or HOME, so a shim cannot load code from either. */
export function readProgramVersion(program: string, session: HookSession): Promise<string | undefined> {
  const backend = chooseBackend(session.getConfig().managedConfig.policy.settings.sandbox);
  return withTempEnvironment(listExternalPathEntries(session).join(":"), async ({ runProgram }) => {
    const result = await runProgram(resolveRealPath(program), ["--version"], { backend });
    return result.kind === "exited" && result.code === 0 ? /\b\d+\.\d+\.\d+\b/.exec(result.stdout)?.[0] : undefined;
  });
}

function listExternalPathEntries(context: ProjectContext): string[] {
  // npm also adds the node_modules/.bin of every ancestor directory of the project to PATH.
  const isAncestorNpmBin = (directory: string): boolean =>
    directory.endsWith("/node_modules/.bin") &&
    isWithin(context.project.root, resolveRealPath(resolve(directory, "../..")));
  return (context.env.PATH ?? "")
    .split(":")
    .filter(
      (directory) =>
        isAbsolute(directory) && !isProjectPath(resolve(directory), context) && !isAncestorNpmBin(resolve(directory)),
    );
}

function isProjectPath(path: string, { project }: ProjectContext): boolean {
  return project.mountable && [path, resolveRealPath(path)].some((candidate) => isWithin(candidate, project.root));
}
