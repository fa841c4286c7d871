import { DEPENDENCY_DIRECTORIES, listProtectedGlobs } from "../../policies/protected-paths.ts";
import type { WriteProtection } from "../sandbox/spec.ts";
import { AGENT_CONFIG_PATHS } from "./masks/project-index.ts";

const PROTECTED_GLOBS = listProtectedGlobs(AGENT_CONFIG_PATHS);

/** `fixedPaths` is the result of `protectPaths`. */
export function planWriteProtection(fixedPaths: readonly string[], stateDirectory: string): WriteProtection {
  return { globs: PROTECTED_GLOBS, dependencyDirectories: DEPENDENCY_DIRECTORIES, fixedPaths, stateDirectory };
}
