import type { FileEdit } from "./files.ts";

/** An install or uninstall, computed completely before any file is written. */
export interface InstallPlan {
  /** The edits to display for confirmation. Empty if the files are up to date. */
  changes: FileEdit[];
  /** Descriptions of the effects that `changes` does not show. */
  notes: string[];
  /** Applies all changes, or none on failure. Resolves to the directory of the backups, if there are any. */
  apply(): Promise<string | undefined>;
}

export function isChange({ before, after }: FileEdit): boolean {
  return before !== after;
}
