import { readAdoptionRecord } from "../../engine/gateway/coverage/adoption-record.ts";
import { getInstallStatus, type InstallStatus } from "../../engine/gateway/install-status.ts";
import { refreshAdoption } from "../../engine/install/refresh-adoption.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { type Agent, DIALECTS } from "../../schemas/dialects.ts";
import { HookcellError } from "../../system/errors.ts";

/** Adopts the hooks of the working directory before the agent reads its settings, and resolves to the new status. */
export async function adoptBeforeLaunch(session: HookSession, agent: Agent): Promise<InstallStatus> {
  const status = getInstallStatus(agent, session.getConfig());
  if (status.exclusive) return status;
  if (status.level === "none" || !readAdoptionRecord(agent, session.places)) throw createMissingGatewayError(agent);
  await refreshAdoption(status.context);
  session.refresh();
  return getInstallStatus(agent, session.getConfig());
}

export function createMissingGatewayError(agent: Agent): HookcellError {
  const message = `exec needs the gateway in ${DIALECTS[agent].title}'s user settings.`;
  return new HookcellError("install-switched-off", message, `Run: hookcell install ${agent}`);
}

export function createRefusal(agent: Agent, hint: string): HookcellError {
  const message = `${DIALECTS[agent].title} was not started, because it would not run its hooks through the gateway.`;
  return new HookcellError("install-switched-off", message, hint);
}
