import { isDeepStrictEqual } from "node:util";
import { readCurrentFiles } from "../../hooks/analysis/sources.ts";
import { createGrantedFiles } from "../../hooks/denials/decisions.ts";
import { formatCommandLine, formatGrantFlags } from "../../hooks/discovery/declaration.ts";
import { computeApprovalGrants } from "../../hooks/session/approvals.ts";
import { type ResolvedHook, resolveHook } from "../../hooks/session/resolve-hook.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { Trial, type TrialLimits, type TrialResult } from "../../hooks/tools/test/trial.ts";
import { isCovered } from "../../policies/grant-coverage.ts";
import { isForbidden, resolveGrants } from "../../policies/grants.ts";
import { EVENTS } from "../../schemas/events.ts";
import type { Denial } from "../../schemas/verdict.ts";
import { HookcellError } from "../../system/errors.ts";
import { escapeLine } from "../../system/escape.ts";
import { awaitWithProgress } from "../progress.ts";
import { colorizeText, printLine, promptForAnswer } from "../terminal.ts";
import { wrapText } from "../trust/layout.ts";
import {
  describeDenial,
  describeTrial,
  listExecutedFiles,
  listNeeds,
  listUnofferedDenials,
  listWithheldVariables,
} from "../trust/needs.ts";

/** The CLI options for hooks that fail the trial. With `isInteractive`, the user is prompted for other cases. */
export interface SmokeTestOptions {
  grants: readonly string[];
  continueOnFailure: boolean;
  isInteractive: boolean;
}

/** The grants and failure mode with which `hook` moves behind the gateway. */
export interface HookMigration {
  hook: ResolvedHook;
  grants: readonly string[];
  continuesOnFailure: boolean;
}

/** The last run of a hook's trial, once no new need appeared. */
export interface SettledTrial {
  grants: string[];
  result: TrialResult;
  /** The denials of all runs. */
  denials: Denial[];
  /** What the hook lacks although it has `grants`, with the grant that only the user may choose to give. */
  obstacles: { description: string; grant: string | undefined }[];
}

const TRIAL_LIMITS: TrialLimits = { runMs: 30_000, totalMs: 120_000 };
const MAX_ROUNDS = 6;

/** Tries the user's own `hooks` in parallel. The result of each is the argument for `planHookMigration`. */
export async function runInstallTrials(
  session: HookSession,
  hooks: readonly ResolvedHook[],
  options: SmokeTestOptions,
): Promise<PromiseSettledResult<SettledTrial>[]> {
  await using trial = new Trial(session, TRIAL_LIMITS);
  const runs = hooks.map(async (hook) => {
    const settled = await repeatTrial(session, trial, hook, []);
    if (isWorking(settled) || options.grants.length === 0) return settled;
    const retried = await repeatTrial(session, trial, hook, options.grants);
    return isWorking(retried) ? retried : settled;
  });
  return await awaitWithProgress("Trying your hooks on sample events", runs);
}

/**
 * Reports the trial of `hook`, and offers a choice if it cannot work. Returns `undefined` if `hook` must not move, which
 * requires `canStay`.
 */
export async function planHookMigration(
  session: HookSession,
  hook: ResolvedHook,
  settled: SettledTrial,
  options: SmokeTestOptions & { canStay: boolean },
): Promise<HookMigration | undefined> {
  printTrial(hook, settled);
  const migration = isWorking(settled)
    ? { hook, grants: settled.grants, continuesOnFailure: false }
    : await chooseMigration(session, hook, settled, options);
  if (migration)
    createGrantedFiles(
      settled.denials.filter(({ grant }) => grant && migration.grants.includes(grant)),
      session,
    );
  return migration;
}

/** Adds the grants that each run was seen to need, because a hook often stops at its first denial. */
async function repeatTrial(
  session: HookSession,
  trial: Trial,
  hook: ResolvedHook,
  initialGrants: readonly string[],
): Promise<SettledTrial> {
  let grants = [...initialGrants];
  const denials: Denial[] = [];
  for (let round = 1; ; round++) {
    const heldGrants = resolveGrants(
      hook.declaration.source,
      computeApprovalGrants(session, hook, grants),
      hook.policy.forbidGrants,
    );
    const result = await trial.runHook(hook, heldGrants, { isOwnCode: true });
    const needs = listNeeds(hook, result).map(({ grant }) => grant);
    denials.push(...result.denials);
    if (needs.length > 0 && round < MAX_ROUNDS) {
      grants = [...grants.filter((grant) => !isCovered(grant, needs)), ...needs];
      continue;
    }
    const obstacles = [
      ...needs.map((grant) => ({ description: `still needs ${grant}`, grant })),
      ...listUnofferedDenials(hook, result).map((denial) => ({
        description: `was denied: ${describeDenial(denial)}`,
        grant: denial.operation === "read" ? `read:${denial.target}` : undefined,
      })),
      ...(result.status === "passed" && !result.openedPaths && canRefuse(hook)
        ? [{ description: "may pass only because a file is hidden", grant: undefined }]
        : []),
      ...listWithheldVariables(
        session,
        hook,
        listExecutedFiles(session, hook, readCurrentFiles(hook), result),
        heldGrants,
      ).map((name) => ({
        description: `reads $${name}, which the sandbox withholds`,
        grant: `env:${name}`,
      })),
    ];
    return { grants, result, denials, obstacles };
  }
}

/** A failure is not held against a hook if the trial withheld a grant that the hook used. */
function isWorking({ result: { status, untestedGrants }, obstacles }: SettledTrial): boolean {
  return (
    obstacles.length === 0 &&
    (status === "passed" || status === "refused" || status === "unsandboxed" || untestedGrants.length > 0)
  );
}

function printTrial({ declaration: { id, definition } }: ResolvedHook, settled: SettledTrial): void {
  const { grants, result, obstacles } = settled;
  const isProven = result.status === "passed" && result.untestedGrants.length + obstacles.length === 0;
  const findings = [describeTrial(result), ...obstacles.slice(0, 3).map(({ description }) => description)];
  const subject = `${id} (${escapeLine(formatCommandLine(definition), 30)})${grants.length > 0 ? ` with ${grants.join(", ")}` : ""}`;
  const style = isProven ? "green" : isWorking(settled) ? "yellow" : "red";
  for (const line of wrapText(`Tried ${subject}: it ${escapeLine(findings.join("; it "), 500)}`, 0))
    printLine(colorizeText(style, line));
}

async function chooseMigration(
  session: HookSession,
  hook: ResolvedHook,
  { grants, result, obstacles }: SettledTrial,
  options: SmokeTestOptions & { canStay: boolean },
): Promise<HookMigration | undefined> {
  const { id, definition } = hook.declaration;
  const isAllowed = (grant: string | undefined): grant is string =>
    grant !== undefined && !isForbidden(grant, hook.policy.forbidGrants);
  const furtherGrants = [...new Set(obstacles.map(({ grant }) => grant).filter(isAllowed))];
  // The agent enforces a declared `onFailure: "block"`, so replacing it would drop that refusal.
  const canContinue = (result.status === "failed" || result.status === "timeout") && definition.onFailure !== "block";
  const choices = new Map([
    ["g", furtherGrants.length > 0 && `grant ${escapeLine(furtherGrants.join(", "))}`],
    ["s", "sandbox it as it is"],
    ["c", canContinue && "sandbox it, with onFailure: continue"],
    ["u", isAllowed("unsandboxed") && "run it unsandboxed"],
  ]);
  let answer = canContinue && options.continueOnFailure ? "c" : "";
  if (!answer && options.isInteractive) {
    for (const [key, description] of choices) if (description) printLine(`  ${key}: ${description}`);
    answer = await promptForAnswer(
      `  Choose, or press Enter to ${options.canStay ? "leave it with the agent" : "sandbox it"}:`,
    );
  }
  if (!options.canStay && !choices.get(answer)) answer = "s";
  if (!choices.get(answer)) {
    const flags = escapeLine(formatGrantFlags(furtherGrants.length > 0 ? furtherGrants : ["unsandboxed"]));
    printLine(
      `  The hook was not moved. To move it, run this again with ${flags}${canContinue ? " or --on-failure continue" : ""}`,
    );
    return undefined;
  }
  if (answer !== "c")
    return {
      hook,
      grants: answer === "u" ? ["unsandboxed"] : [...grants, ...(answer === "g" ? furtherGrants : [])],
      continuesOnFailure: false,
    };
  if (canRefuse(hook)) printLine(colorizeText("yellow", `  Hook ${id} blocks nothing while it fails.`));
  return { hook: withContinueOnFailure(session, hook), grants, continuesOnFailure: true };
}

function canRefuse({ declaration: { definition, rewake } }: ResolvedHook): boolean {
  return definition.async ? rewake !== undefined : EVENTS[definition.event].outcomes.includes("block");
}

function withContinueOnFailure(session: HookSession, { declaration, current }: ResolvedHook): ResolvedHook {
  const hook = resolveHook(session, {
    ...declaration,
    definition: { ...declaration.definition, onFailure: "continue" },
  });
  if (isDeepStrictEqual(hook.current.code, current.code)) return hook;
  throw new HookcellError(
    "install-raced",
    `The code of hook ${declaration.id} changed after its review.`,
    "Run the command again.",
  );
}
