/** The lifetime of a stored value. Stores are in memory: use a database for state that must survive a restart. */
export type Scope = "session" | "thread" | "turn" | "step";

export interface ReadonlyKey<S extends Scope, T> {
  readonly scope: S;
  readonly initial: () => T;
}

/** Identifies one value per session, thread, turn or step. Any code that has the key can access the value. */
export interface Key<S extends Scope, T> extends ReadonlyKey<S, T> {
  readonly writable: true;
}

/** Creates a writable key. For an optional value: `defineKey("turn", (): Plan | undefined => undefined)`. */
export function defineKey<S extends Scope, T>(scope: S, initial: () => T): Key<S, T> {
  return Object.freeze({ scope, initial, writable: true });
}

/** The stores of the scopes `S` that are active during a callback. A key of any other scope is a compile error. */
export interface Stores<S extends Scope> {
  /** Returns the value of `key`. The first read in a scope stores `key.initial()`. */
  get<T>(key: ReadonlyKey<S, T>): T;
  /** Stores `init()` if the value is undefined, and returns the value. */
  getOrInit<T>(key: Key<S, T | undefined>, init: () => T): T;
  set<T>(key: Key<S, T>, value: NoInfer<T>): void;
  /** Stores `value` only if `predicate` accepts the current value. Returns whether `value` was stored. */
  insertIf<T>(key: Key<S, T>, value: NoInfer<T>, predicate: (current: T) => boolean): boolean;
}
