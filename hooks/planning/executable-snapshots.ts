import { statSync } from "node:fs";
import { readFilePrefix } from "../../system/file-prefix.ts";
import { isWithin } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { chooseBackend } from "../sandbox/choose-backend.ts";
import { BACKENDS } from "../sandbox/spawn.ts";
import { type AnyResolved, getEffectiveVersion } from "../session/resolve-hook.ts";
import { listScripts } from "../trust/code.ts";
import { expandRootPlaceholder, type PathRoots } from "../trust/path-roots.ts";

/** The kernel reads no more of a script. */
const MAX_SHEBANG_BYTES = 256;

/**
 * Whether the command of `hook` must name the snapshot `source` instead of the pinned `path`. A back end without
 * `remapsExecutables` executes a script's original file, which therefore needs the approved shebang.
 */
export function needsSnapshotPath(hook: AnyResolved, roots: PathRoots, path: string, source: string): boolean {
  const { remapsExecutables } = BACKENDS[chooseBackend(hook.policy.settings.sandbox)];
  if (remapsExecutables || hook.trust !== "modified") return false;
  return listScripts(getEffectiveVersion(hook).code).some((script) => {
    const scriptPath = expandRootPlaceholder(script.path, roots);
    const approvedShebang = isWithin(scriptPath, path)
      ? readShebang(source + scriptPath.slice(path.length))
      : undefined;
    return approvedShebang !== undefined && (approvedShebang === "" || approvedShebang !== readShebang(scriptPath));
  });
}

/** Returns `undefined` unless `path` is an executable file, and an empty string if it has no shebang. */
function readShebang(path: string): string | undefined {
  const stats = tryStat(path, statSync);
  if (!stats?.isFile() || (stats.mode & 0o111) === 0) return undefined;
  return /^#!.*/.exec(readFilePrefix(path, MAX_SHEBANG_BYTES))?.[0] ?? "";
}
