import { isCovered } from "../../policies/grant-coverage.ts";
import { isForbidden, resolveGrants } from "../../policies/grants.ts";
import { getStrictestOutcome } from "../../policies/hook-result.ts";
import type { AuditChange, RunAudit } from "../../schemas/audit.ts";
import { isRefusal, type Outcome } from "../../schemas/verdict.ts";
import { redactAndTruncate } from "../../system/redact.ts";
import { getPluginId } from "../discovery/plugin-id.ts";
import type { Execution } from "../handlers/runner.ts";
import { getContextLimit, getTimeoutMs } from "../planning/hook-settings.ts";
import { getAllowedVersion } from "../session/audit.ts";
import type { ResolvedHook } from "../session/resolve-hook.ts";
import type { ConfigSnapshot } from "../session/snapshot.ts";
import type { applyHookPolicy, HookEvaluation } from "./apply-policy.ts";

const MAX_DETAIL_LENGTH = 300;

const DROPPED_OUTPUTS = new Map([
  ["approve", "its approval of a tool call"],
  ["rewrite", "its change to a tool's input or output"],
]);

/** Evaluates `execution` by the agent's rules, and records how that differs from `evaluate` under the enforced policy. */
export async function evaluateAuditedRun(
  snapshot: ConfigSnapshot,
  execution: Execution,
  isAsync: boolean,
  evaluate: typeof applyHookPolicy,
): Promise<HookEvaluation> {
  const { hook, prediction } = execution;
  const { audit: _, ...actualHook } = hook;
  // The agent's rules have already applied `onFailure`.
  if (prediction?.enforcedResult)
    actualHook.current = { ...hook.current, definition: { ...hook.current.definition, onFailure: undefined } };
  const allowedHook = getAllowedVersion(hook);
  const managedConfig = { ...snapshot.managedConfig, policy: hook.policy, operatorPolicy: hook.policy };
  const actual = await evaluate({ ...snapshot, managedConfig }, { ...execution, hook: actualHook }, isAsync);
  const denialNotice = prediction?.denialNotice ?? execution.denialNotice;
  const hookResult = prediction?.enforcedResult ?? execution.hookResult;
  const enforced = await evaluate(snapshot, { ...execution, hook: allowedHook, hookResult, denialNotice }, isAsync);

  const changes = [
    ...listTrustChanges(hook.audit?.enforced ?? hook),
    ...listAccessChanges(execution, allowedHook),
    ...listOutputChanges(actual, enforced, hookResult.outcome),
    ...listLimitChanges(execution, allowedHook),
  ].map((change) => ({
    ...change,
    detail: redactAndTruncate(change.detail, MAX_DETAIL_LENGTH),
    grant: change.grant && !isForbidden(change.grant, allowedHook.policy.forbidGrants) ? change.grant : null,
  }));
  const defaultGrants = resolveGrants(hook.declaration.source, [], []);
  const audit: RunAudit = {
    digest: hook.unreadable ? null : (hook.approval?.digest ?? hook.digest),
    plugin: getPluginId(snapshot.discovery, hook.declaration) ?? null,
    grants: allowedHook.grants.filter((grant) => !defaultGrants.includes(grant)),
    changes,
  };
  return { ...actual, hook, run: { ...actual.run, audit } };
}

function listTrustChanges({ skip, trust, unreadable, approval }: ResolvedHook): AuditChange[] {
  if (unreadable && !approval)
    return [{ effect: "skip", detail: `its code cannot be read: ${unreadable}`, grant: null }];
  if (skip) {
    const detail = skip === "managed-only" ? "the policy runs only managed and vetted hooks" : "it is not approved";
    return [{ effect: "skip", detail, grant: null }];
  }
  return trust === "modified" ? [{ effect: "version", detail: "this version is not approved", grant: null }] : [];
}

function listAccessChanges({ hook, prediction }: Execution, { grants, declaration }: ResolvedHook): AuditChange[] {
  const { denialNotice, withheldSecrets = [], startError } = prediction ?? {};
  // The grants of an http hook follow from its declaration. A confined hook used only those that it had.
  const usedGrants = !hook.audit?.isUnconfined
    ? hook.grants
    : declaration.definition.handler.type === "http"
      ? declaration.definition.grants
      : [];
  return [
    ...(startError ? [{ effect: "skip", detail: startError, grant: null } as const] : []),
    ...(denialNotice?.attempts ?? []).map(
      ({ operation, target, grant, isOffered }): AuditChange => ({
        effect: "deny",
        detail: `${operation} ${target}`,
        grant: isOffered ? grant : null,
      }),
    ),
    ...withheldSecrets.map((name): AuditChange => ({ effect: "deny", detail: `read $${name}`, grant: `env:${name}` })),
    ...usedGrants
      .filter((grant) => !isCovered(grant, grants))
      .map((grant): AuditChange => ({ effect: "deny", detail: `use of ${grant}`, grant })),
  ];
}

/** `ownOutcome` is what hookcell reads from the output, before grants and failure rules apply. */
function listOutputChanges(actual: HookEvaluation, enforced: HookEvaluation, ownOutcome: Outcome): AuditChange[] {
  const changes = (enforced.run.lackedGrants ?? []).map(
    (grant): AuditChange => ({ effect: "drop", detail: DROPPED_OUTPUTS.get(grant) ?? grant, grant }),
  );
  if (actual.result.context.join() !== enforced.result.context.join()) {
    const detail = `context past ${getContextLimit(enforced.hook)} tokens (limits.hook_context_tokens)`;
    changes.push({ effect: "drop", detail, grant: null });
  }
  const { outcome, failure } = enforced.result;
  if (isRefusal(outcome) && getStrictestOutcome(actual.result.outcome, outcome) !== actual.result.outcome) {
    const isOwnRefusal = ownOutcome === outcome;
    const otherCause = failure ? `failed (${failure.cause})` : "lacks a grant";
    const cause = `the hook ${isOwnRefusal ? "refused in a form that its agent ignores" : otherCause}`;
    changes.push({ effect: "gate", detail: `the verdict would be ${outcome}, because ${cause}`, grant: null });
  }
  return changes;
}

function listLimitChanges({ durationMs, prediction, hook }: Execution, allowedHook: ResolvedHook): AuditChange[] {
  const { settings } = allowedHook.policy;
  const timeoutMs = getTimeoutMs(allowedHook);
  const excesses = {
    "limits.timeout_seconds": durationMs > timeoutMs && timeoutMs < getTimeoutMs(hook),
    "limits.output_bytes": (prediction?.outputBytes ?? 0) > settings["limits.output_bytes"],
  };
  return Object.entries(excesses).flatMap(([detail, isExceeded]) =>
    isExceeded ? { effect: "limit", detail, grant: null } : [],
  );
}
