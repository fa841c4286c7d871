import { readdirSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { tryStat } from "../../../../system/stat.ts";
import { type AccessRule, lookUpCoveringRule } from "../../access.ts";
import { DEVICES, type View } from "./view.ts";

/** The host paths of the kernel's rules, which `templates/landlock/ruleset.pl` adds. */
export interface Ruleset {
  /** What the command itself may read and execute. */
  readable: string[];
  /** Exceptions below `readable`. */
  hidden: string[];
  /** What the supervisor may write for the command. */
  writable: string[];
  /** The paths below `writable` that the supervisor must neither change nor move. */
  fixed: string[];
}

const executablesBySnapshot = new Map<string, string[]>();

export function createRuleset({ rules }: View, access: readonly AccessRule[]): Ruleset {
  const ruleset: Ruleset = { readable: ["/proc"], hidden: [], writable: [...DEVICES], fixed: [] };
  const snapshotPaths = new Set(access.flatMap(({ kind, path }) => (kind === "snapshot" ? [path] : [])));
  for (const { kind, path, source } of rules.values()) {
    if (kind !== "hide") ruleset.readable.push(source);
    if (kind === "write" || kind === "private") ruleset.writable.push(source);
    const isSnapshot = snapshotPaths.has(path);
    // The kernel executes the original file. The supervisor lets it if that file starts as the approved one does.
    if (isSnapshot) ruleset.readable.push(...listExecutables(source).map((name) => join(path, name)));

    const parentRule = lookUpCoveringRule(dirname(path), rules);
    if (!parentRule || parentRule.kind === "hide" || parentRule.kind === "private") continue;
    const coveredPath = join(parentRule.source, relative(parentRule.path, path));
    if (kind === "hide" || (source !== coveredPath && !isSnapshot)) ruleset.hidden.push(coveredPath);
    if (parentRule.kind === "write" && kind !== "write") ruleset.fixed.push(coveredPath);
  }
  return ruleset;
}

/** Returns the executable files of the immutable `snapshot`, as relative paths. */
export function listExecutables(snapshot: string): string[] {
  return executablesBySnapshot.getOrInsertComputed(snapshot, () => {
    const names = tryStat(snapshot)?.isDirectory()
      ? readdirSync(snapshot, { recursive: true, encoding: "utf8" })
      : [""];
    return names.filter((name) => {
      const stats = tryStat(join(snapshot, name));
      return stats?.isFile() && (stats.mode & 0o111) !== 0;
    });
  });
}
