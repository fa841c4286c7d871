import { DIALECTS } from "../../schemas/dialects.ts";
import type { AnyDeclaration } from "../discovery/declaration.ts";
import { type AnyResolved, getEffectiveVersion } from "../session/resolve-hook.ts";
import type { PlanningContext } from "./context.ts";

export function isUnsandboxed(
  { managedConfig }: Pick<PlanningContext, "managedConfig">,
  { grants }: AnyResolved,
): boolean {
  return (
    grants.includes("unsandboxed") ||
    (managedConfig.policy.settings.sandbox === "off" && managedConfig.blockingProblems.length === 0)
  );
}

/** Returns the maximum number of context tokens that `hook` may add. */
export function getContextLimit(hook: AnyResolved): number {
  const { definition } = getEffectiveVersion(hook);
  const requestedTokens = definition.kind === "hook" ? definition.contextLimit : undefined;
  const { settings, origins } = hook.policy;
  const maxTokens =
    settings[
      origins["limits.hook_context_tokens"]?.managed ? "limits.hook_context_tokens" : "limits.event_context_tokens"
    ];
  return Math.min((requestedTokens ?? settings["limits.hook_context_tokens"]) || maxTokens, maxTokens);
}

/** Returns the key of a hook's private HOME and /tmp. Hooks of one plugin or one config file share the key. */
export function getHomeKey({ plugin, file, scope }: AnyDeclaration): string {
  return plugin ? scope : file;
}

export function getTimeoutMs(hook: AnyResolved): number {
  const { definition } = getEffectiveVersion(hook);
  const { eventTimeoutMs, defaultTimeoutMs } = DIALECTS[definition.dialect];
  const requestedMs =
    definition.kind === "hook" ? (definition.timeoutMs ?? eventTimeoutMs[definition.event]) : undefined;
  return Math.min(requestedMs ?? defaultTimeoutMs, hook.policy.settings["limits.timeout_seconds"] * 1000);
}
