import { resolveRealPath } from "../../../system/paths.ts";

/** The last operation on each file, keyed by real path. */
const queueTails = new Map<string, Promise<unknown>>();

/** Runs the operations on `path` one at a time, so that concurrent agents lose no edit and read no partial write. */
export async function withFileLock<Result>(path: string, operation: () => Promise<Result>): Promise<Result> {
  const key = resolveRealPath(path);
  const result = (queueTails.get(key) ?? Promise.resolve()).then(operation, operation);
  queueTails.set(key, result);
  try {
    return await result;
  } finally {
    if (queueTails.get(key) === result) queueTails.delete(key);
  }
}
