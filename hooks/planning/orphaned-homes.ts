import { existsSync, lstatSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { findMount } from "../../system/mounts.ts";
import { filterUnusedNames } from "../../system/paths-in-use.ts";
import { findExistingAncestor } from "../../system/stat.ts";
import type { PreparationStep } from "./preparation.ts";
import { listSupersededPackages } from "./superseded-packages.ts";

/** Long enough to move a project back, or to clone it again. */
const GRACE_PERIOD_MS = 7 * 24 * 3600 * 1000;
const UNKNOWN_ORIGIN_PERIOD_MS = 90 * 24 * 3600 * 1000;
const HOME_NAME = /^[\da-f]{16}$/;
const DELETED_SUFFIX = ".deleted";

/** Returns the step that records which project `privateDirectory` belongs to. */
export function planOriginRecord(privateDirectory: string, projectRoot: string): PreparationStep {
  return {
    kind: "storage",
    path: join(privateDirectory, "origin"),
    files: {
      project: projectRoot,
      get "mount-point"() {
        return findMount(projectRoot)?.mountPoint ?? "/";
      },
    },
  };
}

/** Deletes the private directories in `homesDirectory` whose project is gone, and superseded packages in the others. */
export async function reclaimHomes(homesDirectory: string): Promise<void> {
  const listNames = (): string[] => (existsSync(homesDirectory) ? readdirSync(homesDirectory) : []);
  const markDeleted = (path: string): void =>
    renameSync(path, join(homesDirectory, crypto.randomUUID() + DELETED_SUFFIX));
  const orphanedNames = listNames().filter((name) => HOME_NAME.test(name) && isOrphaned(join(homesDirectory, name)));
  for (const name of filterUnusedNames(orphanedNames)) markDeleted(join(homesDirectory, name));
  for (const path of listSupersededPackages(homesDirectory)) markDeleted(path);
  for (const name of listNames().filter((entry) => entry.endsWith(DELETED_SUFFIX))) {
    // A hook may have left read-only directories, as Go's module cache does.
    await execa("/bin/chmod", ["-R", "u+rwX", name], { cwd: homesDirectory, reject: false });
    await execa("/bin/rm", ["-rf", name], { cwd: homesDirectory, reject: false });
  }
}

/** A project whose disk is not mounted does not count as missing. */
function isOrphaned(privateDirectory: string): boolean {
  const originDirectory = join(privateDirectory, "origin");
  // Release 0.1.0 recorded no origin. Every later run does, so none has used this directory.
  if (!existsSync(originDirectory))
    return measureElapsedMs(join(privateDirectory, "unused-since"), Date.now) > UNKNOWN_ORIGIN_PERIOD_MS;
  const readField = (name: string): string => readFileSync(join(originDirectory, name), "utf8");
  const project = readField("project");
  const timeFile = join(originDirectory, "missing-since");
  if (!isDeleted(project) || findMount(project)?.mountPoint !== readField("mount-point")) {
    rmSync(timeFile, { force: true });
    return false;
  }
  // Deleting `project` modified its nearest remaining ancestor.
  return measureElapsedMs(timeFile, () => lstatSync(findExistingAncestor(project)).mtimeMs) > GRACE_PERIOD_MS;
}

/** Returns the time since the one in `timeFile`, which the first call takes from `getStartTime`. */
function measureElapsedMs(timeFile: string, getStartTime: () => number): number {
  if (!existsSync(timeFile)) writeFileSync(timeFile, String(getStartTime()));
  return Date.now() - (Number(readFileSync(timeFile, "utf8")) || Date.now());
}

/** An error other than ENOENT, such as a permission error or an unreachable server, is not a deletion. */
function isDeleted(path: string): boolean {
  try {
    return statSync(path, { throwIfNoEntry: false }) === undefined;
  } catch {
    return false;
  }
}
