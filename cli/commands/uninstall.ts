import { existsSync } from "node:fs";
import { readInstallStatus } from "../../engine/gateway/install-status.ts";
import { withInstallLock } from "../../engine/install/lock.ts";
import { planManagedUninstall } from "../../engine/install/managed.ts";
import { getRuntimeDirectory } from "../../engine/install/user-launcher.ts";
import { releaseUserRuntime } from "../../engine/install/user-runtime.ts";
import { planUninstall } from "../../engine/install/user-uninstall.ts";
import type { Declaration } from "../../hooks/discovery/declaration.ts";
import { resolveHook } from "../../hooks/session/resolve-hook.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { type Agent, DIALECTS } from "../../schemas/dialects.ts";
import { defineCommand, type Flags } from "../command.ts";
import { AgentBatch, findTargetAgents } from "../install/agents.ts";
import { resolveManagedRoot } from "../install/managed.ts";
import {
  applyPlan,
  isManagedTarget,
  parseManagedAgent,
  printHooks,
  printPlan,
  printPlanSummary,
  requireConsent,
  shouldShowDiff,
  TARGET_OPTIONS,
} from "../install/plan.ts";
import { withSession } from "../session.ts";
import { printLine } from "../terminal.ts";

export default defineCommand({
  usage: "uninstall [AGENT]",
  description: `Removes the gateway from an agent's settings, and restores the hooks that install moved.
With no AGENT, it does so for each agent that it finds.`,
  maxArgs: 1,
  options: TARGET_OPTIONS,
  run: ({ flags, args }) =>
    withSession({ host: isManagedTarget(flags) ? parseManagedAgent(args[0]) : args[0] }, async (session) => {
      const batch = new AgentBatch(findTargetAgents(session));
      await batch.run((agent) => uninstallAgent(session, agent, flags));
      return batch.exitCode;
    }),
});

async function uninstallAgent(session: HookSession, agent: Agent, flags: Flags<typeof TARGET_OPTIONS>): Promise<void> {
  const { title } = DIALECTS[agent];
  const isManaged = isManagedTarget(flags);
  const planUserUninstall = () =>
    planUninstall(agent, session.env, (hook: Declaration) => resolveHook(session, hook).trust);
  const plan = isManaged ? planManagedUninstall(agent, resolveManagedRoot(flags.root)) : planUserUninstall();
  if (plan.changes.length === 0 && !(isManaged && plan.notes.length > 0)) {
    // `exec`, the recovery script and an interrupted uninstall can each leave a copy of the program.
    if (!isManaged && existsSync(getRuntimeDirectory(session.places)))
      await withInstallLock(session.env, () => releaseUserRuntime(session.env));
    const managedHint =
      !isManaged && readInstallStatus(agent).level === "managed" ? " A managed one needs --managed." : "";
    printLine(`These settings of ${title} do not call the gateway.${managedHint}`);
    return;
  }
  if (isManaged || shouldShowDiff(flags)) await printPlan(plan);
  else printPlanSummary(agent, plan);
  await requireConsent("Make the change?", flags.yes);
  const successMessage = `These settings of ${title} no longer call the gateway. Restart running sessions.`;
  if (isManaged) await applyPlan(plan, successMessage);
  // Recompute the plan: the files may have changed during the confirmation prompt.
  else await withInstallLock(session.env, () => applyPlan(planUserUninstall(), successMessage));
  const { level, gatewayHooks } = readInstallStatus(agent);
  const inactiveHooks = level === "none" && flags.root === undefined ? gatewayHooks : [];
  printHooks(
    `These are in hookcell's own files, so ${title} no longer runs them:`,
    inactiveHooks.map((hook) => ({ hook })),
  );
}
