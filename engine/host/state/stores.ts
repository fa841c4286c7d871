import type { Key, ReadonlyKey, Scope, Stores } from "../../../extensions/api/index.ts";
import { HookcellError } from "../../../system/errors.ts";

/** The stored values of one session, thread, turn or step. Cleared when that scope ends. */
export type Layer = Map<ReadonlyKey<Scope, unknown>, unknown>;

/** The `key.scope` and `key.writable` checks are for JavaScript extensions: TypeScript rejects both at compile time. */
export function createStores<S extends Scope>(layers: Record<S, Layer>): Stores<S> {
  function getLayer(key: ReadonlyKey<S, unknown>): Layer {
    const layer = layers[key.scope];
    if (layer) return layer;
    throw new HookcellError(
      "key-scope",
      `The key's scope "${key.scope}" is not available in this callback.`,
      "Use a key with a wider scope.",
    );
  }

  function get<T>(key: ReadonlyKey<S, T>): T {
    const layer = getLayer(key);
    if (!layer.has(key)) layer.set(key, key.initial());
    // Only `set` and seeds write, and both take the key's own type.
    return layer.get(key) as T;
  }

  function set<T>(key: Key<S, T>, value: T): void {
    if (!key.writable) throw new HookcellError("key-read-only", "Only the host sets a seeded value.", "");
    getLayer(key).set(key, value);
  }

  return {
    get,
    set,
    getOrInit<T>(key: Key<S, T | undefined>, init: () => T): T {
      const existing = get(key);
      if (existing !== undefined) return existing;
      const value = init();
      set(key, value);
      return value;
    },
    insertIf(key, value, predicate) {
      const accepted = predicate(get(key));
      if (accepted) set(key, value);
      return accepted;
    },
  };
}

/** Recursively freezes arrays and plain objects, so that one consumer cannot mutate `value` for the others. */
export function deepFreeze<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  if (!Array.isArray(value) && Object.getPrototypeOf(value) !== Object.prototype) return value;
  if (Object.isFrozen(value)) return value;
  for (const part of Object.values(Object.freeze(value))) deepFreeze(part);
  return value;
}
