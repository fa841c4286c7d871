import { readInstallStatus, readInstallStatuses } from "../../engine/gateway/install-status.ts";
import { withInstallLock } from "../../engine/install/lock.ts";
import { planInstall } from "../../engine/install/user.ts";
import { type Agent, DIALECTS } from "../../schemas/dialects.ts";
import { getErrorMessage } from "../../system/errors.ts";
import type { Environment } from "../../system/paths.ts";
import { printError, printLine } from "../terminal.ts";

/** Registers the events of the newly approved hooks `ids` in each agent that has a user-level gateway. */
export async function registerHookEvents(ids: readonly string[], env: Environment): Promise<void> {
  const location = { env, cwd: process.cwd() };
  for (const { agent, unreachableHooks, gatewayHooks } of readInstallStatuses(location)) {
    const warnings = unreachableHooks.filter(({ id }) => ids.includes(id)).map(({ message }) => message);
    const needsRewakeEntry = gatewayHooks.some(({ id, rewake }) => rewake && ids.includes(id));
    if (warnings.length === 0 && !needsRewakeEntry) continue;
    try {
      // Gateway entries in project settings or managed settings must not be modified here.
      const isUserLevel = readInstallStatus(agent, { env, cwd: "/" }).level === "user";
      if (isUserLevel && (await withInstallLock(env, () => updateRegistration(agent, location)))) {
        printLine(`${DIALECTS[agent].title} now sends hookcell the events that this needs. Restart running sessions.`);
      } else if (warnings.length > 0) printError(warnings.join("\n"));
    } catch (error) {
      printError([...warnings, getErrorMessage(error)].join("\n"));
    }
  }
}

/** Returns whether any file was changed. */
async function updateRegistration(agent: Agent, location: { env: Environment; cwd: string }): Promise<boolean> {
  const plan = planInstall(agent, { ...location, getHoldReason: () => "it was not reviewed", keepLauncher: true });
  if (plan.changes.length > 0) await plan.apply();
  return plan.changes.length > 0;
}
