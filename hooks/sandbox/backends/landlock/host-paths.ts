// The kernel resolves the argument of `execve` and `chdir` on the host, so those calls need a private directory's
// host path. The supervisor accepts both paths.
import { dirname, join } from "node:path";
import { lookUpCoveringRule } from "../../access.ts";
import type { Observation } from "../../observation.ts";
import type { SandboxSpec } from "../../spec.ts";
import type { View } from "./view.ts";

/** The directories from which tools run programs, relative to HOME, by the variable that moves each. */
const PROGRAM_DIRECTORIES = {
  npm_config_cache: ".npm",
  UV_CACHE_DIR: ".cache/uv",
  UV_PYTHON_INSTALL_DIR: ".local/share/uv/python",
  GOCACHE: ".cache/go-build",
};

/** Returns the environment of `spec`, with host paths for the private directories that programs enter or run from. */
export function toHostEnvironment({ env }: SandboxSpec, view: View): Record<string, string> {
  const directories = [
    ["TMPDIR", "/tmp"] as const,
    ...Object.entries(PROGRAM_DIRECTORIES).map(([name, path]) => [name, join(env.HOME ?? "/", path)] as const),
  ];
  const variables = directories.flatMap(([name, defaultPath]) => {
    const path = env[name] ?? defaultPath;
    return findPrivateSource(path, view) ? [[name, toHostPath(path, view)]] : [];
  });
  // A host program with a rule of its own can be executed only in its original directory. A rule's source, such as
  // the directory of desktop substitutes, is already a host path, even if it is below HOME.
  const hostDirectories = new Set(
    view.rules.values().flatMap(({ kind, path, source }) => (kind === "read" ? [dirname(path), source] : [])),
  );
  const searchPath = env.PATH?.split(":").map((path) => (hostDirectories.has(path) ? path : toHostPath(path, view)));
  return { ...env, ...Object.fromEntries(variables), ...(searchPath && { PATH: searchPath.join(":") }) };
}

/** Returns the host path of `path` if it is in a private directory, and otherwise `path`. */
export function toHostPath(path: string, view: View): string {
  return findPrivateSource(path, view) ?? path;
}

/** Replaces each host path of a rule's source in `observation` with the rule's path. */
export function toSandboxPaths(observation: Observation, { rules }: View): Observation {
  const rulesBySource = new Map(
    rules.values().flatMap((rule) => (rule.source === rule.path ? [] : [[rule.source, rule]])),
  );
  const paths = observation.paths.map((attempt) => {
    const rule = lookUpCoveringRule(attempt.path, rulesBySource);
    return rule ? { ...attempt, path: rule.path + attempt.path.slice(rule.source.length) } : attempt;
  });
  return { ...observation, paths };
}

function findPrivateSource(path: string, { rules }: View): string | undefined {
  const rule = lookUpCoveringRule(path, rules);
  return rule?.kind === "private" ? rule.source + path.slice(rule.path.length) : undefined;
}
