import { findProject } from "../../hooks/discovery/project.ts";
import { tryStat } from "../../system/stat.ts";
import type { ConversationStore } from "./conversation-store.ts";

export interface Location {
  /** The directory in which the conversation started. */
  cwd: string;
  projectRoot: string;
}

interface LocationOptions {
  /** The start directory as the agent or the kernel reports it now. */
  cwd: string;
  home: string;
  /** The user reopened the conversation in `cwd`, so a new name of that directory is intended. */
  isResumed: boolean;
}

/**
 * Returns the location that the conversation had at its first event, even if the directory has since been renamed or
 * deleted, or now looks like a project of its own. An unrelated `cwd` gets a location of its own.
 */
export function resolveLocation(store: ConversationStore, { cwd, home, isResumed }: LocationOptions): Location {
  const stats = tryStat(cwd);
  const identity = stats && `${stats.dev}:${stats.ino}:${stats.birthtimeMs}`;
  const records = store.readRecords("location").flatMap((text) => {
    const [cwd, projectRoot, identity] = text.split("\0");
    return cwd && projectRoot ? { cwd, projectRoot, identity } : [];
  });
  // Linux reports a deleted working directory with this suffix.
  const path = stats ? cwd : cwd.replace(/ \(deleted\)$/, "");
  const storedLocation =
    records.findLast((record) => record.cwd === path) ??
    records.findLast((record) => !stats || (!isResumed && record.identity === identity));
  if (storedLocation) return { cwd: storedLocation.cwd, projectRoot: storedLocation.projectRoot };

  const projectRoot = findProject(path, home).root;
  store.addRecord("location", [path, projectRoot, identity].join("\0"));
  return { cwd: path, projectRoot };
}
