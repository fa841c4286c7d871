import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { LOCATIONS } from "../../agents/locations.ts";
import type { UserDirectories } from "../../agents/user-directories.ts";
import type { Agent } from "../../schemas/dialects.ts";
import { expandPath, resolveRealPath } from "../../system/paths.ts";

/**
 * Tests whether `movedFrom` is in the active profile: the user directory that `CLAUDE_CONFIG_DIR` or `CODEX_HOME`
 * selects.
 */
export function isInProfile(movedFrom: string, agent: Agent, directories: UserDirectories): boolean {
  const file = expandPath(movedFrom, directories.home, "/");
  // A pattern such as `hooks/*.json` also covers a file that has since been deleted.
  return LOCATIONS[agent].user
    .map((name) =>
      resolveRealPath(
        join(
          directories[agent],
          name.replace(/\*.*/, () => basename(file)),
        ),
      ),
    )
    .includes(resolveRealPath(file));
}

/**
 * Returns false if `movedFrom` no longer exists: its profile may have been renamed, so the hook runs in every profile.
 */
export function isInOtherProfile(movedFrom: string | undefined, agent: Agent, directories: UserDirectories): boolean {
  return (
    movedFrom !== undefined &&
    !isInProfile(movedFrom, agent, directories) &&
    existsSync(expandPath(movedFrom, directories.home, "/"))
  );
}
