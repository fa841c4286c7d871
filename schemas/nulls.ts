import { isRecord } from "../system/errors.ts";

/** Removes the null fields of `value` and of each object along the key path `nested`. Other nested data is unchanged. */
export function removeNullFields(value: unknown, ...nested: string[]): unknown {
  if (!isRecord(value)) return value;
  const [inner, ...deeper] = nested;
  const present = Object.entries(value).filter(([, field]) => field !== null);
  return Object.fromEntries(
    present.map(([key, field]) => [key, key === inner ? removeNullFields(field, ...deeper) : field]),
  );
}
