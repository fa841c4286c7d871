import type { PluginRequirement } from "../../policies/policy.ts";
import { type Agent, DIALECTS } from "../../schemas/dialects.ts";
import { EVENTS } from "../../schemas/events.ts";
import { escapeLine } from "../../system/escape.ts";
import { quoteShellWord } from "../../system/quote.ts";
import { type Declaration, getUnsupportedType } from "../discovery/declaration.ts";
import type { Installation } from "../discovery/discovery.ts";
import { getInstallationId, isSamePlugin } from "../discovery/plugin-id.ts";
import { chooseBackend } from "../sandbox/choose-backend.ts";
import { probeSandbox } from "../sandbox/run.ts";
import { createHookResolver, type ResolvedHook } from "./resolve-hook.ts";
import type { HookSession } from "./session.ts";
import type { ConfigSnapshot } from "./snapshot.ts";

/** A `[[require]]` entry whose plugin's vetted hooks cannot run. */
export interface UnmetRequirement {
  plugin: string;
  /** The policy file that has the entry. */
  file: string;
  cause: "missing" | "disabled" | "unvetted" | "no-sandbox";
  /** Sentences with the cause and the remedy, escaped. */
  message: string;
}

type Obstacle = [cause: UnmetRequirement["cause"], text: string];

export interface RequirementOptions {
  /** The agent whose entries are checked. Default: all entries. */
  agent?: Agent | undefined;
  /** Whether a plugin that another agent installed counts, as it does in a session that reads every agent's files. */
  acceptsAnyOwner: boolean;
  /** Receives each hook of a required plugin. */
  onHook?: (hook: ResolvedHook) => void;
}

/** The sessions in which a sandbox has started. A later failure blocks through the guard's own run. */
const probedSessions = new WeakSet<HookSession>();

export async function findUnmetRequirements(
  session: HookSession,
  snapshot: ConfigSnapshot,
  { agent, acceptsAnyOwner, onHook }: RequirementOptions,
): Promise<UnmetRequirement[]> {
  const { policy } = snapshot.managedConfig;
  // With --config or --plugin, the installed plugins are not read.
  if (!snapshot.discovery.complete || snapshot.options.trial) return [];
  const resolveDeclaration = createHookResolver(session, snapshot, { exact: false });

  async function findObstacle({ plugin }: PluginRequirement): Promise<Obstacle | undefined> {
    const installations = snapshot.discovery.installations.filter(
      (installation) =>
        (acceptsAnyOwner || installation.owner === agent || installation.owner === "hookcell") &&
        isSamePlugin(getInstallationId(installation), plugin),
    );
    const obstacles: Obstacle[] = [];
    for (const installation of installations) {
      const hooks = listPluginHooks(snapshot, installation).map(resolveDeclaration);
      for (const hook of hooks) onHook?.(hook);
      const obstacle =
        findHookObstacle(snapshot, installation, hooks) ?? (await findSandboxObstacle(session, snapshot, hooks));
      if (!obstacle) return undefined;
      obstacles.push(obstacle);
    }
    const title = agent ? DIALECTS[agent].title : "the agent";
    return obstacles[0] ?? ["missing", `it is not installed, or not enabled. Install and enable it in ${title}.`];
  }

  const unmet: UnmetRequirement[] = [];
  for (const requirement of policy.require) {
    const { plugin, agents, file } = requirement;
    const [cause, text] =
      (agent && agents && !agents.includes(agent) ? undefined : await findObstacle(requirement)) ?? [];
    if (cause)
      unmet.push({ plugin, file, cause, message: escapeLine(`${file} requires the plugin ${plugin}, but ${text}`) });
  }
  return unmet;
}

/** Includes the guards that an update removed, which still run in their approved version. */
function listPluginHooks({ discovery, guards }: ConfigSnapshot, { root, owner, name }: Installation): Declaration[] {
  const declared = discovery.declarations.filter((hook) => root !== undefined && hook.plugin?.root === root);
  const removed = [...guards.removed.keys()].filter((hook) => name !== undefined && hook.plugin?.name === name);
  return [...declared, ...removed].filter(
    (hook) => hook.owner === owner && !hook.activation && !hook.ignoredReason && !getUnsupportedType(hook),
  );
}

function findHookObstacle(
  snapshot: ConfigSnapshot,
  { root }: Installation,
  allHooks: readonly ResolvedHook[],
): Obstacle | undefined {
  const { policy, operatorPolicy } = snapshot.managedConfig;
  const hooks = allHooks.filter(({ removed, skip }) => !(removed && skip));
  if (hooks.length === 0) return ["missing", "its files are missing or invalid, or declare no hook. Reinstall it."];
  const getRunner = ({ declaration, removed }: ResolvedHook) =>
    removed ? undefined : snapshot.options.agentView?.getRunner(declaration);
  for (const hook of hooks) {
    const { id } = hook.declaration;
    const { runner, reason } = getRunner(hook) ?? {};
    if (runner !== "agent" && hook.skip === "disabled")
      return ["disabled", `its hook ${id} is disabled. Run: hookcell enable ${id}`];
    if (runner === "none" && isGuard(hook))
      return ["disabled", `its hook ${id} does not run, because ${reason}. See: hookcell list`];
  }

  // Where the operator vets nothing, the user's approval is the only review.
  const needsAllowEntry = operatorPolicy.allow.size > 0 || policy.settings.managed_only;
  const isVetted = (hook: ResolvedHook): boolean => {
    // An agent runs the current files, and not an approved snapshot.
    if (hook.skip || (getRunner(hook)?.runner === "agent" && hook.trust !== "trusted")) return false;
    return !needsAllowEntry || policy.allow.has(hook.approval?.digest ?? hook.digest);
  };
  const essentialHooks = hooks.some(isGuard) ? hooks.filter(isGuard) : hooks;
  // While an earlier, vetted version runs, the hooks that an update added are not a part of it.
  const runsEarlierVersion = essentialHooks.some((hook) => isVetted(hook) && hook.trust === "modified");
  if (essentialHooks.every((hook) => isVetted(hook) || (runsEarlierVersion && hook.skip))) return undefined;
  const version = hooks[0]?.declaration.plugin?.version;
  const subject = version ? `its version ${version}` : "its installed version";
  return needsAllowEntry
    ? [
        "unvetted",
        `${subject} is not vetted. Install a vetted version, or ask an operator to add the output of: hookcell policy --vet ${quoteShellWord(root ?? ".")}`,
      ]
    : ["unvetted", `${subject} is not approved. Review it: hookcell trust`];
}

async function findSandboxObstacle(
  session: HookSession,
  { managedConfig }: ConfigSnapshot,
  hooks: readonly ResolvedHook[],
): Promise<Obstacle | undefined> {
  const needsSandbox =
    managedConfig.policy.settings.sandbox !== "off" && hooks.some(({ grants }) => !grants.includes("unsandboxed"));
  if (!needsSandbox || probedSessions.has(session)) return undefined;
  const status = await probeSandbox(chooseBackend(managedConfig.policy.settings.sandbox));
  if (!status.works) return ["no-sandbox", `its hooks have no sandbox. ${status.why}`];
  probedSessions.add(session);
  return undefined;
}

function isGuard({ declaration: { definition } }: ResolvedHook): boolean {
  return EVENTS[definition.event].gate === true && !definition.async;
}
