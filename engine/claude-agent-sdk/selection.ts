import { resolve } from "node:path";
import type { Options } from "@anthropic-ai/claude-agent-sdk";
import { loadConfig } from "../../hooks/discovery/config.ts";
import type { Declaration } from "../../hooks/discovery/declaration.ts";
import type { HooksOptions } from "../../hooks/discovery/hooks-options.ts";
import { EVENTS } from "../../schemas/events.ts";
import { HookcellError } from "../../system/errors.ts";
import { assignRunners } from "../gateway/coverage/assign.ts";
import { getInstallStatus } from "../gateway/install-status.ts";
import { parseLaunchFlags } from "../gateway/launch-flags.ts";

export const AGENT = "claude";

/**
 * Selects the hooks that the callbacks run: those that a managed install would, except the ones that an installed
 * managed gateway runs already. A user-level gateway is off, like every other hook in the user's settings.
 */
export function selectHooks(queryOptions: Options, options: HooksOptions) {
  const cwd = resolve(queryOptions.projectConfigRoot ?? queryOptions.cwd ?? ".");
  const env = options.env ?? { ...process.env, ...queryOptions.env };
  const launchOptions = parseLaunchFlags(AGENT, listLaunchFlags(queryOptions), { cwd, env });
  const hooksOptions = { ...options, ...launchOptions, cwd, env, host: AGENT } satisfies HooksOptions;
  const status = getInstallStatus(AGENT, loadConfig(hooksOptions));
  const { assignRunner } = assignRunners(status.context, { level: "managed", lockFile: "managedSettings" });

  function isRequested(hook: Declaration): boolean {
    const { source, owner, file: path, movedFrom, named, definition } = hook;
    const isRunByGateway =
      status.level === "managed" &&
      status.events.includes(definition.event) &&
      status.isBehindGateway(hook) &&
      !(named && owner === "hookcell");
    return !isRunByGateway && (options.include?.({ source, owner, path, movedFrom }) ?? true);
  }

  const notices = status.nativeHooks.filter(isRequested).flatMap((hook) => {
    const { isStopped, reason } = assignRunner(hook);
    if (!isStopped) return [];
    const message = `The ${hook.definition.event} hook in ${hook.file} cannot run: ${reason}.`;
    if (!EVENTS[hook.definition.event].gate || hook.source === "project" || status.exclusive) return message;
    throw new HookcellError(
      "agent-unguardable",
      message,
      "Remove the hook, or exclude its file with the `include` option.",
    );
  });
  const includeHook = (hook: Declaration): boolean => isRequested(hook) && assignRunner(hook).runner === "hookcell";
  return { sessionOptions: { ...hooksOptions, includeHook }, managedDocuments: status.managedDocuments, notices };
}

/** Returns the command-line equivalents of the options that declare hooks. */
function listLaunchFlags({
  settings,
  plugins = [],
  additionalDirectories = [],
  agents,
  extraArgs = {},
}: Options): string[] {
  return [
    ...(settings ? [`--settings=${typeof settings === "string" ? settings : JSON.stringify(settings)}`] : []),
    ...(agents ? [`--agents=${JSON.stringify(agents)}`] : []),
    ...plugins.map(({ path }) => `--plugin-dir=${path}`),
    ...additionalDirectories.map((path) => `--add-dir=${path}`),
    ...Object.entries(extraArgs).map(([name, value]) => `--${name}=${value ?? ""}`),
  ];
}
