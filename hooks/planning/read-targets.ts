import { EVENTS } from "../../schemas/events.ts";
import { isWithin } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import type { ProjectContext } from "../discovery/project.ts";
import { findCoveringRule, isHostPathVisible } from "../sandbox/access.ts";
import type { SandboxSpec } from "../sandbox/spec.ts";
import { getEffectiveVersion, type ResolvedHook } from "../session/resolve-hook.ts";
import { type CallPath, listCallPaths, type ToolCall } from "./call-paths.ts";
import { listAutoloadPaths } from "./isolation.ts";

/** The directories that the sandbox itself provides. */
export const RESERVED_DIRECTORIES = ["/proc", "/dev", "/sys", "/run/hookcell"];

/** Startup time is quadratic in the number of rules. */
const MAX_TARGET_COUNT = 32;

/** The files among the autoload paths that hold secrets, and that no shell or interpreter of a hook loads. */
const SECRET_AUTOLOAD_PATH =
  /\/(\.(ssh|aws|kube|docker|m2|gradle)|\.config\/gh)(\/|$)|\/(\.(npm|bash|zsh)rc|credentials(\.toml)?)$/;

/**
 * Returns the files that `call` names, that `spec` hides, and that the grant `read-target` lets `hook` read. A directory
 * is never a target, because one call could then expose all of HOME.
 */
export function listReadTargets(
  { places }: Pick<ProjectContext, "places">,
  hook: ResolvedHook,
  spec: SandboxSpec,
  call: ToolCall,
): CallPath[] {
  const { access } = spec;
  const isToolEvent = EVENTS[getEffectiveVersion(hook).definition.event].match === "tool_name";
  if (spec.unsandboxed || !isToolEvent || !hook.grants.includes("read-target")) return [];
  const excludedDirectories = [places.state, ...RESERVED_DIRECTORIES];
  const isHidden = ({ path, type }: CallPath["lookup"][number]): boolean =>
    type !== "directory" && !isHostPathVisible(path, access);
  return listCallPaths(call, places.home)
    .filter(
      (target) =>
        target.type === "file" &&
        target.lookup.some(isHidden) &&
        !target.lookup.some(({ path }) => excludedDirectories.some((directory) => isWithin(path, directory))) &&
        tryStat(target.path)?.isFile() &&
        !target.lookup.some((entry) => isHidden(entry) && isCodePath(entry.path, spec, places.home)),
    )
    .slice(0, MAX_TARGET_COUNT);
}

/** Returns `spec` with read-only access to `targets`. If all are visible already, returns `spec` itself. */
export function addReadTargets(spec: SandboxSpec, targets: readonly CallPath[]): SandboxSpec {
  const paths = new Set(targets.map(({ path }) => path).filter((path) => !isHostPathVisible(path, spec.access)));
  if (paths.size === 0) return spec;
  return { ...spec, access: [...spec.access, ...Array.from(paths, (path) => ({ kind: "read" as const, path }))] };
}

/** Whether a file at `path` would replace approved code, or be loaded implicitly by a program of the hook. */
function isCodePath(path: string, { access, cwd, env }: SandboxSpec, homePath: string): boolean {
  if (findCoveringRule(path, access)?.kind === "snapshot") return true;
  if (SECRET_AUTOLOAD_PATH.test(path)) return false;
  const pinnedPaths = access.flatMap((rule) => (rule.kind === "snapshot" ? rule.path : []));
  const autoloadPaths = listAutoloadPaths({ workspace: { homePath, cwd }, searchPath: env.PATH ?? "", pinnedPaths });
  return autoloadPaths.values().some((autoloadPath) => isWithin(path, autoloadPath));
}
