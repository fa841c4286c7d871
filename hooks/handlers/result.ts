import type { HookResult } from "../../policies/hook-result.ts";
import type { Redactor } from "../../system/redact.ts";
import { getEffectiveVersion, type ResolvedHook } from "../session/resolve-hook.ts";

/** Returns the `isStrict` argument of `parseHookResult`: `hook` is in an agent's format and blocks on failure. */
export function hasStrictOutput(hook: ResolvedHook): boolean {
  const { owner, movedFrom } = hook.declaration;
  return (
    getEffectiveVersion(hook).definition.onFailure === "block" && (owner !== "hookcell" || movedFrom !== undefined)
  );
}

export function redactResult(result: HookResult, redactSecrets: Redactor): HookResult {
  const { reason, context, messages, warnings, failure } = result;
  return {
    ...result,
    reason: reason && redactSecrets(reason),
    context: context.map(redactSecrets),
    messages: messages.map(redactSecrets),
    warnings: warnings.map(redactSecrets),
    failure: failure && { ...failure, detail: redactSecrets(failure.detail) },
  };
}
