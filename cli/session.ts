import { relative } from "node:path";
import { resolveSettingsFile, resolveSubagentsFile } from "../engine/gateway/launch-flags.ts";
import { needsAgentView } from "../hooks/discovery/agent-view.ts";
import { loadConfig } from "../hooks/discovery/config.ts";
import type { HooksOptions } from "../hooks/discovery/hooks-options.ts";
import { addNestedDirectories } from "../hooks/discovery/nested-directories.ts";
import { findEnclosingPlugin } from "../hooks/discovery/plugin.ts";
import { reclaimState } from "../hooks/runtime/reclaim-state.ts";
import { HookSession } from "../hooks/session/session.ts";
import type { SessionOptions } from "../hooks/session/snapshot.ts";
import { AGENT_CHOICES } from "../schemas/dialects.ts";
import { escapeLine } from "../system/escape.ts";
import { resolveRealPath } from "../system/paths.ts";
import { quoteShellWord } from "../system/quote.ts";
import { type Flags, parseAgentName } from "./command.ts";
import { printError } from "./terminal.ts";

/** The flags that select the sources of a command's hooks. */
export const SOURCE_OPTIONS = {
  host: { value: "AGENT", help: `Read only hookcell's files and this agent's: ${AGENT_CHOICES}` },
  config: { value: "FILE", multiple: true, help: "A hooks file, as source user" },
  plugin: { value: "DIR", multiple: true, help: "A plugin directory" },
  settings: { value: "FILE", help: "Add the hooks of a session with this --settings flag" },
  "plugin-dir": { value: "DIR", multiple: true, help: "Add the hooks of a session with this --plugin-dir flag" },
  "add-dir": { value: "DIR", multiple: true, help: "Add the hooks of a session with this --add-dir flag" },
  agents: { value: "FILE", help: "Add the hooks of a session with this --agents flag" },
} as const;

export function parseSourceFlags(flags: Flags<typeof SOURCE_OPTIONS>): HooksOptions {
  const { host, config, plugin, settings, agents } = flags;
  return {
    host: host === undefined ? undefined : parseAgentName(host),
    configs: config,
    plugins: plugin,
    settings: settings && resolveSettingsFile(settings, process.cwd(), process.env),
    pluginDirectories: flags["plugin-dir"],
    addedDirectories: flags["add-dir"],
    subagents: agents && resolveSubagentsFile(agents, process.cwd(), process.env),
    warm: false,
  };
}

/** Opens a session that follows the agents' own settings, as the gateway's does. */
export async function openSession(options: SessionOptions): Promise<HookSession> {
  const config = loadConfig(options);
  const agentView = needsAgentView(config)
    ? (await import("./agent-view.ts")).readAgentView(config, options.host)
    : undefined;
  return new HookSession({ ...options, agentView }, config);
}

/** Runs `callback` with a session for managing hooks, in which `--config` and `--plugin` add to the discovered sources. */
export async function withSession<T>(
  flags: Flags<typeof SOURCE_OPTIONS>,
  callback: (session: HookSession) => T | Promise<T>,
): Promise<T> {
  const session = await openSession({ ...addNestedDirectories(parseSourceFlags(flags)), needApproval: true });
  try {
    return await callback(session);
  } finally {
    session.log.close();
    await reclaimState(session);
    session.store.close();
    if (session.log.errorMessage) printError(session.log.errorMessage);
  }
}

/** Formats the source flags as shell arguments with a leading space, to append to a suggested command. */
export function formatSourceFlags(flags: Flags<typeof SOURCE_OPTIONS>): string {
  const flagEntries = (["config", "plugin", "settings", "plugin-dir", "add-dir", "agents", "host"] as const).map(
    (name) => [name, [flags[name] ?? []].flat()] as const,
  );
  return escapeLine(
    flagEntries.flatMap(([name, values]) => values.map((value) => ` --${name} ${quoteShellWord(value)}`)).join(""),
  );
}

/** Suggests `--plugin` inside a plugin directory. Only `check` and `test` load the enclosing plugin implicitly. */
export function printPluginHint(session: HookSession): void {
  const { project, options } = session;
  const { discovery } = session.getConfig();
  if (options.plugins?.length || options.configs?.length) return;
  const directory = resolveRealPath(options.cwd ?? ".");
  const root = findEnclosingPlugin(directory, project.git ? project.root : directory);
  if (!root || discovery.plugins.some(({ plugin }) => plugin?.root === root)) return;
  printError(
    `This directory belongs to a plugin. To include its hooks, add: --plugin ${quoteShellWord(relative(".", root) || ".")}`,
  );
}

/** Returns a signal that aborts on SIGINT, SIGTERM or SIGHUP, so that the current run is cleaned up and logged. */
export function createInterruptSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"])
    process.once(name, () => controller.abort(new Error(`Cancelled by ${name}.`)));
  return controller.signal;
}
