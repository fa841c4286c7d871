import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { tryStat } from "../../system/stat.ts";
import { reclaimHomes } from "../planning/orphaned-homes.ts";
import { reclaimScratchDirectories } from "../sandbox/backends/landlock/scratch-directory.ts";
import { pruneSnapshots } from "../session/prune-snapshots.ts";
import type { HookSession } from "../session/session.ts";

const INTERVAL_MS = 24 * 3600 * 1000;

/** Deletes unneeded snapshots, packages and private directories, at most once in `INTERVAL_MS`. */
export async function reclaimState(session: HookSession): Promise<void> {
  const { state } = session.places;
  const stampFile = join(state, "reclaimed");
  const lastReclaimedAt = tryStat(stampFile)?.mtimeMs ?? tryStat(state)?.birthtimeMs;
  if (lastReclaimedAt === undefined || Math.abs(Date.now() - lastReclaimedAt) < INTERVAL_MS) return;
  try {
    writeFileSync(stampFile, "");
    await reclaimHomes(join(state, "homes"));
    await reclaimScratchDirectories(state);
    pruneSnapshots(session);
  } catch {
    // The state directory is read-only or full, or `trust.db` is unavailable. A later session retries.
  }
}
