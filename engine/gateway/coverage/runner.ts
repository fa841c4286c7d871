import { type AnyDeclaration, isHookDeclaration, isMod } from "../../../hooks/discovery/declaration.ts";
import { type Agent, DIALECTS } from "../../../schemas/dialects.ts";
import type { SkipCause, Trust } from "../../../schemas/verdict.ts";
import type { InstallStatus } from "../install-status.ts";
import type { Assignment } from "./route.ts";

/** Who runs a hook in an agent's session. `agent` is unset if no agent loads the hook or calls the gateway for it. */
export type RunnerStatus = Assignment & {
  agent?: Agent;
  /** The agent runs the hook only while hookcell approves it. */
  obeysTrust?: true;
};

interface HookState {
  declaration: AnyDeclaration;
  trust: Trust;
  skip: SkipCause | undefined;
  removed: boolean;
}

const SKIP_REASONS: Partial<Record<SkipCause, string>> = {
  untrusted: "it is not approved",
  disabled: "it is disabled in hookcell",
  "managed-only": "the policy runs only managed hooks",
  unsupported: "hookcell cannot run its handler type",
};

/** If several agents load one hook, the most exposed result is reported. */
const PRECEDENCE: readonly Assignment["runner"][] = ["agent", "hookcell", "none"];

/** Combines the assignments in `statuses` with `skip`, the reason for which hookcell itself would skip the hook. */
export function getRunnerStatus(
  statuses: readonly InstallStatus[],
  { declaration, skip, removed, trust }: HookState,
): RunnerStatus {
  const candidates = statuses.flatMap(({ agent, getAssignment, route }): RunnerStatus | [] => {
    if (isMod(declaration.definition) && declaration.owner === agent) {
      if (!route.restrictsMods) return { runner: "agent", reason: "nothing restricts its mods", agent };
      return trust === "trusted"
        ? { runner: "agent", reason: "a mod runs in the agent's process", agent, obeysTrust: true }
        : { runner: "none", reason: "this version is not approved" };
    }
    if (!isHookDeclaration(declaration)) return [];
    // A guard that was removed from an agent's settings is run by the gateway until the removal is accepted.
    const isRetained = removed && !declaration.plugin && declaration.owner === agent;
    const assignment = getAssignment(isRetained ? { ...declaration, owner: "hookcell" } : declaration);
    if (!assignment) return [];
    return assignment.runner === "hookcell" && skip
      ? { runner: "none", reason: SKIP_REASONS[skip] ?? `it is skipped (${skip})` }
      : { ...assignment, agent };
  });
  return (
    PRECEDENCE.flatMap((runner) => candidates.find((candidate) => candidate.runner === runner) ?? [])[0] ?? {
      runner: "none",
      reason: "no agent calls the gateway for it",
    }
  );
}

/** Returns a sentence if an agent's behavior overrides the hook's state in hookcell, and `undefined` otherwise. */
export function describeOverride({ runner, reason, agent, obeysTrust }: RunnerStatus): string | undefined {
  if (!agent || obeysTrust || runner === "hookcell") return undefined;
  const { title } = DIALECTS[agent];
  return runner === "agent"
    ? `${title} runs it outside the sandbox, because ${reason}.`
    : `It does not run in ${title}, because ${reason}.`;
}
