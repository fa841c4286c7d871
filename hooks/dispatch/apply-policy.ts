import { existsSync } from "node:fs";
import { applyDenialNotice } from "../../policies/denials.ts";
import { isForbidden } from "../../policies/grants.ts";
import {
  EMPTY_HOOK_RESULT,
  enforceGrants,
  escalateOutcome,
  getFailureOutcome,
  type HookResult,
  listOutputGrants,
  markFailed,
} from "../../policies/hook-result.ts";
import type { SourcedHookResult } from "../../policies/merge.ts";
import { EVENTS } from "../../schemas/events.ts";
import type { Run, SkipCause } from "../../schemas/verdict.ts";
import { escapeLine } from "../../system/escape.ts";
import { redactTokens } from "../../system/redact.ts";
import { formatCommandLine, formatHookSelector } from "../discovery/declaration.ts";
import type { Execution } from "../handlers/runner.ts";
import { truncateAndSpill } from "../output/spill.ts";
import { getContextLimit } from "../planning/hook-settings.ts";
import { type AnyResolved, getEffectiveVersion, type ResolvedHook } from "../session/resolve-hook.ts";
import type { ConfigSnapshot } from "../session/snapshot.ts";
import { type DenialWarning, listDenialWarnings } from "./denial-warnings.ts";

/** One hook's contribution to a verdict. */
export interface HookEvaluation extends SourcedHookResult {
  hook: ResolvedHook;
  run: Run;
  /** hookcell's messages about `hook`, each of which a session shows once. The hook's own are in `result`. */
  messages: string[];
  denialWarnings?: DenialWarning[];
}

const SKIP_DESCRIPTIONS: Readonly<Record<SkipCause, (hook: AnyResolved) => string>> = {
  untrusted: ({ declaration }) => `is not approved. Review it: hookcell trust ${formatHookSelector(declaration)}`,
  disabled: ({ declaration }) => `is disabled. To enable it: hookcell enable ${formatHookSelector(declaration)}`,
  "managed-only": ({ digest }) =>
    `is not managed, and the policy runs only managed hooks. An operator can add: [[allow]] digest = "${digest}"`,
  unsupported: ({ declaration }) => `is not a command. Only its own agent can run it; see ${declaration.file}`,
};

function listMissingGrants(hook: ResolvedHook): string[] {
  const { grants, policy } = hook;
  return getEffectiveVersion(hook).definition.grants.filter(
    (grant) => !grants.includes(grant) && !isForbidden(grant, policy.forbidGrants),
  );
}

/** Applies grants, token limits and the failure policy to the result in `execution`. */
export async function applyHookPolicy(
  snapshot: ConfigSnapshot,
  execution: Execution,
  isAsync = false,
): Promise<HookEvaluation> {
  if (execution.hook.audit)
    return (await import("./audit.ts")).evaluateAuditedRun(snapshot, execution, isAsync, applyHookPolicy);
  const { managedConfig, places, options } = snapshot;
  const { hook, view, exitCode, durationMs, stderr, warm, backend, denials, denialNotice } = execution;
  const { id, source, file } = hook.declaration;
  const selector = formatHookSelector(hook.declaration);
  const { definition } = getEffectiveVersion(hook);
  const eventDefinition = EVENTS[definition.event];

  let result = enforceGrants(execution.hookResult, hook.grants, id, selector);
  if (result.rewrite && view.reshaped) {
    result = escalateOutcome(
      { ...result, rewrite: null },
      "ask",
      `Hook ${id} rewrote the call in its own dialect, which cannot be applied to this agent's tool.`,
    );
  }
  // A partial view covers one file of a patch, so `allow` does not approve the whole patch.
  if (view.partial && result.outcome === "allow") result = { ...result, outcome: "proceed", reason: null };
  if (hook.removed) result = { ...result, context: [] };
  if (isAsync) result = { ...result, outcome: "proceed", reason: null, rewrite: null, passthrough: null };
  result = await applyTokenLimits(result, hook, places.spill);

  const hookOutcome = result.outcome;
  const { failure } = result;
  const detail = result.reason ?? failure?.detail;
  const messages = result.warnings.map((warning) => `${formatHookLabel(hook)} ${warning}`);
  if (failure) {
    const stderrSummary = failure.cause === "no-sandbox" ? "" : escapeLine(getStderrSummary(stderr), 300);
    const failureMessage = `${formatHookLabel(hook)} in ${file} failed. ${failure.detail}${stderrSummary && ` stderr: ${stderrSummary}`}`;
    const { operatorPolicy, policy } = managedConfig;
    const rules = {
      eventDefinition,
      managed: source === "managed",
      declared: definition.onFailure,
      operator: operatorPolicy.settings.on_failure,
      effective: policy.settings.on_failure,
    };
    const outcome = failure.cause === "no-sandbox" && eventDefinition.gate ? "block" : getFailureOutcome(rules);
    const hint =
      failure.cause === "no-sandbox" || source === "managed"
        ? ""
        : ` Fix the hook, or disable it: hookcell disable ${selector}`;
    if (!isAsync) result = escalateOutcome(result, outcome, failureMessage + hint);
    messages.push(failureMessage);
  }
  if (denialNotice && !isAsync) result = applyDenialNotice(result, denialNotice, id, eventDefinition.gate === true);
  if (hook.removed)
    messages.push(
      `${formatHookLabel(hook)} was removed from ${file}, and still runs to refuse. ${formatRemovalHint(hook)}`,
    );
  // Report missing grants, because a guard that lacks one often allows every call.
  const missingGrants = hook.declaration.named && !options.trial ? listMissingGrants(hook) : [];
  if (missingGrants.length > 0)
    messages.push(
      `${formatHookLabel(hook)} ran without ${escapeLine(missingGrants.join(", "), 200)}, which it requests. To approve this version: hookcell trust ${selector}`,
    );

  const lackedGrants = listOutputGrants(execution.hookResult).filter((grant) => !hook.grants.includes(grant));
  const isRefusal = hookOutcome === "block" || hookOutcome === "stop";
  const status =
    failure && (!isRefusal || failure.cause === "planted-config")
      ? "failed"
      : hookOutcome === "stop"
        ? "stopped"
        : isRefusal
          ? "blocked"
          : "completed";
  return {
    id,
    source,
    hook,
    result,
    messages,
    denialWarnings: listDenialWarnings(execution, formatHookLabel(hook)),
    run: {
      ...createRun(hook, status),
      cause: failure?.cause ?? null,
      exitCode,
      durationMs,
      stderr,
      warm,
      denials,
      ...(backend && { backend }),
      ...(lackedGrants.length > 0 && { lackedGrants }),
      ...(detail && { detail }),
    },
  };
}

/** Creates the evaluation of a hook that is skipped, or that is async and still running. */
export function createNotRunEvaluation(hook: ResolvedHook): HookEvaluation {
  const { id, source } = hook.declaration;
  const { skip } = hook;
  return {
    id,
    source,
    hook,
    result: EMPTY_HOOK_RESULT,
    messages: [],
    run: {
      ...createRun(hook, skip ? "skipped" : "running"),
      cause: skip ?? null,
      ...(!skip && hook.declaration.rewake && { rewake: true }),
    },
  };
}

/** Returns the predicate of a sentence that explains `hook.skip`, followed by the command that fixes the cause. */
export function describeSkipCause(hook: AnyResolved): string {
  return hook.skip ? SKIP_DESCRIPTIONS[hook.skip](hook) : "runs";
}

/** `trust` finds a project's hook only from inside the project, while `revoke` takes an id from any directory. */
function formatRemovalHint({ declaration: { id, base } }: ResolvedHook): string {
  return base && !existsSync(base)
    ? `The directory ${base} no longer exists. To accept its removal: hookcell revoke ${id}`
    : `To accept its removal: hookcell trust ${id}`;
}

function createRun(hook: ResolvedHook, status: Run["status"]): Run {
  const { id, source, file } = hook.declaration;
  return {
    id,
    source,
    trust: hook.trust,
    file,
    command: formatCommandLine(getEffectiveVersion(hook).definition),
    status,
    cause: null,
    exitCode: null,
    durationMs: 0,
    stderr: "",
    denials: [],
  };
}

export function formatHookLabel(hook: ResolvedHook): string {
  return `Hook ${hook.declaration.id} (${escapeLine(redactTokens(formatCommandLine(getEffectiveVersion(hook).definition)), 60)})`;
}

async function applyTokenLimits(result: HookResult, hook: ResolvedHook, spillDirectory: string): Promise<HookResult> {
  const { settings } = hook.policy;
  const limit = getContextLimit(hook);
  const reason =
    result.reason === null
      ? undefined
      : await truncateAndSpill(result.reason, settings["limits.hook_context_tokens"], spillDirectory);
  const context = await Promise.all(result.context.map((text) => truncateAndSpill(text, limit, spillDirectory)));
  const spillNotice = context.find(({ spillNotice }) => spillNotice)?.spillNotice;
  const warnings = [...result.warnings];
  if (reason?.spillNotice)
    warnings.push(
      `returned a reason that was truncated to ${settings["limits.hook_context_tokens"]} tokens. ${reason.spillNotice}`,
    );
  const truncated = { ...result, reason: reason?.text ?? null, context: context.map(({ text }) => text), warnings };
  if (spillNotice && settings.context_overflow === "fail")
    return markFailed(
      truncated,
      "context-limit",
      `The hook's context exceeds the limit of ${limit} tokens. ${spillNotice}`,
    );
  if (spillNotice) warnings.push(`returned context that was truncated to ${limit} tokens. ${spillNotice}`);
  return truncated;
}

/**
 * Returns the last 3 lines of `stderr`, or the error line if Node crashed, since a stack trace and a version follow
 * that line.
 */
export function getStderrSummary(stderr: string): string {
  const lines = stderr.split("\n");
  const isNodeCrash = lines.at(-1)?.startsWith("Node.js v");
  return (isNodeCrash && lines.findLast((line) => /^\w*(Error|Exception)\b/.test(line))) || lines.slice(-3).join("\n");
}
