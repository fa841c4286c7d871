import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Dependency, PathDependency } from "../../../../system/dependencies.ts";
import { tryStat } from "../../../../system/stat.ts";
import { type AccessRule, isMaskRule, lookUpCoveringRule } from "../../access.ts";
import { tryRead } from "../../resources/process-scan.ts";
import { listExecutables } from "./ruleset.ts";

/**
 * Returns the dependencies that are stale once the kernel would refuse to execute a file that `access` allows. Its
 * rules name inodes: each entry of a directory that contains a mask, and the original of each approved program.
 */
export function listExecutableDependencies(access: readonly AccessRule[]): Dependency[] {
  const hostRules = new Map(access.flatMap((rule) => (rule.source || isMaskRule(rule) ? [] : [[rule.path, rule]])));
  const directories = new Set<string>();
  for (const { path } of access.filter(isMaskRule))
    for (let parent = dirname(path); !directories.has(parent); parent = dirname(parent))
      if (lookUpCoveringRule(parent, hostRules)) directories.add(parent);
      else break;
  const programs = access.flatMap((rule) =>
    rule.kind === "snapshot" ? listExecutables(rule.source).map((name) => join(rule.path, name)) : [],
  );
  return [
    ...[...directories].map(
      (path) => new PathDependency(path, true, describeEntries(path), () => describeEntries(path)),
    ),
    ...programs.map((path) => new PathDependency(path, false, getIdentity(path), () => getIdentity(path))),
  ];
}

function describeEntries(directory: string): string {
  const names = tryRead(() => readdirSync(directory)) ?? [];
  return names.flatMap((name) => getIdentity(join(directory, name)) ?? []).join();
}

/** Returns `undefined` unless `path` is a directory or an executable file. */
function getIdentity(path: string): string | undefined {
  const stats = tryStat(path);
  return stats && stats.mode & 0o111 ? `${stats.ino} ${stats.birthtimeMs}` : undefined;
}
