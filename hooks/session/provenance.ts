import type { Provenance } from "../log/entries.ts";
import { getRunningPluginVersion } from "./plugin-version.ts";
import type { AnyResolved } from "./resolve-hook.ts";
import type { HookSession } from "./session.ts";

/** Describes the version of `hook` that runs, which differs from the one on disk after an unapproved update. */
export function getRunProvenance({ options, places }: HookSession, hook: AnyResolved): Provenance {
  return {
    agent: options.host ?? "hookcell",
    plugin: hook.declaration.plugin?.name,
    pluginVersion: getRunningPluginVersion(places, hook),
    digest: (hook.approval ?? hook).digest,
  };
}
