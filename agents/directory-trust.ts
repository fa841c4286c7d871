import { dirname } from "node:path";
import type { ConfigFile } from "../system/config-file.ts";
import { getNestedValue } from "../system/json.ts";
import { type Environment, isWithin, resolveRealPath } from "../system/paths.ts";

/** How an agent decides whether to run hooks in a directory. */
export interface TrustRules {
  /** Returns a clause without a final period if the agent skips the project's hooks in `file`. */
  getProjectSkipReason?(context: TrustContext, file: string): string | undefined;
  checkDirectory?(context: TrustContext): DirectoryProblem | undefined;
}

/** The agent does not, or may not, call the gateway in its start directory. `message` includes the fix. */
export interface DirectoryProblem {
  isCertain: boolean;
  message: string;
}

export interface TrustContext {
  env: Environment;
  userDirectory: string;
  startDirectory: string;
  /** The user's and the managed settings files, in ascending precedence. */
  settings: readonly ConfigFile[];
  /** The agent has called the gateway from `startDirectory`. */
  isCaller: boolean;
  /** Returns an empty object if the file at `path` is missing or invalid. */
  readStateFile(path: string): Record<string, unknown>;
}

export type DirectoryTrust = "trusted" | "untrusted" | "undecided";

/** Returns the value of `security.folderTrust.enabled`. */
export function getDirectoryTrustSetting({ settings }: TrustContext): unknown {
  return settings
    .map(({ data }) => getNestedValue(data, ["security", "folderTrust", "enabled"]))
    .findLast((value) => value !== undefined);
}

/** Applies the longest matching rule of the `trustedFolders.json` at `path` to the start directory. */
export function applyTrustRules({ startDirectory, readStateFile }: TrustContext, path: string): DirectoryTrust {
  const [longestRule] = Object.entries(readStateFile(path))
    .filter(([directory, level]) =>
      isWithin(startDirectory, resolveRealPath(level === "TRUST_PARENT" ? dirname(directory) : directory)),
    )
    .sort(([a], [b]) => b.length - a.length);
  if (!longestRule) return "undecided";
  return longestRule[1] === "DO_NOT_TRUST" ? "untrusted" : "trusted";
}
