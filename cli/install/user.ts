import { readInstallStatus } from "../../engine/gateway/install-status.ts";
import { withInstallLock } from "../../engine/install/lock.ts";
import { planInstall, type UserInstallPlan } from "../../engine/install/user.ts";
import type { Declaration } from "../../hooks/discovery/declaration.ts";
import { approveHooks } from "../../hooks/session/approvals.ts";
import type { ResolvedHook } from "../../hooks/session/resolve-hook.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { type Agent, DIALECTS } from "../../schemas/dialects.ts";
import { resolvePackagePath } from "../../system/package.ts";
import { isWithin } from "../../system/paths.ts";
import { colorizeText, printLine } from "../terminal.ts";
import { AgentBatch, findTargetAgents } from "./agents.ts";
import { printCoverage } from "./coverage.ts";
import { applyPlan, printHooks, printPlan, printPlanSummary, requireConsent } from "./plan.ts";
import { InstallReview } from "./review.ts";
import type { SmokeTestOptions } from "./smoke-tests.ts";

export interface UserInstallOptions extends SmokeTestOptions {
  /** Prints each file's diff instead of a summary. */
  showsDiff: boolean;
}

/**
 * Runs one review for all agents, then approval before each move, so that no hook is behind the gateway unapproved.
 * Resolves to the exit code.
 */
export async function installForUser(session: HookSession, options: UserInstallOptions): Promise<number> {
  const location = { env: session.env, cwd: process.cwd() };
  const review = new InstallReview(session, options);
  const agents = findTargetAgents(session).filter((agent) => {
    const { exclusive } = readInstallStatus(agent, location);
    if (exclusive)
      printLine(
        `${DIALECTS[agent].title} already runs every hook through a managed gateway. To approve yours: hookcell trust`,
      );
    return !exclusive;
  });
  const batch = new AgentBatch(agents);
  const plans = await batch.run((agent) =>
    planInstall(agent, { ...location, getHoldReason: (hook) => review.getHoldReason(hook) }),
  );

  const resolveHooks = (hooks: readonly Declaration[]) => hooks.flatMap((hook) => review.tryResolveHook(hook) ?? []);
  const listPendingHooks = ({ adopted }: UserInstallPlan) =>
    resolveHooks(adopted).filter((hook) => awaitsInstallReview(hook, options));
  const pendingPlans = new Map(
    [...plans].filter(([, plan]) => plan.changes.length + plan.notes.length + listPendingHooks(plan).length > 0),
  );
  const moving = [...pendingPlans.values()].flatMap((plan) => resolveHooks(plan.moving.map(({ hook }) => hook)));
  const adopted = [...pendingPlans.values()].flatMap(listPendingHooks);
  if (pendingPlans.size > 0) {
    await review.reviewHooks({ moving, adopted }, async (question) => {
      for (const [agent, plan] of pendingPlans) {
        await (options.showsDiff ? printPlan(plan) : printPlanSummary(agent, plan));
        printHooks(`These hooks would not run in ${DIALECTS[agent].title}:`, plan.stopped);
      }
      warnIfInProject(session);
      await requireConsent(question, !options.isInteractive);
    });
  }

  await batch.run(async (agent) => {
    const plan = pendingPlans.has(agent) ? await applyInstall(session, agent, review) : plans.get(agent);
    if (!pendingPlans.has(agent))
      printLine(`${DIALECTS[agent].title} already calls the gateway, and there is no hook to move.`);
    printCoverage(session, readInstallStatus(agent, location), plan?.staying ?? [], review);
  });
  return batch.exitCode;
}

/** `--yes` does not approve a repository's request for grants, since the working directory can be incidental. */
function awaitsInstallReview(
  { declaration, skip, trust, unreadable }: ResolvedHook,
  options: SmokeTestOptions,
): boolean {
  const needsPrompt = declaration.source === "project" && declaration.definition.grants.length > 0;
  return (skip === "untrusted" || trust === "modified") && !unreadable && (options.isInteractive || !needsPrompt);
}

/** Plans again under the lock, because the files may have changed during the review. */
function applyInstall(session: HookSession, agent: Agent, review: InstallReview): Promise<UserInstallPlan> {
  return withInstallLock(session.env, async () => {
    const plan = planInstall(agent, {
      env: session.env,
      cwd: process.cwd(),
      getHoldReason: (hook) =>
        review.getHoldReason(hook) ?? (review.getMigration(hook) ? undefined : "it does not work in the sandbox"),
      continuesOnFailure: (hook) => review.getMigration(hook)?.continuesOnFailure ?? false,
    });
    const accepted = [...plan.moving.map(({ hook }) => hook), ...plan.adopted].flatMap(
      (hook) => review.getMigration(hook) ?? [],
    );
    const grants = new Map(accepted.map(({ hook, grants }) => [hook, grants]));
    approveHooks(session, [...grants.keys()], (hook) => grants.get(hook) ?? []);
    await applyPlan(
      plan,
      `${DIALECTS[agent].title} now calls the gateway. Hooks approved: ${accepted.length}. Restart running sessions.`,
    );
    return plan;
  });
}

function warnIfInProject({ project }: HookSession): void {
  if (!project.mountable || !isWithin(resolvePackagePath(""), project.root)) return;
  printLine(
    colorizeText(
      "yellow",
      "This hookcell is inside the project, where an agent or a hook can change it. Prefer a global one.",
    ),
  );
}
