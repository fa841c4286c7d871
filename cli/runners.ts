import { describeOverride, getRunnerStatus, type RunnerStatus } from "../engine/gateway/coverage/runner.ts";
import { getInstallStatus, type InstallStatus } from "../engine/gateway/install-status.ts";
import { isMod } from "../hooks/discovery/declaration.ts";
import { isAuditMode } from "../hooks/session/audit.ts";
import type { AnyResolved } from "../hooks/session/resolve-hook.ts";
import type { HookSession } from "../hooks/session/session.ts";
import { AGENTS, type Agent } from "../schemas/dialects.ts";
import { escapeLine } from "../system/escape.ts";
import { memoizeByObject } from "../system/memoize.ts";

/** Returns the install status of each agent whose files `session` reads, as of the first call. */
export const getInstallStatuses = memoizeByObject((session: HookSession): InstallStatus[] => {
  const { host } = session.options;
  return (host ? [host] : AGENTS).map((agent) => getInstallStatus(agent, session.getConfig()));
});

export function getHookRunner(session: HookSession, hook: AnyResolved): RunnerStatus {
  // `checkMods` lets the agent load an unapproved mod in audit mode.
  const isAuditedMod =
    isMod(hook.declaration.definition) && hook.trust !== "disabled" && isAuditMode(session.getSnapshot());
  return getRunnerStatus(getInstallStatuses(session), isAuditedMod ? { ...hook, trust: "trusted" } : hook);
}

/** The fields that `list --json` and the report add to a hook. */
export interface RunnerFields {
  runner: RunnerStatus["runner"];
  /** Why `runner` is not `hookcell`. */
  runnerReason: string | null;
  /** The agent that runs the hook directly, unsandboxed and regardless of approval. */
  runBareBy: Agent | null;
}

export function getRunnerFields(session: HookSession, hook: AnyResolved): RunnerFields {
  const { runner, reason = null, agent = null } = getHookRunner(session, hook);
  return { runner, runnerReason: reason, runBareBy: runner === "agent" ? agent : null };
}

/** Formats the result of a trust decision on `hook`, such as "Approved ID.", qualified if an agent does not obey it. */
export function formatDecisionOutcome(session: HookSession, label: string, hook: AnyResolved): string {
  const override = describeOverride(getHookRunner(session, { ...hook, skip: undefined }));
  return `${label} ${hook.declaration.id}${override ? ` for hookcell only. ${escapeLine(override)}` : "."}`;
}
