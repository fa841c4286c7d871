import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import { getForeignConfigPaths, getProjectConfigPaths, getUserConfigPaths, LOCATIONS } from "../../agents/locations.ts";
import type { HandlerEntry } from "../../agents/settings.ts";
import { type Config, loadConfig } from "../../hooks/discovery/config.ts";
import type { Declaration } from "../../hooks/discovery/declaration.ts";
import type { HooksOptions } from "../../hooks/discovery/hooks-options.ts";
import { addNestedDirectories } from "../../hooks/discovery/nested-directories.ts";
import { AGENTS, type Agent, DIALECTS, getDialectEventName } from "../../schemas/dialects.ts";
import type { EventName } from "../../schemas/events.ts";
import type { ConfigFile } from "../../system/config-file.ts";
import { getNestedValue } from "../../system/json.ts";
import { assignRunners, isInManagedSettings, type RunnerAssigner } from "./coverage/assign.ts";
import type { Assignment, RouteCaller, RouteContext } from "./coverage/route.ts";
import { isGatewayEvent } from "./entries.ts";
import { listHandlerEntries } from "./handler-entries.ts";

/** The state of the gateway's installation in one agent. */
export interface InstallStatus {
  agent: Agent;
  /** The settings level that contains the gateway's entries. */
  level: "none" | "user" | "managed";
  /** The events that have a gateway entry. */
  events: EventName[];
  /** The agent runs only managed hooks directly, so the gateway runs all others from their original files. */
  exclusive: boolean;
  /** Hooks in the agent's own files, whoever runs them. */
  nativeHooks: Declaration[];
  /** Hooks that the agent runs directly, outside the sandbox. */
  directHooks: Declaration[];
  /** Hooks that only the gateway would run. */
  gatewayHooks: Declaration[];
  /** Tests whether the gateway runs `hook` when the agent calls it. */
  isBehindGateway(hook: Declaration): boolean;
  /** Returns who runs `hook`, regardless of its trust in hookcell, or `undefined` if `hook` does not apply to the agent. */
  getAssignment(hook: Declaration): Assignment | undefined;
  route: RunnerAssigner;
  context: RouteContext;
  /** The managed settings that the agent obeys. */
  managedDocuments: readonly ConfigFile[];
  /** Set if the agent ignores its managed settings files. Includes the cause and the fix. */
  managedOverrideMessage: string | undefined;
  /** The managed settings files have gateway entries, whether or not the agent obeys them. */
  hasManagedEntries: boolean;
  /** The files that have the gateway's entries. */
  entryFiles: string[];
  /** Set if the agent runs hooks that a user-level install normally contains. Includes the cause and the fix. */
  bypassMessage: string | undefined;
  /**
   * Set if the agent would not call the gateway. `cause` is "switch" for a setting that disables all hooks,
   * "directory" for an untrusted directory, and "entry" for the state of a gateway entry. `message` includes the fix.
   */
  disabled?: { cause: "switch" | "directory" | "entry"; message: string };
  /** The hooks behind the gateway whose event has no gateway entry. `message` includes the fix. */
  unreachableHooks: { id: string; message: string }[];
}

type ConfigLocation = Pick<HooksOptions, "cwd" | "env" | "projectRoot">;

export function readInstallStatuses(location: ConfigLocation = {}): InstallStatus[] {
  const config = loadConfig(location);
  return AGENTS.map((agent) => getInstallStatus(agent, config));
}

/** Reads the settings of `agent` without running any hook. */
export function readInstallStatus(agent: Agent, location: ConfigLocation = {}): InstallStatus {
  return getInstallStatus(agent, loadConfig(addNestedDirectories({ ...location, host: agent })));
}

/** `config` must include the files of `agent`. It may also include other agents' files and named files. */
export function getInstallStatus(agent: Agent, config: Config, caller?: RouteCaller): InstallStatus {
  const { env, places, project, managedConfig, discovery } = config;
  const managedFiles = managedConfig.documents.filter(({ owner }) => owner === agent).map(({ document }) => document);
  // A call from a managed entry proves that the agent obeys the files.
  const override =
    caller?.entry === "managed"
      ? undefined
      : AGENT_DEFINITIONS[agent].settings.findManagedOverride?.(managedFiles, places[agent]);
  const managed = override?.documents ?? managedFiles;
  const unmanaged = [
    ...getUserConfigPaths(agent, places),
    ...project.folders.flatMap((directory) => [
      ...getProjectConfigPaths(agent, directory),
      ...getForeignConfigPaths(agent, directory),
    ]),
  ].flatMap((file) => discovery.documents.get(file) ?? []);

  const listGatewayEntries = (documents: ConfigFile[]) =>
    documents.flatMap(({ file, data }) =>
      listHandlerEntries(data).flatMap((handlerEntry) => (handlerEntry.isGateway ? { file, handlerEntry } : [])),
    );
  const isExec = caller?.entry === "exec";
  const level =
    listGatewayEntries(managed).length > 0
      ? "managed"
      : isExec || listGatewayEntries(unmanaged).length > 0
        ? "user"
        : "none";
  const entries = listGatewayEntries(level === "managed" ? managed : unmanaged);
  const managedOnlyFile = managed.find(({ data }) => data[LOCATIONS[agent].managedOnlyKey ?? ""] === true);
  const exclusive = level === "managed" && managedOnlyFile !== undefined;
  const context = { agent, config, managed, unmanaged, caller };
  const route = assignRunners(context, { level, lockFile: managedOnlyFile?.file });
  const { assignRunner, bypassMessage, extraEvents = [] } = route;
  const events = isExec
    ? DIALECTS[agent].events.filter(isGatewayEvent)
    : [...new Set(entries.map(({ handlerEntry }) => handlerEntry.event))];
  const isSent = (event: EventName): boolean => events.includes(event) || extraEvents.includes(event);

  const { title } = DIALECTS[agent];
  const installCommand = `hookcell install ${agent}${level === "managed" ? " --managed" : ""}`;
  const {
    disableHooks,
    hasUnconditionalManagedHooks,
    getSkipReason,
    managedFileVariable = "",
  } = AGENT_DEFINITIONS[agent].settings;
  const getEntrySkipReason = (entry: HandlerEntry, file: string) =>
    getSkipReason(entry, file, [...managed, ...unmanaged]);
  function getDisabledState(): InstallStatus["disabled"] {
    if (managedOnlyFile && level !== "managed") {
      return {
        cause: "switch",
        message: `${managedOnlyFile.file} lets ${title} run only managed hooks. As root: ${installCommand} --managed`,
      };
    }
    if (level === "managed" && env[managedFileVariable]) {
      return {
        cause: "entry",
        message: `${managedFileVariable} keeps ${title} from reading its managed settings. Unset it.`,
      };
    }
    if (level === "managed" && hasUnconditionalManagedHooks) return undefined;
    const effectiveFile = [...unmanaged, ...managed].findLast(
      ({ data }) => getNestedValue(data, disableHooks.path) !== undefined,
    );
    if (effectiveFile && getNestedValue(effectiveFile.data, disableHooks.path) === disableHooks.value) {
      return {
        cause: "switch",
        message: `${effectiveFile.file} turns ${title}'s hooks off with "${disableHooks.path.join(".")}". Remove that setting.`,
      };
    }
    if (route.directoryProblem?.isCertain) return { cause: "directory", message: route.directoryProblem.message };
    for (const { file, handlerEntry } of entries) {
      const skipReason = getEntrySkipReason(handlerEntry, file);
      const entryLabel = `The gateway's ${getDialectEventName(agent, handlerEntry.event)} entry in ${file}`;
      if (skipReason === "disabled" && !exclusive)
        return { cause: "entry", message: `${entryLabel} is disabled in ${title}. Enable it there.` };
      if (skipReason && level === "user")
        return { cause: "entry", message: `${entryLabel} is not approved in ${title}. Run: ${installCommand}` };
    }
    return undefined;
  }

  const disabled = isExec ? undefined : getDisabledState();
  const appliesToAgent = ({ owner, hosts, named, plugin, definition }: Declaration): boolean =>
    (owner === agent || owner === "hookcell") &&
    (hosts?.includes(agent) ?? true) &&
    DIALECTS[agent].events.includes(definition.event) &&
    (!named ||
      owner === agent ||
      discovery.installations.some(({ owner, root }) => owner === "hookcell" && root === plugin?.root));

  function getAssignment(hook: Declaration): Assignment | undefined {
    if (!appliesToAgent(hook) || (level === "none" && hook.owner === "hookcell")) return undefined;
    const assignment = assignRunner(hook);
    const isManaged = isInManagedSettings(hook) && hook.owner === agent;
    if (disabled?.cause === "switch" && assignment.runner !== "none" && !isManaged && !hook.isStandalone)
      return { runner: "none", reason: "a setting turns its hooks off" };
    if (disabled?.cause === "directory" && isManaged) return { runner: "none", reason: "the directory is not trusted" };
    if (assignment.runner !== "hookcell") return assignment;
    const { event } = hook.definition;
    if (!isSent(event))
      return { runner: "none", reason: `${title} does not send ${getDialectEventName(agent, event)} to hookcell` };
    const isEntrySkipped =
      disabled &&
      (level === "managed" ||
        disabled.cause === "directory" ||
        entries.some(
          ({ file, handlerEntry }) => handlerEntry.event === event && getEntrySkipReason(handlerEntry, file),
        ));
    return isEntrySkipped ? { runner: "none", reason: "the agent skips the gateway's entry" } : assignment;
  }

  const declarations = [...managedConfig.declarations, ...discovery.declarations].filter(appliesToAgent);
  const gatewayHooks = declarations.filter((hook) => assignRunner(hook).runner === "hookcell");
  const unreachableHooks = gatewayHooks.flatMap(({ id, file, definition: { event } }) => {
    if (level === "none" || isSent(event)) return [];
    const hint = isGatewayEvent(event) ? `Run: ${installCommand}` : "The gateway does not support that event.";
    return {
      id,
      message: `Hook ${id} in ${file} does not run: ${title} does not send ${getDialectEventName(agent, event)} to hookcell. ${hint}`,
    };
  });
  return {
    agent,
    level,
    events,
    exclusive,
    nativeHooks: declarations.filter(({ owner }) => owner === agent),
    directHooks: declarations.filter((hook) => getAssignment(hook)?.runner === "agent"),
    gatewayHooks,
    // Without an entry in the agent's settings, the caller is a program that starts no hook itself.
    isBehindGateway: (hook) => (level === "none" && hook.owner === agent) || assignRunner(hook).runner === "hookcell",
    getAssignment,
    route,
    context,
    managedDocuments: managed,
    managedOverrideMessage: override?.message,
    hasManagedEntries: listGatewayEntries(managedFiles).length > 0,
    entryFiles: [...new Set([...entries, ...listGatewayEntries(managedFiles)].map(({ file }) => file))],
    bypassMessage,
    disabled,
    unreachableHooks,
  };
}

/** Returns a message for each condition that prevents hooks behind an installed gateway from running. */
export function listInstallWarnings(status: InstallStatus): string[] {
  const { level, disabled, bypassMessage, unreachableHooks, hasManagedEntries, managedOverrideMessage } = status;
  const messages =
    level === "none" ? [] : [disabled?.message, bypassMessage, ...unreachableHooks.map(({ message }) => message)];
  return [hasManagedEntries ? managedOverrideMessage : undefined, ...messages].filter(
    (message) => message !== undefined,
  );
}
