import type { UserDirectories } from "../../agents/user-directories.ts";
import type { Environment } from "../../system/paths.ts";
import { getEffectiveVersion, type ResolvedHook } from "../session/resolve-hook.ts";
import { toCodeFragments } from "./reachable-code.ts";
import { readCurrentFiles, readSnapshotScripts } from "./sources.ts";
import { findWithheldVariables } from "./withheld-variables.ts";

/** Returns the withheld variables of `env` that the command of `hook`, or a script that the command names, reads. */
export function findEntryVariables(env: Environment, directories: UserDirectories, hook: ResolvedHook): string[] {
  const version = getEffectiveVersion(hook);
  const isScript = (path: string): boolean => version.code.scripts.some((script) => script.path === path);
  const scripts = hook.approval ? readSnapshotScripts(directories, version.code) : readCurrentFiles(hook, isScript);
  return findWithheldVariables(env, version, toCodeFragments(version.definition, scripts));
}
