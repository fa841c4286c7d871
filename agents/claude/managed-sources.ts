import { existsSync } from "node:fs";
import { join } from "node:path";
import { type ConfigFile, isProblem, readConfigFile } from "../../system/config-file.ts";
import type { ManagedOverride } from "../settings.ts";

const HELPER_KEYS = ["policyHelper", "policyHelpers"];
const MAX_CACHE_BYTES = 16 * 1024 * 1024;

/** Claude Code takes its policy from one source: a helper's output, else server-managed settings, else `files`. */
export function findManagedOverride(files: readonly ConfigFile[], userDirectory: string): ManagedOverride | undefined {
  const cachePath = join(userDirectory, "remote-settings.json");
  const remote = existsSync(cachePath) ? readConfigFile(cachePath, MAX_CACHE_BYTES) : undefined;
  if (remote && !isProblem(remote) && Object.keys(remote.data).length > 0) {
    return remote.data.managedSourcesBehavior === "merge"
      ? { documents: [...files, remote] }
      : {
          documents: [remote],
          message: `Server-managed settings (cached in ${cachePath}) replace the managed settings files. Set "managedSourcesBehavior" to "merge" in them.`,
        };
  }
  const helperFile = files.find(({ data }) => HELPER_KEYS.some((key) => data[key]));
  if (!helperFile) return undefined;
  return {
    // The helper is an administrator's program, which hookcell does not run.
    documents: [{ ...helperFile, data: { policyHelper: true } }],
    message: `The output of "policyHelper" in ${helperFile.file} replaces the managed settings files. Make the helper print their "hooks" and "allowManagedHooksOnly".`,
  };
}
