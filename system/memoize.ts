/** Caches the result of `compute` in a `WeakMap` by `key`. The other arguments must be determined by `key`. */
export function memoizeByObject<Key extends object, Rest extends unknown[], Value extends object | string>(
  compute: (key: Key, ...rest: Rest) => Value,
): (key: Key, ...rest: Rest) => Value {
  const cache = new WeakMap<Key, Value>();
  return (key, ...rest) => cache.getOrInsertComputed(key, () => compute(key, ...rest));
}
