import { basename } from "node:path";
import { AGENT_DEFINITIONS } from "../../../agents/index.ts";
import type { UserDirectories } from "../../../agents/user-directories.ts";
import { type HookResult, markFailed } from "../../../policies/hook-result.ts";
import type { Redactor } from "../../../system/redact.ts";
import { formatCommandLine } from "../../discovery/declaration.ts";
import { parseHookResult } from "../../output/read.ts";
import type { RunPlan } from "../../planning/plan.ts";
import type { ProcessResult } from "../../sandbox/spec.ts";
import { getEffectiveVersion, type ResolvedHook } from "../../session/resolve-hook.ts";
import { hasStrictOutput } from "../result.ts";
import { detectMissingPackages } from "./missing-packages.ts";
import { detectFailedRedirection } from "./redirection.ts";

interface InterpretationContext {
  hook: ResolvedHook;
  plan: RunPlan;
  places: UserDirectories;
  /** Describes the protected config that appeared during the run, if any. */
  plantedMessage: string | undefined;
  redactSecrets: Redactor;
}

/** Matches the complete stderr of an interpreter that exits 2 because its script is missing. */
const MISSING_SCRIPT =
  /^(\S*python[\d.]*: can't open file '.*': \[Errno (2|13)\].*|\S*sh: 0: (cannot|Can't) open .*|error: Failed to spawn: .*\n.*No such file.*)\n?$/;

/** Converts `processResult` to a hook result. An exit code that does not come from the hook's own code is a failure. */
export function interpretRun(
  processResult: ProcessResult,
  { hook, plan, places, plantedMessage, redactSecrets }: InterpretationContext,
): HookResult {
  const { definition, code } = getEffectiveVersion(hook);
  const packages = detectMissingPackages(processResult, hook, plan, places);
  let result = parseHookResult(
    detectFailedRedirection(detectMissingScript(packages.result, hook), formatCommandLine(definition), plan.sources),
    definition.event,
    definition.dialect,
    hasStrictOutput(hook),
    redactSecrets,
  );
  if (plantedMessage) result = markFailed(result, "planted-config", plantedMessage);
  else if (plan.missingDependency)
    result = markFailed(
      result,
      "not-started",
      `The hook references ${plan.missingDependency}, which no longer exists.`,
    );
  // A guard with CRLF line endings can exit 0, because the strings that it compares end in a carriage return.
  const encodingErrors = result.failure?.cause === "not-started" ? [] : (code.misSaved ?? []);
  const encodingWarnings = encodingErrors.map((message) => `may not work: ${message}`);
  return { ...result, warnings: [...result.warnings, ...encodingWarnings, ...packages.warnings] };
}

/**
 * Converts `processResult` to `not-started` if the script or program is missing. Its interpreter may exit 2, which
 * would otherwise block the event.
 */
function detectMissingScript(processResult: ProcessResult, hook: ResolvedHook): ProcessResult {
  if (processResult.kind !== "exited" || processResult.code === 0) return processResult;
  const { definition, code } = getEffectiveVersion(hook);
  // The agent blocks on exit codes 126 and 127 too. The run still counts as failed.
  const { minimumTextBlockCode, failureBlockEvents } = AGENT_DEFINITIONS[definition.dialect].outputRules;
  if (processResult.code > 2 && minimumTextBlockCode !== undefined) return processResult;
  if (failureBlockEvents.includes(definition.event)) return processResult;
  // The command sets its exit code explicitly, as in `guard || exit 2`.
  if (processResult.code === 2 && /\bexit\b/.test(formatCommandLine(definition))) return processResult;
  const missing = code.scripts.find(({ missing, path }) => missing && processResult.stderr.includes(basename(path)));
  if (
    !missing &&
    processResult.code !== 126 &&
    processResult.code !== 127 &&
    !MISSING_SCRIPT.test(processResult.stderr.slice(0, 5000))
  )
    return processResult;
  return {
    ...processResult,
    kind: "not-started",
    why:
      code.misSaved?.join(" ") ??
      "The hook's script or program is missing or not executable. Check the path in its command.",
  };
}
