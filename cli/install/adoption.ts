import { getInstallStatus } from "../../engine/gateway/install-status.ts";
import { refreshAdoption } from "../../engine/install/refresh-adoption.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { AGENTS } from "../../schemas/dialects.ts";
import { getErrorMessage } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { printError } from "../terminal.ts";

/** Disables new hooks in the agents' own settings, so that a trust decision on them takes effect in the next session. */
export async function adoptNewHooks(session: HookSession): Promise<void> {
  const { host } = session.options;
  for (const agent of host ? [host] : AGENTS) {
    const { route, context } = getInstallStatus(agent, session.getConfig());
    if (!route.adoptsHooks) continue;
    await refreshAdoption(context).catch((error: unknown) => printError(escapeLine(getErrorMessage(error))));
    session.refresh();
  }
}
