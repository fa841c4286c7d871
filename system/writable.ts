import { accessSync, constants, mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { getErrorCode } from "./errors.ts";

/** Returns the errno name that a write to `directory` would fail with. A missing `directory` needs a writable ancestor. */
export function findWriteError(directory: string): string | undefined {
  try {
    accessSync(directory, constants.W_OK);
    return undefined;
  } catch (error) {
    const code = getErrorCode(error);
    return code === "ENOENT" ? findWriteError(dirname(directory)) : code;
  }
}

/** Creates a directory whose name starts with `prefix`, and returns its real path. An agent's sandbox can have a read-only /tmp. */
export function createTemporaryDirectory(prefix: string): string {
  const parent = findWriteError(tmpdir()) && !findWriteError("/dev/shm") ? "/dev/shm" : tmpdir();
  return realpathSync(mkdtempSync(join(parent, prefix)));
}
