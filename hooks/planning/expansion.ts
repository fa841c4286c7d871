import { isDefaultVariable, isLikelySecret } from "../../policies/variables.ts";
import { type Agent, DIALECTS } from "../../schemas/dialects.ts";
import type { Environment } from "../../system/paths.ts";

const VARIABLE_REFERENCE = /\$(?:(\w+)|\{(\w+)(?::-([^}]*))?\})/g;

interface ExpansionOptions {
  dialect: Agent;
  isPlugin: boolean;
  env: Environment;
  /** The variables of `env` that the hook may see even if they look secret. */
  grantedVariables: Environment;
  /** Variables whose references are left unexpanded, for `substitutePathVariables` and the shell. */
  pathVariables: ReadonlyMap<string, string>;
}

/**
 * Returns a function that expands `$NAME`, `${NAME}` and `${NAME:-default}` as the hook's agent does. A reference to
 * an unset variable without a default stays as written. A secret that was not granted counts as unset.
 */
export function createExpander(options: ExpansionOptions): (text: string) => string {
  const { dialect, isPlugin, env, grantedVariables, pathVariables } = options;
  if (isPlugin || !DIALECTS[dialect].expandsSettings) return (text) => text;
  return (text) =>
    text.replace(VARIABLE_REFERENCE, (reference, plainName?: string, bracedName?: string, defaultValue?: string) => {
      const name = plainName ?? bracedName ?? "";
      if (pathVariables.has(name)) return reference;
      const value = Object.hasOwn(env, name) ? env[name] : undefined;
      const isVisible =
        value !== undefined &&
        (name === "HOME" ||
          isDefaultVariable(name) ||
          Object.hasOwn(grantedVariables, name) ||
          !isLikelySecret(name, value));
      return isVisible ? value || (defaultValue ?? value) : (defaultValue ?? reference);
    });
}
