import { join } from "node:path";
import { computeApprovalHash } from "../../agents/codex/approval-hash.ts";
import { getApprovalKeySuffix } from "../../agents/codex/settings.ts";
import { toRecord } from "../../agents/plugins.ts";
import { getErrorCode } from "../../system/errors.ts";
import { getNestedValue } from "../../system/json.ts";
import type { AdoptedKey } from "../gateway/coverage/adoption-record.ts";
import { findStateKey, findUserStateKey, readHookStates } from "../gateway/coverage/codex-state.ts";
import { findHandlerEntry } from "../gateway/coverage/native-state.ts";
import type { RouteContext } from "../gateway/coverage/route.ts";
import { listHandlerEntries } from "../gateway/handler-entries.ts";
import type { AdoptionScope, AdoptionWriter } from "./adoption.ts";
import { formatStateKeyPath, withCodexServer } from "./codex-server.ts";
import { readSettings } from "./settings.ts";
import { listRestoreEdits } from "./user-record.ts";

/**
 * Sets `enabled = false` under `hooks.state`, which also holds against `--dangerously-bypass-hook-trust`. The hash is
 * written too, or Codex's start-up review would offer to trust the hook.
 */
export const codexAdoptionWriter: AdoptionWriter = {
  planUpdate(scope) {
    const { context, record, retained, getState } = scope;
    const { env, places, project } = context.config;
    const states = readHookStates(context);
    const pendingHooks = listPendingHooks(scope);
    const approvals = listGatewayApprovals(context, record.keys);
    // A key is a position, so an update can give it to a handler that only Codex can run.
    const retainedKeys = retained.flatMap((hook) => getState(hook).key ?? []).filter((key) => record.keys.has(key));
    if (pendingHooks.length + approvals.size + retainedKeys.length === 0) return undefined;

    const path = join(places.codex, "config.toml");
    return {
      path,
      releasedKeys: [...retainedKeys, ...approvals.keys()],
      apply: (transaction, recordKeys) =>
        withCodexServer(env, async (codex) => {
          const { hooks: listedHooks } = await codex.listHooks(project.folders.at(-1));
          const knownKeys = [...listedHooks.map(({ key }) => key), ...Object.keys(states)];
          const values = new Map([...listOriginalStates(retainedKeys, record.keys, states), ...approvals]);
          const addedKeys = new Map<string, AdoptedKey>();
          for (const { hook, entry, hash, version } of pendingHooks) {
            const key = findStateKey(context, hook, entry, knownKeys);
            // Codex's own hash also covers a plugin's files. It lists no hook of a profile or an untrusted project.
            const currentHash = listedHooks.find((listed) => listed.key === key)?.currentHash ?? hash;
            const original = isDisabled(states[key]) ? record.keys.get(key)?.original : states[key];
            addedKeys.set(key, { original, version });
            values.set(key, { enabled: false, trusted_hash: currentHash });
          }
          recordKeys(addedKeys);
          transaction.snapshotFile(path);
          await codex.writeConfig(toConfigEdits(values));
        }),
    };
  },

  async restoreSettings(state, { keys }, transaction) {
    const { path, data } = readSettings(join(state.directories.codex, "config.toml"));
    const values = listOriginalStates([...keys.keys()], keys, toRecord(getNestedValue(data, ["hooks", "state"])));
    if (values.size === 0) return;
    transaction.snapshotFile(path);
    try {
      await withCodexServer(state.env, (codex) => codex.writeConfig(toConfigEdits(values)));
    } catch (error) {
      if (getErrorCode(error) !== "codex-missing" || !listRestoreEdits(state)) throw error;
    }
  },
};

/** Returns the adopted hooks whose state is missing or outdated, except those that the user has disabled. */
function listPendingHooks({ context, record, adopted, getState }: AdoptionScope) {
  const states = readHookStates(context);
  return adopted.flatMap((hook) => {
    const [{ key }, entry] = [getState(hook), findHandlerEntry(context, hook)];
    if (!key || !entry) return [];
    const hash = computeApprovalHash(entry);
    const version = [hash, hook.plugin?.root].join(" ").trim();
    const isCurrent = isDisabled(states[key]) && (record.keys.get(key)?.version ?? version) === version;
    return isCurrent ? [] : { hook, entry, hash, version };
  });
}

/** Returns the states that approve the gateway's entries again, after an edit of hooks.json has shifted them. */
function listGatewayApprovals(context: RouteContext, adoptedKeys: ReadonlyMap<string, unknown>): Map<string, unknown> {
  const { places, discovery } = context.config;
  const file = join(places.codex, "hooks.json");
  const states = readHookStates(context);
  const approvedHashes = Object.values(states).flatMap((state) =>
    isDisabled(state) ? [] : toRecord(state).trusted_hash,
  );
  const entries = listHandlerEntries(discovery.documents.get(file)?.data).filter(({ isGateway }) => isGateway);
  return new Map(
    entries.flatMap((entry) => {
      const key = findUserStateKey(file, getApprovalKeySuffix(entry), Object.keys(states));
      const hash = computeApprovalHash(entry);
      const isShifted = isDisabled(states[key]) ? adoptedKeys.has(key) : toRecord(states[key]).trusted_hash !== hash;
      return isShifted && approvedHashes.includes(hash) ? [[key, { trusted_hash: hash }] as const] : [];
    }),
  );
}

/** Omits the `keys` that have been enabled since hookcell disabled them. `null` deletes a state. */
function listOriginalStates(
  keys: readonly string[],
  adoptedKeys: ReadonlyMap<string, AdoptedKey>,
  states: Record<string, unknown>,
): Map<string, unknown> {
  return new Map(
    keys.filter((key) => isDisabled(states[key])).map((key) => [key, adoptedKeys.get(key)?.original ?? null]),
  );
}

const isDisabled = (state: unknown): boolean => toRecord(state).enabled === false;
const toConfigEdits = (states: ReadonlyMap<string, unknown>): Map<string, unknown> =>
  new Map(states.entries().map(([key, state]) => [formatStateKeyPath(key), state]));
