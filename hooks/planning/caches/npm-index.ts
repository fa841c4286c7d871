import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { execaSync } from "execa";
import { sha256 } from "../../../system/hash.ts";
import { tryStat } from "../../../system/stat.ts";

export const NPM_INDEX = "index-v5";

const SCAN_TIMEOUT_MS = 2000;
/** npm appends to its index just after it moves a download out of `tmp`. */
const SETTLE_MS = 1000;

/**
 * npm stores a request's Authorization header in its index if the registry answers with `Vary: Authorization`. Returns
 * whether the index in `cacheDirectory` may have such a header. The result is stored in `stateDirectory` until npm's
 * next download.
 */
export function mayIndexHaveCredentials(cacheDirectory: string, stateDirectory: string): boolean {
  const index = join(cacheDirectory, NPM_INDEX);
  const indexStats = tryStat(index);
  if (!indexStats) return false;
  const changedAt = Math.max(indexStats.ctimeMs, tryStat(join(cacheDirectory, "tmp"))?.ctimeMs ?? 0);
  const resultFile = join(stateDirectory, "npm-index", sha256(cacheDirectory).slice(0, 16));
  const [scannedVersion, result] = existsSync(resultFile) ? readFileSync(resultFile, "utf8").split(" ") : [];
  if (scannedVersion === String(changedAt)) return result !== "clean";

  const isSettled = Date.now() - changedAt > SETTLE_MS;
  const { exitCode } = execaSync("grep", ["-rqE", '"(authorization|cookie|npm-otp)":', index], {
    env: { PATH: "/usr/bin:/bin:/run/current-system/sw/bin", LC_ALL: "C" },
    extendEnv: false,
    reject: false,
    timeout: SCAN_TIMEOUT_MS,
  });
  const isClean = exitCode === 1;
  try {
    mkdirSync(dirname(resultFile), { recursive: true, mode: 0o700 });
    if (isSettled) writeFileSync(resultFile, `${changedAt} ${isClean ? "clean" : "hidden"}`);
  } catch {
    // The state directory is full or read-only, so the next run scans again.
  }
  return !isClean;
}
