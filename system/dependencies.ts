// Caches results that are computed from the file system. While `TrackedCache` computes one, each read through `tryStat`,
// `resolveRealPath`, `tracked-fs.ts` or `FileStamps` becomes a dependency. Any other input needs `trackResult` or the key.

import { isDeepStrictEqual } from "node:util";
import { hasFfi } from "./ffi.ts";
import { PathWatcher, type WatchedEntry } from "./path-watcher.ts";

export interface Dependency {
  /** Must be called through `isAnyStale`, which updates the watches first. */
  isStale(): boolean;
}

/** A read of `path`, and a `summary` of its result that differs whenever the result does. */
export class PathDependency implements Dependency {
  readonly summary: unknown;
  readonly #path: string;
  readonly #includesContent: boolean;
  readonly #readSummary: () => unknown;
  #watchedEntries: WatchedEntry[] | undefined;

  constructor(path: string, includesContent: boolean, summary: unknown, readSummary: () => unknown) {
    this.#path = path;
    this.#includesContent = includesContent;
    this.summary = summary;
    this.#readSummary = readSummary;
  }

  isStale(): boolean {
    if (this.#watchedEntries?.every(isValidEntry)) return false;
    // The watches come first, so that no change falls between them and the read.
    const watchedEntries = watcher?.watch(this.#path, this.#includesContent);
    if (this.#readSummary() !== this.summary) return true;
    this.#watchedEntries = watchedEntries;
    return false;
  }
}

const isValidEntry = ({ isValid }: WatchedEntry): boolean => isValid;
const ALWAYS_STALE: Dependency = { isStale: () => true };

/** The dependencies of the innermost running computation, by a key that identifies duplicates. */
let recorded: Map<unknown, Dependency> | undefined;
let watcher: PathWatcher | undefined;

/** Makes later checks skip the paths for which inotify reports no change. This pays off in a long-lived process. */
export function enablePathWatches(): void {
  try {
    if (hasFfi()) watcher ??= new PathWatcher();
  } catch {
    // Without /proc, every check reads its paths again.
  }
}

/** Tests `dependencies` against every change that was made before this call. */
export function isAnyStale(dependencies: Iterable<Dependency>): boolean {
  watcher?.update();
  return runUntracked(() => {
    for (const dependency of dependencies) if (dependency.isStale()) return true;
    return false;
  });
}

export function addDependency(dependency: Dependency): void {
  recorded?.set(dependency, dependency);
}

/** Keeps the running computation's result from being reused. */
export function skipCaching(): void {
  addDependency(ALWAYS_STALE);
}

/** Returns the result of `compute`, which runs again in each check. For an input that has its own cache, or no path. */
export function trackResult<T>(compute: () => T): T {
  if (!recorded) return compute();
  const result = runUntracked(compute);
  addDependency({ isStale: () => !isDeepStrictEqual(compute(), result) });
  return result;
}

/** Describes one kind of read for `trackRead`. A summary of `NaN` is always stale. */
export interface ReadKind<T> {
  name: string;
  read(path: string): T;
  summarize(result: T): string | number | boolean | undefined;
  /** Whether `result` depends on a file's bytes or a directory's listing, and not only on the lookup of `path`. */
  includesContent(result: T): boolean;
}

/** Returns `kind.read(path)`, and records it as a dependency. */
export function trackRead<T>(kind: ReadKind<T>, path: string): T {
  if (!recorded) return kind.read(path);
  const dependencies = recorded;
  const result = runUntracked(() => kind.read(path));
  const summary = kind.summarize(result);
  const dependency = dependencies.getOrInsertComputed(
    `${kind.name} ${path}`,
    () => new PathDependency(path, kind.includesContent(result), summary, () => kind.summarize(kind.read(path))),
  );
  // The computation has seen two states of `path`.
  if (dependency instanceof PathDependency && dependency.summary !== summary) skipCaching();
  return result;
}

/** Caches up to `maxSize` results, each until one of its dependencies changes. Callers must not modify a result. */
export class TrackedCache<T> {
  readonly #entries = new Map<string, Dependency & { result: T }>();
  readonly #maxSize: number;

  constructor(maxSize: number) {
    this.#maxSize = maxSize;
  }

  /** `compute` must be synchronous. An error that it throws is not cached. */
  get(key: string, compute: () => T): T {
    let entry = this.#entries.get(key);
    // A Map keeps the order of insertion, so the least recently used comes first.
    this.#entries.delete(key);
    if (!entry || isAnyStale([entry])) entry = computeEntry(compute);
    this.#entries.set(key, entry);
    if (this.#entries.size > this.#maxSize) this.#entries.delete(this.#entries.keys().next().value ?? "");
    addDependency(entry);
    return entry.result;
  }
}

function computeEntry<T>(compute: () => T): Dependency & { result: T } {
  const dependenciesByKey = new Map<unknown, Dependency>();
  const result = recordInto(dependenciesByKey, compute);
  const dependencies = dependenciesByKey.has(ALWAYS_STALE) ? [ALWAYS_STALE] : [...dependenciesByKey.values()];
  function isStale(): boolean {
    try {
      return dependencies.some((dependency) => dependency.isStale());
    } catch {
      // The next computation reports the error.
      return true;
    }
  }
  return { result, isStale };
}

function runUntracked<T>(compute: () => T): T {
  return recordInto(undefined, compute);
}

function recordInto<T>(dependencies: typeof recorded, compute: () => T): T {
  const enclosing = recorded;
  recorded = dependencies;
  try {
    return compute();
  } catch (error) {
    // The enclosing computation may catch `error`, whose cause is then not recorded.
    enclosing?.set(ALWAYS_STALE, ALWAYS_STALE);
    throw error;
  } finally {
    recorded = enclosing;
  }
}
