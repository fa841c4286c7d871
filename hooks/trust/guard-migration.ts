import { basename, join } from "node:path";
import { computeHookId, type Declaration, type Definition } from "../discovery/declaration.ts";
import type { Installation } from "../discovery/discovery.ts";
import { restoreHookDefinition } from "../discovery/flat-definition.ts";
import { type GuardRecord, isGuard } from "./guards.ts";
import type { TrustStore } from "./store.ts";

/** An approval from format version 1, which recorded no guard of a plugin and only one guard for each id. */
interface UnmigratedApproval {
  id: string;
  definition: Definition;
  /** Hash of the plugin's files, or `null` for a user's or a project's hook. */
  pluginHash: string | null;
}

export interface GuardMigration {
  records: Omit<GuardRecord, "checksum">[];
  /** The hook ids whose rows in `unmigrated_approvals` are accounted for. */
  ids: string[];
}

/**
 * Derives the missing guard records for `installations` and for the other hooks with an id in `existingRecords`. This
 * cannot be SQL: an approval does not name its plugin, so the plugin is found by recomputing the approval's id.
 */
export function planGuardMigration(
  store: TrustStore,
  installations: readonly Installation[],
  existingRecords: readonly GuardRecord[],
): GuardMigration {
  const query = "SELECT id, definition AS json, plugin_hash AS pluginHash FROM unmigrated_approvals ORDER BY rowid";
  const approvals = store
    .queryRows<Omit<UnmigratedApproval, "definition"> & { json: string }>(query)
    .map(({ json, ...row }): UnmigratedApproval => ({ ...row, definition: restoreHookDefinition(JSON.parse(json)) }));
  const migrations = [
    ...installations.map((installation) => migratePlugin(installation, approvals)),
    ...existingRecords.map((record) => migrateSiblings(record, approvals)),
  ];
  return { records: migrations.flatMap(({ records }) => records), ids: migrations.flatMap(({ ids }) => ids) };
}

/** Only the last approved version counts, since a later version may have dropped a guard on purpose. */
function migratePlugin(installation: Installation, approvals: readonly UnmigratedApproval[]): GuardMigration {
  const { key, owner, root = "/nonexistent" } = installation;
  // If the manifest is unreadable, the name in the agent's settings is the best estimate of the manifest's.
  const settingsName = basename(installation.id).replace(/@.*/, "");
  for (const name of new Set([installation.name ?? settingsName, settingsName])) {
    const scope = `plugin:${name}`;
    const matches = approvals.filter(({ id, definition }) => computeHookId(scope, definition) === id);
    if (matches.length === 0) continue;
    const origin = { source: "plugin", owner, scope, plugin: { name, root }, keyPath: [] } as const;
    const file = join(root, "hooks/hooks.json");
    const hosts = owner === "hookcell" ? undefined : [owner];
    const records = matches
      .filter(({ pluginHash }) => pluginHash === matches.at(-1)?.pluginHash)
      .map(
        ({ id, definition }): Declaration => ({ ...origin, file, hosts, dialect: definition.dialect, id, definition }),
      )
      .filter(isGuard)
      .map((declaration) => ({ base: key, directoryId: null, declaration }));
    return { records, ids: matches.map(({ id }) => id) };
  }
  return { records: [], ids: [] };
}

function migrateSiblings(record: GuardRecord, approvals: readonly UnmigratedApproval[]): GuardMigration {
  const siblings = approvals.filter(({ id, pluginHash }) => id === record.declaration.id && pluginHash === null);
  const records = siblings
    .map(({ definition }) => ({ ...record, declaration: { ...record.declaration, definition } }))
    .filter(({ declaration }) => isGuard(declaration));
  return { records, ids: siblings.map(({ id }) => id) };
}
