import { resolveUserDirectories } from "../../agents/user-directories.ts";
import { listConfigOwners } from "../../hooks/discovery/discover.ts";
import { loadManagedConfig } from "../../hooks/discovery/managed-config.ts";
import { chooseBackend } from "../../hooks/sandbox/choose-backend.ts";
import type { Environment } from "../../system/paths.ts";
import { allowsLandlock } from "../doctor/landlock-offer.ts";

/**
 * Returns whether cases run under Landlock: where bubblewrap cannot start, and either the policy selects Landlock, or
 * `env.CI` is set and the managed policy does not exclude it.
 */
export function shouldUseLandlock(env: Environment): boolean {
  const { policy } = loadManagedConfig(listConfigOwners(undefined), resolveUserDirectories(env));
  const isCi = !["", "0", "false"].includes(env.CI?.toLowerCase() ?? "");
  return chooseBackend(isCi && allowsLandlock(policy) ? "landlock" : policy.settings.sandbox) === "landlock";
}
