import { statSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { isAgentSettings, isCredentialPath, isSharedDirectory } from "../../agents/sensitive-paths.ts";
import type { DeniedAttempt } from "../../policies/denials.ts";
import { isCovered, parseGrant } from "../../policies/grant-coverage.ts";
import { createMaskMatcher } from "../../policies/masks.ts";
import { isWithin, resolveRealPath } from "../../system/paths.ts";
import { tryStat } from "../../system/stat.ts";
import { isSystemPath } from "../../system/system-directories.ts";
import { readSecretFile } from "../planning/masks/secret-file.ts";
import { listProtectedPaths } from "../planning/protected-config.ts";
import { listEntries } from "./attempt-index.ts";
import type { DenialContext, ObservedRun } from "./context.ts";
import { isNamedAfterSession, isNamedByCall } from "./named-paths.ts";

type Suggestion = Pick<DeniedAttempt, "grant" | "isOffered">;

/** A date, a process id or a hash, which will differ in a later run. */
const VARYING_NAME = /\d{4}|[\da-f]{8}/;

/** Returns the narrowest grant that allows the denied access to `path` in this run and in later ones. */
export function suggestPathGrant(path: string, isWrite: boolean, run: ObservedRun): Suggestion {
  const { places, project } = run.workspace;
  const offerGrant = (grant: string): Suggestion => ({ grant, isOffered: true });
  const ungrantable = { grant: `${isWrite ? "write" : "read"}:${formatTarget(path, run)}`, isOffered: false };
  if (createMaskMatcher(run.masks, places.home, project.root, resolveRealPath)(path)) return ungrantable;
  if (!isWrite && isNamedByCall(path, run) && run.canReadTarget?.(path)) return offerGrant("read-target");

  const isInProject = project.mountable && isWithin(path, project.root);
  const isMasked = ["masked", "redacted"].includes(run.view.getVisibility(path));
  // `canGrantWork` tells the data beside a hook's code from the code itself.
  if (isWrite && run.view.findRule(path)?.kind === "snapshot")
    return offerGrant(formatWriteGrant(findWriteScope(path, run), path, run));
  if (isWrite && (isProtected(path, run) || isMasked)) return ungrantable;
  if (isWrite && project.git && isWithin(path, project.git.common)) return offerGrant("git-write");
  if (isInProject) return offerGrant(isWrite ? "project-write" : ungrantable.grant);
  if (!isWrite && isAgentSettings(relative(places.home, path)) && !readSecretFile(path, "json"))
    return offerGrant(ungrantable.grant);
  if (isCredential(path, run) || isMasked || (isWrite && isSystemPath(path))) return ungrantable;

  // A directory that the agent creates for one session has another name in the next.
  if (dirname(path) === "/tmp" && isNamedAfterSession(path, run)) return offerGrant("write:/tmp");
  const grantedPath = findApplicationDirectory(path, run) ?? (isWrite ? findWriteScope(path, run) : path);
  if (grantedPath === path && needsDirectoryGrant(path, run))
    return { grant: `write:${formatTarget(dirname(path), run)}`, isOffered: false };
  // A `read:` grant would freeze the state that the hook keeps there.
  const needsWrite = isWrite || run.index.has("write", path);
  return offerGrant(needsWrite ? formatWriteGrant(grantedPath, path, run) : `read:${formatTarget(grantedPath, run)}`);
}

/** A trailing slash marks a missing directory. */
function formatWriteGrant(grantedPath: string, deniedPath: string, run: ObservedRun): string {
  const isDirectory = grantedPath !== deniedPath || run.index.has("mkdir", deniedPath);
  return `write:${formatTarget(grantedPath, run)}${isDirectory && !tryStat(grantedPath) ? "/" : ""}`;
}

/** Whether the run renamed a file to `path` or removed `path`, which only a grant for its directory does atomically. */
function isReplaced(path: string, { index }: ObservedRun): boolean {
  return index.has("replace", path) || (index.has("remove", path) && tryStat(path) !== undefined);
}

/** Whether a grant for the replaced or removed `path` itself cannot give the result that the run has outside the sandbox. */
function needsDirectoryGrant(path: string, run: ObservedRun): boolean {
  if (!isReplaced(path, run)) return false;
  const stats = tryStat(path);
  // A grant creates its missing file, so a run that tests for a marker would never write it.
  return run.index.has("remove", path) || (stats ? !stats.isFile() : run.index.has("stat", path));
}

/** Replaces each offered grant that another offered grant covers. */
export function mergeGrants(attempts: readonly DeniedAttempt[]): DeniedAttempt[] {
  const offered = [...new Set(attempts.flatMap(({ grant, isOffered }) => (isOffered ? grant : [])))];
  const broadest = offered.filter((grant) => !offered.some((other) => isNarrower(grant, other)));
  return attempts.map((attempt) => ({
    ...attempt,
    grant: (attempt.isOffered && broadest.find((grant) => isCovered(attempt.grant, [grant]))) || attempt.grant,
  }));
}

function isNarrower(grant: string, other: string): boolean {
  return parseGrant(other)[1] !== undefined && isCovered(grant, [other]) && !isCovered(other, [grant]);
}

/** Formats `path` as a grant takes it: relative to the project, under `~`, or absolute. */
export function formatTarget(path: string, { workspace: { places, project } }: DenialContext): string {
  if (project.mountable && isWithin(path, project.root)) return relative(project.root, path).replace(/^~|^$/, "./$&");
  return isWithin(path, places.home) ? join("~", relative(places.home, path)) : path;
}

function isCredential(path: string, { workspace: { places } }: DenialContext): boolean {
  return isCredentialPath(isWithin(path, places.home) ? relative(places.home, path) : path);
}

/** Whether `path` is code or config that stays read-only under `project-write` and under a grant for its directory. */
export function isProtected(path: string, { view, workspace, spec }: ObservedRun): boolean {
  if (view.findRule(path)?.kind === "protect") return true;
  return listProtectedPaths(workspace, spec.cwd, [`write:${path}`]).some(([protectedPath, entries]) =>
    (entries ?? [""]).some((entry) => isWithin(path, join(protectedPath, entry))),
  );
}

/** Returns the directory of one program that contains `path`, such as `~/.guard` or `~/.config/guard`. */
function findApplicationDirectory(path: string, run: ObservedRun): string | undefined {
  const { places, project } = run.workspace;
  const homePath = relative(places.home, path);
  if (!isWithin(path, places.home) || !homePath.startsWith(".")) return undefined;
  let directory = places.home;
  for (const name of homePath.split("/"))
    if (isSharedDirectory(relative(places.home, directory))) directory = join(directory, name);
  const holdsOtherData =
    isWithin(project.root, directory) ||
    run.view.isMountAncestor(directory) ||
    [directory, ...listEntries(directory)].some((entry) => isCredential(entry, run));
  return holdsOtherData ? undefined : directory;
}

/** Returns the directory of `path` if a grant for the file alone would not serve the next run. */
function findWriteScope(path: string, run: ObservedRun): string {
  const { places, project } = run.workspace;
  const directory = dirname(path);
  const isShared =
    isWithin(project.root, directory) || directory === "/tmp" || isSharedDirectory(relative(places.home, directory));
  const isNew = tryStat(directory, statSync) === undefined;
  return !isShared && (isNew || isReplaced(path, run) || VARYING_NAME.test(basename(path))) ? directory : path;
}
