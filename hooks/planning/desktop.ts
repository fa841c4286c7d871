import { basename, join } from "node:path";
import { memoizeByObject } from "../../system/memoize.ts";
import { resolvePackagePath } from "../../system/package.ts";
import { type Environment, isWithin, resolveRealPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { isSystemPath } from "../../system/system-directories.ts";
import type { AccessRule } from "../sandbox/access.ts";
import type { SandboxSpec } from "../sandbox/spec.ts";
import type { WorkspaceContext } from "./context.ts";
import { filterEnvironment } from "./environment.ts";

/** The programs that hookcell runs for a hook, each with the name of the file to which it may be a symlink. */
const EXECUTABLE_NAMES = {
  "notify-send": "notify-send",
  paplay: "pacat",
  aplay: "aplay",
  "pw-play": "pw-cat",
  "canberra-gtk-play": "canberra-gtk-play",
  tmux: "tmux",
} as const;

export type DesktopProgram = keyof typeof EXECUTABLE_NAMES;

/**
 * Adds the grant `desktop` to `spec`: a request channel, and a script over each installed program that writes to that
 * channel. A program that is not installed stays missing, so `command -v` gives the same result as outside.
 */
export function withDesktop(spec: SandboxSpec, context: WorkspaceContext): SandboxSpec {
  const source = resolvePackagePath("templates/desktop/request.sh");
  const hasTmux = Boolean(context.env.TMUX);
  const programs = [...findDesktopPrograms(context)].filter(
    ([name, path]) => (name !== "tmux" || hasTmux) && tryStat(path),
  );
  const access = programs.map(([, path]): AccessRule => ({ kind: "support", path, source }));
  return {
    ...spec,
    env: { ...getGuardVariables(context.env), ...spec.env },
    access: [...spec.access, ...access],
    desktop: {
      directory: join(context.places.state, "desktop"),
      hasReplies: hasTmux,
      script: source,
      programNames: programs.map(([name]) => name),
    },
  };
}

/** The variables that hooks test before they use tmux. Their sockets stay unreachable. */
const getGuardVariables = memoizeByObject((env: Environment) =>
  filterEnvironment(env, (name) => name === "TMUX" || name === "TMUX_PANE"),
);

/** Returns the real path of each installed program. A project can set PATH, so only system directories count. */
export function findDesktopPrograms({ env, project }: WorkspaceContext): ReadonlyMap<string, string> {
  return findInSearchPath(env, project.root);
}

const findInSearchPath = memoizeByObject((env: Environment, projectRoot: string): Map<string, string> => {
  const directories = [...new Set([...(env.PATH ?? "").split(":"), "/usr/bin"])]
    .filter((directory) => directory.startsWith("/"))
    .map(resolveRealPath)
    .filter(isSystemPath);
  const isInProject = (path: string): boolean => isSystemPath(projectRoot) && isWithin(path, projectRoot);
  const programs = new Map<string, string>();
  for (const [name, executableName] of Object.entries(EXECUTABLE_NAMES)) {
    const path = directories
      .values()
      .map((directory) => `${directory}/${name}`)
      .filter((candidate) => tryStat(candidate))
      .map(resolveRealPath)
      .find((real) => isSystemPath(real) && !isInProject(real) && [name, executableName].includes(basename(real)));
    if (path) programs.set(name, path);
  }
  return programs;
});
