import type { Source } from "../schemas/verdict.ts";
import type { Environment } from "../system/paths.ts";

/** The gateway sets this variable to the PATH that `install` recorded. */
export const INSTALLED_PATH_VARIABLE = "HOOKCELL_INSTALLED_PATH";

/**
 * Returns the PATH that replaces the session's for a hook from `source`, if any. A user's session must not select the
 * programs of a managed hook.
 */
export function getFixedSearchPath(env: Environment, source: Source): string | undefined {
  return (source === "managed" && env[INSTALLED_PATH_VARIABLE]) || undefined;
}
