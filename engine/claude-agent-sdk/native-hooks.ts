import type { Options } from "@anthropic-ai/claude-agent-sdk";
import type { ConfigFile } from "../../system/config-file.ts";
import { HookcellError } from "../../system/errors.ts";

/**
 * Adds two settings, each of which leaves Claude Code with only managed hooks and callbacks. An administrator's settings
 * replace `managedSettings`, and a settings file cannot be extended, since its rules are relative to its path.
 * Throws if neither setting applies.
 */
export function disableNativeHooks(options: Options, managedDocuments: readonly ConfigFile[]): Options {
  const { settings, managedSettings, extraArgs } = options;
  const managed: Record<string, unknown> = Object.assign({}, ...managedDocuments.map(({ data }) => data));
  const locked = { ...options, managedSettings: { ...managedSettings, allowManagedHooksOnly: true } };
  const hasInlineSettings = typeof settings !== "string" && extraArgs?.settings === undefined;
  const isLockEffective =
    Object.keys(managed).length === 0 || managed.allowManagedHooksOnly === true || managed.disableAllHooks === true;
  if (!isLockEffective && (!hasInlineSettings || managed.disableAllHooks === false)) {
    throw new HookcellError(
      "agent-unguardable",
      `The managed settings in ${managedDocuments.map(({ file }) => file).join(", ")} let a project's hooks run unsandboxed.`,
      hasInlineSettings
        ? 'Ask an administrator to remove "disableAllHooks": false, or to run: hookcell install claude --managed'
        : "Pass `settings` as an object, so that hookcell can add `disableAllHooks`.",
    );
  }
  return hasInlineSettings ? { ...locked, settings: { ...settings, disableAllHooks: true } } : locked;
}
