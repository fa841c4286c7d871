import { decodeClientPayload } from "../../agents/event.ts";
import { resolveUserDirectories } from "../../agents/user-directories.ts";
import { loadConfig } from "../../hooks/discovery/config.ts";
import { type AnyDeclaration, type Declaration, isHookDeclaration } from "../../hooks/discovery/declaration.ts";
import { findProject, type Project } from "../../hooks/discovery/project.ts";
import type { EventRunner, EventRunnerFactory } from "../../hooks/runtime/event-runner.ts";
import { DIALECTS } from "../../schemas/dialects.ts";
import type { ConversationStore } from "./conversation-store.ts";
import { createAgentView } from "./coverage/agent-view.ts";
import { getInstallStatus, type InstallStatus } from "./install-status.ts";
import { readLaunchOptions } from "./launch-flags.ts";
import { resolveLocation } from "./location.ts";
import type { Caller } from "./request.ts";
import { addSessionPath } from "./search-path.ts";
import type { SkillDirectories } from "./skill-directories.ts";
import { takeOverExistingHooks } from "./takeover.ts";

/** One conversation in one environment. As in the agent, the project and the install status are fixed at the start. */
export interface GatewaySession {
  hooks: EventRunner;
  installStatus: InstallStatus;
  /** Set by the first event that refreshes the agent's settings. */
  isRefreshed?: true;
}

interface SessionOptions {
  /** The payload of the first event. */
  input: unknown;
  store: ConversationStore;
  skillDirectories: SkillDirectories;
  isResumed: boolean;
  warm: boolean;
  openEventRunner: EventRunnerFactory;
}

export function openSession(
  caller: Caller,
  { input, store, skillDirectories, isResumed, warm, openEventRunner }: SessionOptions,
): GatewaySession {
  const callerEnv = caller.getEnv();
  const { home } = resolveUserDirectories(callerEnv);
  const location = resolveLocation(store, { cwd: getStartDirectory(caller, input), home, isResumed });
  const sessionPath = caller.getRawVariable?.("PATH");
  const env = sessionPath
    ? addSessionPath(callerEnv, sessionPath, caller.agent, findProject(location.cwd, home, location.projectRoot))
    : callerEnv;
  const launchOptions = readLaunchOptions(caller, env, location.cwd);
  const baseOptions = {
    ...location,
    ...launchOptions,
    addedDirectories: [...(launchOptions.addedDirectories ?? []), ...skillDirectories.added],
    nestedDirectories: skillDirectories.nested,
    warm,
    host: caller.agent,
  };
  const baseConfig = loadConfig(baseOptions);
  const installStatus = getInstallStatus(caller.agent, baseConfig, {
    ...caller,
    pinHookIds: (ids, isUpdate) => pinHookIds(store, callerEnv.HOOKCELL_AGENT_PID ?? "0", ids, isResumed || isUpdate),
  });
  const { extraPluginRoots: plugins = [], isProxied } = installStatus.route;
  const options = {
    ...baseOptions,
    plugins,
    needApproval: true,
    agentView: { ...createAgentView([installStatus]), getHookEnv: caller.getRawEnv },
    includeHook: (hook: Declaration) => installStatus.isBehindGateway(hook) || Boolean(isProxied?.(hook)),
    getPresetGrants: (hook: AnyDeclaration) =>
      isHookDeclaration(hook) && isProxied?.(hook) ? ["unsandboxed"] : undefined,
  };
  const hooks = openEventRunner(options, plugins.length > 0 ? loadConfig(options) : baseConfig);
  takeOverExistingHooks(hooks, installStatus);
  return { hooks, installStatus };
}

/** Returns the project of a conversation that has started, as `openSession` determines it. */
export function findSessionProject(caller: Caller, input: unknown, store: ConversationStore): Project {
  const { home } = resolveUserDirectories(caller.getEnv());
  const location = resolveLocation(store, { cwd: getStartDirectory(caller, input), home, isResumed: false });
  return findProject(location.cwd, home, location.projectRoot);
}

/** The ids are stored because the session can be evicted, and opened again from settings that have since changed. */
function pinHookIds(store: ConversationStore, agentPid: string, ids: string[], isOutdated: boolean): string[] {
  const [pinnedPid, ...pinnedIds] = store.readRecords("hooks").at(-1)?.split(" ") ?? [];
  if (pinnedPid === agentPid && !isOutdated) return pinnedIds;
  store.addRecord("hooks", [agentPid, ...ids].join(" "));
  return ids;
}

/** Returns the session's start directory. Ignores the payload's `cwd`, which the model controls. */
export function getStartDirectory(caller: Caller, input: unknown): string {
  const decoded = decodeClientPayload(input);
  return (
    caller.getEnv()[DIALECTS[caller.agent].projectVariable ?? ""] ||
    decoded?.client.getStartDirectory(decoded.payload) ||
    caller.cwd
  );
}
