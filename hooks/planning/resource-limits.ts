import { join } from "node:path";
import type { Settings } from "../../policies/policy.ts";
import type { SandboxSpec } from "../sandbox/spec.ts";

/** Returns the limits of a sandbox whose HOME and /tmp are in `privateDirectory`. `dataDirectories` count as HOME. */
export function planResourceLimits(
  settings: Settings,
  privateDirectory: string,
  dataDirectories: readonly string[] = [],
): Pick<SandboxSpec, "limits" | "storage"> {
  const resolvePath = (name: string): string => join(privateDirectory, name);
  return {
    limits: {
      processes: settings["limits.processes"],
      file_bytes: settings["limits.file_bytes"],
      shared_memory_bytes: settings["limits.shared_memory_bytes"],
      cache_bytes: settings["limits.cache_bytes"],
      tmp_bytes: settings["limits.tmp_bytes"],
      home_bytes: settings["limits.home_bytes"],
    },
    storage: [
      { setting: "tmp_bytes", directories: [resolvePath("tmp")], recordPath: resolvePath("tmp-usage") },
      {
        setting: "home_bytes",
        directories: [resolvePath("home"), resolvePath("hooks"), ...dataDirectories],
        recordPath: resolvePath("home-usage"),
      },
    ],
  };
}
