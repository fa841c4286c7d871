import { isDefaultVariable, isPassedByReference, isRestrictedVariable } from "../../policies/variables.ts";
import { memoizeByObject } from "../../system/memoize.ts";
import type { Environment } from "../../system/paths.ts";
import { getDeclaredValues } from "../discovery/declaration.ts";
import type { Version } from "../trust/store.ts";
import type { CodeFragment } from "./reachable-code.ts";

const PYTHON_READS = /\b(?:environ(?:\.get\(|\[)|getenv\()["']([A-Za-z_]\w*)/g;
const SHELL_READS = /\$\{?([A-Za-z_]\w*)/g;
const OTHER_READS = /\b(?:env(?:\.get\(|\.|\[)|ENV[[{]|[gG]etenv\()["']?([A-Za-z_]\w*)/g;

/**
 * Returns the variables of `env` that `fragments` read and that the sandbox withholds without an `env:` grant. Reading a
 * variable is not a system call, so a trial cannot observe it.
 */
export function findWithheldVariables(
  env: Environment,
  { definition }: Version,
  fragments: readonly CodeFragment[],
): string[] {
  const declaredValues = getDeclaredValues(definition);
  return [...new Set(fragments.flatMap(listReadVariables))].filter((name) => {
    const value = Object.hasOwn(env, name) ? env[name] : undefined;
    if (!value || Object.hasOwn(declaredValues, name)) return false;
    return !isDefaultVariable(name) && !isRestrictedVariable(name) && !isPassedByReference(name, value);
  });
}

const listReadVariables = memoizeByObject(({ path, text, isShell }: CodeFragment): string[] => {
  const listCaptures = (pattern: RegExp): string[] => Array.from(text.matchAll(pattern), ([, name = ""]) => name);
  const assignedNames = new Set(isShell ? listCaptures(/\b(\w+)=(?!"?\$\{?\1\b)/g) : []);
  const pattern = isShell ? SHELL_READS : path?.endsWith(".py") ? PYTHON_READS : OTHER_READS;
  return listCaptures(pattern).filter((name) => !assignedNames.has(name));
});
