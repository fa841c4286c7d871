import { resolveUserDirectories } from "../agents/user-directories.ts";
import type { Settings } from "../engine/host/index.ts";
import type { Extension } from "../extensions/api/index.ts";
import { goal } from "../extensions/goal/index.ts";
import { guardian } from "../extensions/guardian/index.ts";
import { mcp } from "../extensions/mcp/index.ts";
import { queue } from "../extensions/queue/index.ts";
import { skills } from "../extensions/skills/index.ts";
import { loadManagedConfig, type ManagedConfig } from "../hooks/discovery/managed-config.ts";
import { CONFIGURABLE_EXTENSIONS, groupExtensionSettings, isMisplacedExtensionKey } from "../policies/extensions.ts";
import { findUnknownKeys } from "../policies/policy.ts";
import { isEnabled, parseExtensionSettings } from "../schemas/extension-settings.ts";
import { formatProblem, HookcellError } from "../system/errors.ts";
import { OPTIONAL_EXTENSIONS } from "./optional-extensions.ts";

/**
 * Returns the CLI's extensions, including the optional ones that `settings` enables. `queue` is first, so that queued
 * messages have priority on an idle thread.
 */
export async function loadBuiltinExtensions(settings = loadExtensionSettings()): Promise<Extension[]> {
  const enabledExtensions = await Promise.all(
    Object.entries(OPTIONAL_EXTENSIONS)
      .filter(([name]) => isEnabled(settings[name]))
      .map(([, { load }]) => load()),
  );
  return [queue, skills, mcp, guardian, goal, ...enabledExtensions];
}

let cachedManagedConfig: ManagedConfig | undefined;

/** Returns the `[extensions.NAME]` tables of the policy and the user's config.toml. */
export function loadExtensionSettings(): Settings {
  if (!cachedManagedConfig || cachedManagedConfig.stamps.stale)
    cachedManagedConfig = loadManagedConfig(["hookcell"], resolveUserDirectories(process.env));
  const { policy, blockingProblems } = cachedManagedConfig;
  // Fail closed: an unreadable policy may contain limits.
  if (blockingProblems.length > 0)
    throw new HookcellError("bad-settings", blockingProblems.map(formatProblem).join(" "), "");
  for (const { file, content } of policy.layers) {
    const key = findUnknownKeys(content).find(isMisplacedExtensionKey);
    if (!key) continue;
    const hint = `Settings go under [extensions.NAME], where NAME is one of: ${CONFIGURABLE_EXTENSIONS.join(", ")}.`;
    throw new HookcellError("bad-settings", `${file}: "${key}" is not a table of an extension.`, hint);
  }
  const settings: Settings = groupExtensionSettings(policy.settings);
  // An extension that is not loaded cannot report a mistake in its own table, such as `enabled = "true"`.
  for (const [name, { isValid }] of Object.entries(OPTIONAL_EXTENSIONS))
    parseExtensionSettings(name, isValid, settings[name]);
  return settings;
}
