import { EVENTS } from "../../schemas/events.ts";
import type { AnyDeclaration, Declaration } from "../discovery/declaration.ts";
import { serializeDefinition } from "./digest.ts";

/** The last approved declaration of a guard, stored so that the guard keeps running if the declaration is removed. */
export interface GuardRecord {
  /** `""` for a user's guard, the directory that holds a project's config, or a plugin's `Installation.key`. */
  base: string;
  /** Hash of the stored declaration. `base` and `checksum` form the primary key. */
  checksum: string;
  /** For a project's guard, the inode and birth time of `base`, which a rename preserves. */
  directoryId: string | null;
  declaration: Declaration;
}

export interface GuardMatches {
  /** The record that each declaration is the current version of. */
  predecessors: Map<Declaration, GuardRecord>;
  /** The records that no declaration accounts for. */
  orphans: GuardRecord[];
}

/**
 * Whether the removal of `declaration` takes effect only once the user accepts it. A `named` file or a nested skill is
 * not discovered in every session, so its absence proves nothing.
 */
export function isGuard({ source, named, activation, definition }: Declaration): boolean {
  const isAlwaysDiscovered = !named && !activation?.subdirectory;
  return source !== "managed" && isAlwaysDiscovered && !definition.async && EVENTS[definition.event].gate === true;
}

export function hasSameDefinition(
  a: Pick<AnyDeclaration, "definition">,
  b: Pick<AnyDeclaration, "definition">,
): boolean {
  return serializeDefinition(a.definition) === serializeDefinition(b.definition);
}

/**
 * Pairs `declarations` with `records`. Hooks that differ only in fields such as `env` share an id, so equal definitions
 * are paired first. Each remaining declaration is an edit of at most one remaining record with its id.
 */
export function matchGuards(declarations: readonly Declaration[], records: readonly GuardRecord[]): GuardMatches {
  const declarationsById = Map.groupBy(declarations, ({ id }) => id);
  const predecessors = new Map<Declaration, GuardRecord>();

  function pairRecord(record: GuardRecord, isMatch: (declaration: Declaration) => boolean): boolean {
    const matches = declarationsById.get(record.declaration.id)?.filter(isMatch) ?? [];
    const [first] = matches;
    if (!first) return false;
    for (const match of matches) if (hasSameDefinition(match, first)) predecessors.set(match, record);
    return true;
  }

  const orphans = records
    .filter((record) => !pairRecord(record, (declaration) => hasSameDefinition(declaration, record.declaration)))
    .filter((record) => !pairRecord(record, (declaration) => !predecessors.has(declaration)));
  return { predecessors, orphans };
}
