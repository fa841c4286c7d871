import { readdirSync } from "node:fs";
import { join } from "node:path";
import { resolveUserDirectories } from "../../agents/user-directories.ts";
import { findProject } from "../../hooks/discovery/project.ts";
import manifest from "../../package.json" with { type: "json" };
import { resolvePackagePath } from "../../system/package.ts";
import { type Environment, isWithin } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { findWriteError } from "../../system/writable.ts";
import { getGatewayDirectory } from "../gateway/daemon.ts";
import { LAUNCHER_NAME, quotePerlString } from "../gateway/launcher.ts";
import { readTextFile, runTransaction } from "./files.ts";
import { withInstallLock } from "./lock.ts";
import { planRuntime } from "./runtime.ts";
import { getRuntimeDirectory } from "./user-launcher.ts";
import { pruneUserRuntime } from "./user-runtime.ts";

/**
 * Switches the user's launcher from a copy of an earlier release to this one, which would otherwise migrate the
 * databases to a format that the gateway refuses. A project's own hookcell, or one from npx, never replaces the copy.
 */
export async function upgradeUserRuntime(env: Environment): Promise<void> {
  const directories = resolveUserDirectories(env);
  const directory = getRuntimeDirectory(directories);
  const outdatedNames = (tryStat(directory) ? readdirSync(directory) : []).filter(isEarlierRelease);
  if (outdatedNames.length === 0 || findWriteError(directory) || !isGlobalPackage(directories.home)) return;

  await withInstallLock(env, async () => {
    const path = join(getGatewayDirectory(directories), LAUNCHER_NAME);
    const before = readTextFile(path);
    const outdatedScript = outdatedNames
      .map((name) => quotePerlString(join(directory, name, manifest.bin.hookcell)))
      .find((script) => before?.includes(script));
    if (before && outdatedScript) {
      const runtime = planRuntime(directory);
      runtime.apply();
      const after = before.replace(outdatedScript, () => quotePerlString(runtime.script));
      await runTransaction(({ apply }) => apply({ path, before, after, mode: 0o700 }));
    }
    pruneUserRuntime(directories);
  });
}

function isEarlierRelease(name: string): boolean {
  const version = /^hookcell-(\d+\.\d+\.\d+)-/.exec(name)?.[1];
  if (version === undefined || version === manifest.version) return false;
  return version.localeCompare(manifest.version.replace(/-.*/, ""), "en", { numeric: true }) < 0;
}

function isGlobalPackage(home: string): boolean {
  const [packageDirectory, project] = [resolvePackagePath(""), findProject(process.cwd(), home)];
  const isInProject = project.mountable && isWithin(packageDirectory, project.root);
  return !isInProject && /\/(lib\/node_modules|global\/.*)\/hookcell\/$/.test(packageDirectory);
}
