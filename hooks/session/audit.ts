import { type Policy, resolvePolicy } from "../../policies/policy.ts";
import { memoizeByObject } from "../../system/memoize.ts";
import { createHookResolver, type ResolvedHook } from "./resolve-hook.ts";
import type { HookSession } from "./session.ts";
import type { ConfigSnapshot } from "./snapshot.ts";

const UNLIMITED = Number.MAX_SAFE_INTEGER;
const UNCONFINED_GRANTS = ["unsandboxed", "approve", "rewrite", "network"];

/** A policy that cannot be read may be the one that enforces. A trial always tests a hook in its sandbox. */
export function isAuditMode({ managedConfig, options }: Pick<ConfigSnapshot, "managedConfig" | "options">): boolean {
  return (
    managedConfig.policy.settings.mode === "audit" && managedConfig.blockingProblems.length === 0 && !options.trial
  );
}

/**
 * Returns `enforced` as it runs in audit mode. A hook that the agent alone would run loses its sandbox, and needs no
 * approval. Any other hook runs only if it did before there was a managed policy, and as it did then.
 */
export function toAuditedHook(session: HookSession, snapshot: ConfigSnapshot, enforced: ResolvedHook): ResolvedHook {
  const { declaration, skip, removed } = enforced;
  const { owner, source, definition } = declaration;
  // A user's `mode` does not apply to managed hooks.
  if (skip === "disabled" || skip === "unsupported" || enforced.policy.settings.mode !== "audit") return enforced;
  // The agent runs the current version of a file, which no longer has the hook.
  if (removed) return { ...enforced, skip: "untrusted", trust: "untrusted" };

  const resolveUnmanaged = (): ResolvedHook =>
    createHookResolver(session, getUnmanagedSnapshot(snapshot), { exact: true })(declaration);
  // Without an agent, or in hookcell's own files, nothing but an approval says that the user trusts a project.
  const isUnconfined =
    owner === "hookcell"
      ? source !== "project" || resolveUnmanaged().trust === "trusted"
      : snapshot.options.agentView?.wouldRunAlone(declaration, snapshot) === true;
  if (!isUnconfined) {
    const unmanaged = resolveUnmanaged();
    return unmanaged.skip ? enforced : { ...unmanaged, audit: { enforced, isUnconfined } };
  }
  return {
    ...enforced,
    skip: undefined,
    approval: undefined,
    grants: [...new Set([...UNCONFINED_GRANTS, ...definition.grants])],
    policy: getAgentPolicy(enforced.policy),
    audit: { enforced, isUnconfined },
  };
}

/** Returns the version of `hook` that ran, as it would be enforced once an `[[allow]]` entry names its digest. */
export function getAllowedVersion(hook: ResolvedHook): ResolvedHook {
  const { enforced = hook } = hook.audit ?? {};
  const trust = enforced.trust === "managed" ? "managed" : "trusted";
  return { ...enforced, trust, skip: undefined, approval: hook.approval };
}

/** Returns a policy without the limits and the failure rules that hookcell adds to an agent's own. */
const getAgentPolicy = memoizeByObject(({ settings }: Policy): Policy => {
  const policy = resolvePolicy([]);
  Object.assign(policy.settings, {
    on_failure: "continue",
    "limits.timeout_seconds": 2_000_000,
    "limits.hook_context_tokens": UNLIMITED,
    "limits.event_context_tokens": UNLIMITED,
    // These protect this process's memory.
    "limits.output_bytes": Math.max(settings["limits.output_bytes"], policy.settings["limits.output_bytes"]),
    "limits.payload_bytes": Math.max(settings["limits.payload_bytes"], policy.settings["limits.payload_bytes"]),
  });
  return policy;
});

const getUnmanagedSnapshot = memoizeByObject((snapshot: ConfigSnapshot): ConfigSnapshot => {
  const { managedConfig } = snapshot;
  const policy = resolvePolicy(managedConfig.layers.filter(({ managed }) => !managed));
  policy.settings.managed_only = false;
  policy.allow = new Map([...policy.allow, ...managedConfig.policy.allow]);
  return { ...snapshot, managedConfig: { ...managedConfig, policy } };
});
