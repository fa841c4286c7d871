import { isAbsolute, normalize } from "node:path";
import { USER_DIRECTORY_VARIABLES } from "../../../agents/variables.ts";
import { isRestrictedVariable } from "../../../policies/variables.ts";

// A case file can come from an unreviewed repository, so its paths, grants and variables must not escape the scratch
// directory.

/** Whether `path`, relative to the project or to `~/`, stays inside that directory. */
export function isScratchPath(path: string): boolean {
  const rest = path.replace(/^~\//, "");
  return !isAbsolute(rest) && !/\0|^\.\.(\/|$)/.test(normalize(rest));
}

/** Whether `grant` gives access only to the scratch project, the scratch HOME or the case's variables. */
export function isScratchGrant(grant: string): boolean {
  const path = /^(?:read|write):(.*)$/s.exec(grant)?.[1];
  return path === undefined
    ? /^(project-write|git-write|read-target|approve|rewrite|desktop|env:\w+)$/.test(grant)
    : isScratchPath(path);
}

/** Whether the user can give `grant` to a test, through an approval or `--grant`. */
export function isTestGrant(grant: string): boolean {
  return isScratchGrant(grant) || /^network(:|$)/.test(grant);
}

/** Whether `name` is a valid variable name that does not affect the lookup of programs, config or state. */
export function isScratchVariable(name: string): boolean {
  return (
    /^[A-Za-z_]\w*$/.test(name) &&
    !isRestrictedVariable(name) &&
    name !== "PATH" &&
    !USER_DIRECTORY_VARIABLES.includes(name)
  );
}
