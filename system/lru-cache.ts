interface CacheEntry<T> {
  value: T;
  usedAt: number;
  userCount: number;
}

/** A cache that evicts and disposes of its least recently used values, except those held by a call of `use`. */
export class LruCache<T> {
  readonly #entries = new Map<string, CacheEntry<T>>();
  readonly #disposals = new Set<Promise<unknown>>();
  readonly #capacity: number;
  readonly #dispose: (value: T) => Promise<unknown>;

  constructor(capacity: number, dispose: (value: T) => Promise<unknown> = async () => {}) {
    this.#capacity = capacity;
    this.#dispose = dispose;
  }

  async use<R>(key: string, createValue: () => T, work: (value: T) => Promise<R>): Promise<R> {
    const entry = this.#touchEntry(key, createValue);
    entry.userCount++;
    try {
      return await work(entry.value);
    } finally {
      entry.userCount--;
    }
  }

  evictIdle(unusedMs: number): void {
    this.#evictWhere(({ usedAt }) => performance.now() - usedAt > unusedMs);
  }

  async close(): Promise<void> {
    this.#evictWhere(() => true);
    await Promise.all(this.#disposals);
  }

  #touchEntry(key: string, createValue: () => T): CacheEntry<T> {
    const entry = this.#entries.get(key) ?? { value: createValue(), usedAt: 0, userCount: 0 };
    entry.usedAt = performance.now();
    // A Map keeps the order of insertion, so the least recently used come first.
    this.#entries.delete(key);
    if (this.#entries.size >= this.#capacity) this.#evictWhere(() => this.#entries.size >= this.#capacity);
    this.#entries.set(key, entry);
    return entry;
  }

  #evictWhere(shouldEvict: (entry: CacheEntry<T>) => boolean): void {
    for (const [key, entry] of this.#entries) {
      if (entry.userCount > 0 || !shouldEvict(entry)) continue;
      this.#entries.delete(key);
      // A rejection from `dispose` is ignored: no caller awaits it, and it must not affect other entries.
      const disposal: Promise<unknown> = Promise.allSettled([this.#dispose(entry.value)]).then(() =>
        this.#disposals.delete(disposal),
      );
      this.#disposals.add(disposal);
    }
  }
}
