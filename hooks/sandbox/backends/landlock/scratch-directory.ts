import { mkdirSync, mkdtempSync, realpathSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { tryStat } from "../../../../system/stat.ts";

const DIRECTORY_NAME = "landlock";
const MAX_AGE_MS = 7 * 24 * 3600 * 1000;

/**
 * Creates the directory for one sandbox's temporary files, which the caller must delete. It is in `stateDirectory` if
 * that is writable, because a grant can expose the host's /tmp to another hook.
 */
export function createScratchDirectory(stateDirectory?: string): string {
  try {
    if (stateDirectory) {
      mkdirSync(join(stateDirectory, DIRECTORY_NAME), { recursive: true, mode: 0o700 });
      return realpathSync(mkdtempSync(join(stateDirectory, DIRECTORY_NAME, "run-")));
    }
  } catch {
    // Its disk is full or read-only.
  }
  return realpathSync(mkdtempSync(join(tmpdir(), "hookcell-landlock-")));
}

/** Never rejects. A hook can remove the permissions of its own directories. */
export async function removeScratchDirectory(path: string): Promise<void> {
  const removeTree = (): Promise<void> => rm(path, { recursive: true, force: true });
  await removeTree()
    .catch(() => execa("/bin/chmod", ["-R", "u+rwX", path], { reject: false }).then(removeTree))
    .catch(() => {});
}

/** Removes the old directories that remain when hookcell and a supervisor are both killed. */
export async function reclaimScratchDirectories(stateDirectory: string): Promise<void> {
  const parent = join(stateDirectory, DIRECTORY_NAME);
  for (const name of await readdir(parent).catch(() => [])) {
    const path = join(parent, name);
    if (Date.now() - (tryStat(path)?.mtimeMs ?? Date.now()) > MAX_AGE_MS) await removeScratchDirectory(path);
  }
}
