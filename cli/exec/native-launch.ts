import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import { getInstallStatus } from "../../engine/gateway/install-status.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { type Agent, DIALECTS } from "../../schemas/dialects.ts";
import { isProblem, readConfigFile } from "../../system/config-file.ts";
import { getNestedValue } from "../../system/json.ts";
import { tryStat } from "../../system/stat.ts";
import { createMissingGatewayError, createRefusal } from "./adoption-launch.ts";
import type { LaunchPlan } from "./launch-plans.ts";

/** Gives an agent on the native route a copy of its system settings that overrides a project's switch for hooks. */
export function planNativeLaunch(session: HookSession, args: string[], agent: Agent): LaunchPlan {
  const { systemSettings, locations } = AGENT_DEFINITIONS[agent];
  const { level, exclusive, disabled, nativeHooks, route } = getInstallStatus(agent, session.getConfig());
  if (!systemSettings) {
    if (exclusive) return { args };
    throw createRefusal(agent, formatManagedOnlyHint(agent));
  }
  if (level === "none") throw createMissingGatewayError(agent);
  const hooklessFlag = args.find((arg) => systemSettings.hooklessFlags.includes(arg));
  if (hooklessFlag) throw createRefusal(agent, `${hooklessFlag} turns all hooks off. Remove that flag.`);
  if (disabled && (level === "managed" || disabled.cause !== "switch")) throw createRefusal(agent, disabled.message);
  const notices = nativeHooks
    .filter((hook) => hook.source !== "managed" && route.assignRunner(hook).runner === "agent")
    .map(({ id, file }) => `${DIALECTS[agent].title} runs hook ${id} in ${file} itself, unsandboxed.`);
  if (level === "managed") return { args, notices };

  const { env, places } = session;
  const path = systemSettings.getPath(env, locations.managedDirectory);
  const content = { ...readSystemSettings(session, agent, path), ...systemSettings.overrides };
  mkdirSync(places.state, { recursive: true, mode: 0o700 });
  const directory = mkdtempSync(join(places.state, `${agent}-settings-`));
  const copyPath = join(directory, "settings.json");
  writeFileSync(copyPath, JSON.stringify(content));
  return {
    args,
    notices,
    env: systemSettings.createRedirect(env, path, copyPath),
    cleanUp: () => rmSync(directory, { recursive: true, force: true }),
  };
}

function formatManagedOnlyHint(agent: Agent): string {
  const { managedDirectory, managed, managedOnlyKey } = AGENT_DEFINITIONS[agent].locations;
  const cause = "It has no flag or variable that stops a project's hooks, or keeps a project from turning hooks off.";
  if (!managedOnlyKey) return cause;
  return `${cause} As root, run "hookcell install ${agent} --managed", and set "${managedOnlyKey}": true in ${managedDirectory}/${managed[0]}.`;
}

function readSystemSettings(session: HookSession, agent: Agent, path: string): Record<string, unknown> {
  if (!tryStat(path)) return {};
  const document = readConfigFile(path, session.getConfig().managedConfig.policy.settings["limits.config_bytes"]);
  if (isProblem(document)) throw createRefusal(agent, `${path} cannot be read: ${document.message}`);
  const { disableHooks } = AGENT_DEFINITIONS[agent].settings;
  if (getNestedValue(document.data, disableHooks.path) === disableHooks.value)
    throw createRefusal(
      agent,
      `${path} turns all hooks off with "${disableHooks.path.join(".")}". Remove that setting.`,
    );
  return document.data;
}
