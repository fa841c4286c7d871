import { isCovered } from "../../policies/grant-coverage.ts";
import { isForbidden } from "../../policies/grants.ts";
import { isLikelySecret } from "../../policies/variables.ts";
import { memoizeByObject } from "../../system/memoize.ts";
import { isUnsandboxed } from "../planning/hook-settings.ts";
import { getEffectiveVersion, type ResolvedHook } from "../session/resolve-hook.ts";
import type { HookSession } from "../session/session.ts";
import type { ConfigSnapshot } from "../session/snapshot.ts";
import type { CodeManifest } from "../trust/code.ts";

/**
 * Returns the session's variables that the command or the scripts of `hook` read, that its sandbox withholds as secrets, and
 * that the user has not declined. Reading a variable is not a system call, so observation cannot report it.
 */
export async function listWithheldSecrets(
  session: HookSession,
  hook: ResolvedHook,
  snapshot: ConfigSnapshot,
): Promise<string[]> {
  if (isUnsandboxed(snapshot, hook) || session.options.trial) return [];
  const names = (await findReadSecrets(getEffectiveVersion(hook).code, { session, hook })).filter(
    (name) => !hook.grants.includes(`env:${name}`) && !isForbidden(`env:${name}`, hook.policy.forbidGrants),
  );
  if (names.length === 0) return [];
  const declinedGrants = session.store.denials.listGrants(hook.declaration.id, "declined");
  return names.filter((name) => !isCovered(`env:${name}`, declinedGrants));
}

/** Memoized by `code`: each session has its own `CodeManifest` objects, and a session's `env` is constant. */
const findReadSecrets = memoizeByObject(
  async (code: CodeManifest, { session, hook }: { session: HookSession; hook: ResolvedHook }): Promise<string[]> => {
    const { env, places } = session;
    if (!Object.entries(env).some(([name, value]) => value && isLikelySecret(name, value) && code.names.includes(name)))
      return [];
    try {
      const { findEntryVariables } = await import("../analysis/entry-variables.ts");
      return findEntryVariables(env, places, hook);
    } catch {
      // A script that has become unreadable must not cost the verdict.
      return [];
    }
  },
);
