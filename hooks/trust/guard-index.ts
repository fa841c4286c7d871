import { join, relative } from "node:path";
import { isWithin } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { type AnyDeclaration, type Declaration, isHookDeclaration } from "../discovery/declaration.ts";
import type { Discovery, Installation } from "../discovery/discovery.ts";
import type { Project } from "../discovery/project.ts";
import { planGuardMigration } from "./guard-migration.ts";
import { type GuardRecord, hasSameDefinition, isGuard, matchGuards } from "./guards.ts";
import type { Approval, TrustStore } from "./store.ts";

interface GuardSources {
  store: TrustStore;
  project: Project;
  discovery: Discovery;
}

/** Relates one set of declarations to the stored guard records, to find the guards that were edited or removed. */
export class GuardIndex {
  /** Guards that are no longer declared, with paths and plugin options as they are now. */
  readonly removed = new Map<Declaration, GuardRecord>();
  readonly #sources: GuardSources;
  readonly #declared: readonly Declaration[];
  readonly #predecessors: Map<Declaration, GuardRecord>;
  readonly #declarationsById: Map<string, Declaration[]>;
  #isSynchronized = false;

  /** `appliesToAgent` selects the records that `declared` should account for. */
  constructor(
    sources: GuardSources,
    declared: readonly Declaration[],
    appliesToAgent: (declaration: Declaration) => boolean,
  ) {
    this.#sources = sources;
    this.#declared = declared;
    const records = sources.discovery.complete ? this.#loadRecords() : new Map<GuardRecord, Declaration>();
    const applicable = [...records.keys()].filter(({ declaration }) => appliesToAgent(declaration));
    const { predecessors, orphans } = matchGuards(declared, applicable);
    this.#predecessors = predecessors;
    for (const record of orphans) this.removed.set(records.get(record) ?? record.declaration, record);
    this.#declarationsById = Map.groupBy([...declared, ...this.removed.keys()], ({ id }) => id);
  }

  /** The approvals that apply to `declaration`, with the one to fall back on first. */
  getApprovals(declaration: AnyDeclaration): Approval[] {
    const { store } = this.#sources;
    if (!isHookDeclaration(declaration)) return store.getApprovals(declaration.id);
    const removedRecord = this.removed.get(declaration);
    if (removedRecord && !store.hasGuard(removedRecord)) return [];
    const approvals = store.getApprovals(declaration.id);
    const siblings = this.#declarationsById.get(declaration.id) ?? [];
    if (siblings.length < 2) return approvals;

    const others = siblings.filter((sibling) => !hasSameDefinition(sibling, declaration));
    const lastApproved = this.#predecessors.get(declaration)?.declaration ?? declaration;
    return approvals
      .filter((approval) => !others.some((other) => hasSameDefinition(approval, other)))
      .sort((a, b) => Number(hasSameDefinition(b, lastApproved)) - Number(hasSameDefinition(a, lastApproved)));
  }

  /** Whether a removed guard's file or plugin has an error, in which case the guard may only appear to be removed. */
  hasBrokenSource(declaration: AnyDeclaration): boolean {
    if (!isHookDeclaration(declaration)) return false;
    const { problems } = this.#sources.discovery;
    const installation = this.#findInstallation(declaration, this.removed.get(declaration)?.base);
    const path = installation ? installation.root : declaration.file;
    return !path || problems.some(({ severity, file }) => severity === "error" && isWithin(file, path));
  }

  /** Stores `declaration` as the approved version of its guard or, if it is removed, accepts the removal. */
  accept(declaration: AnyDeclaration): void {
    if (!isHookDeclaration(declaration)) return;
    const { store } = this.#sources;
    const previous = this.removed.get(declaration) ?? this.#predecessors.get(declaration);
    if (previous) store.deleteGuard(previous);
    if (isGuard(declaration) && !this.removed.has(declaration)) store.insertGuard(this.#createRecord(declaration));
  }

  /**
   * Records the guards that were approved elsewhere, such as in another worktree, and transfers the approvals of a
   * renamed project's guards. Runs at most once, ignores database errors, and returns `true` if rows were written.
   */
  synchronize(): boolean {
    const { store, discovery } = this.#sources;
    if (this.#isSynchronized || !discovery.complete) return false;
    this.#isSynchronized = true;
    const guards = this.#declared.filter(isGuard);
    const renamed = [...this.removed].flatMap(([removed, record]) => {
      if (!removed.base || removed.base === record.base) return [];
      const successor = guards.find((guard) => guard.file === removed.file && hasSameDefinition(guard, removed));
      return successor ? { record, successor } : [];
    });
    const unrecorded = guards.filter(
      (guard) =>
        !this.#isRecorded(guard) && store.getApprovals(guard.id).some((approval) => hasSameDefinition(approval, guard)),
    );
    const migration = planGuardMigration(store, discovery.installations, [
      ...this.#predecessors.values(),
      ...this.removed.values(),
    ]);
    if (renamed.length + unrecorded.length + migration.ids.length === 0) return false;
    return store.tryTransaction(() => {
      for (const record of migration.records) store.insertGuard(record);
      for (const id of migration.ids) store.run("DELETE FROM unmigrated_approvals WHERE id = ?", id);
      for (const { record, successor } of renamed) {
        store.copyDecisions(record.declaration.id, successor.id);
        store.deleteGuard(record);
        this.accept(successor);
      }
      for (const guard of unrecorded) this.accept(guard);
    });
  }

  #isRecorded(guard: Declaration): boolean {
    const record = this.#predecessors.get(guard);
    return record !== undefined && hasSameDefinition(record.declaration, guard) && !(guard.base && !record.directoryId);
  }

  /** Maps each record in this session's scope to the declaration that runs if the record is an orphan. */
  #loadRecords(): Map<GuardRecord, Declaration> {
    const { store, project, discovery } = this.#sources;
    const records = new Map(store.findGuards("").map((record) => [record, record.declaration]));
    for (const base of project.folders) {
      for (const record of store.findGuards(base, getDirectoryId(base))) {
        const file = join(base, relative(record.base, record.declaration.file));
        records.set(record, { ...record.declaration, base, file });
      }
    }
    for (const record of discovery.installations.length > 0 ? store.findPluginGuards() : []) {
      const { declaration } = record;
      const installation = this.#findInstallation(declaration, record.base);
      const plugin = declaration.plugin && { ...declaration.plugin, variables: installation?.variables ?? {} };
      if (installation) records.set(record, { ...declaration, plugin });
    }
    return records;
  }

  #findInstallation({ owner, scope, plugin }: Declaration, key?: string): Installation | undefined {
    const candidates = plugin
      ? this.#sources.discovery.installations.filter((installation) => installation.owner === owner)
      : [];
    return (
      candidates.find((installation) => (key ? installation.key === key : installation.root === plugin?.root)) ??
      candidates.find(({ name }) => name !== undefined && scope === `plugin:${name}`)
    );
  }

  #createRecord(declaration: Declaration): Omit<GuardRecord, "checksum"> {
    const { base, plugin } = declaration;
    if (!plugin) return { base: base ?? "", directoryId: base ? getDirectoryId(base) : null, declaration };
    // Option values may be secrets, so they are read from the agent's settings instead of being stored.
    const { variables, ...storedPlugin } = plugin;
    return {
      base: this.#findInstallation(declaration)?.key ?? declaration.scope,
      directoryId: null,
      declaration: { ...declaration, plugin: storedPlugin },
    };
  }
}

/** Returns `"unknown"` without a birth time: a new directory may reuse the inode number of a deleted one. */
function getDirectoryId(directory: string): string {
  const stats = tryStat(directory);
  return stats?.birthtimeMs ? `${stats.ino}:${stats.birthtimeMs}` : "unknown";
}
