import { isWithin } from "../../system/paths.ts";
import { isSystemPath } from "../../system/system-directories.ts";
import type { MaskSource } from "./mask-source.ts";

/** A sandboxed process's permissions on `path` and its descendants. The back end chooses the enforcement mechanism. */
export type AccessRule = HostRule | RedirectRule | CacheRule;

/** A rule for a host path, which keeps the same `path` in the sandbox. */
interface HostRule {
  /** `protect` is `read` inside a writable directory: neither `path` nor any of its ancestors can be renamed. */
  kind: "read" | "write" | "protect" | "deny";
  path: string;
  source?: undefined;
  /** Set for a checkout. Finds the files that need a mask only after the process has started. */
  maskSource?: MaskSource;
}

/** A rule that maps the host path `source` to `path` in the sandbox. */
type RedirectRule = { path: string; source: string } & (
  | /** Writable storage that hookcell owns, such as HOME and /tmp. */ { kind: "private" }
  | /** The approved copy of a hook's code, read-only. */ { kind: "snapshot" }
  | /** Files that hookcell supplies, read-only. With `isMask`, a copy of the host's file without its credentials. */ {
      kind: "support";
      isMask?: true;
    }
  | /** A second name for a host path, as for a symlink's target. */ { kind: "alias"; writable: boolean }
);

/** Shows the host's package cache `source` at `path`. The process's writes never reach `source`. */
export interface CacheRule {
  kind: "cache";
  path: string;
  source: string;
  /** Subdirectories that appear empty. */
  hiddenEntries: readonly string[];
  /** The entries that a back end without copy-on-write must show, if the process must be able to create others. */
  contentEntries: readonly string[] | undefined;
  /** Whether a back end without copy-on-write omits the rule. */
  isOptional: boolean;
}

export function isWritable(rule: AccessRule): boolean {
  return rule.kind === "alias" ? rule.writable : rule.kind === "write" || rule.kind === "private";
}

/** Whether `rule` hides the host's file, or the credentials in it. */
export function isMaskRule(rule: AccessRule): boolean {
  return rule.kind === "deny" || (rule.kind === "support" && rule.isMask === true);
}

/** Whether `access` lets the process read the host's file at `path`. */
export function isHostPathVisible(path: string, access: readonly AccessRule[]): boolean {
  const rule = findCoveringRule(path, access);
  return rule ? rule.kind !== "deny" && rule.source === undefined : isSystemPath(path);
}

/** Returns the rule that applies to `path`: the deepest match and, among rules with the same path, the last. */
export function findCoveringRule<Rule extends { path: string }>(
  path: string,
  rules: readonly Rule[],
): Rule | undefined {
  let coveringRule: Rule | undefined;
  for (const rule of rules) {
    if (isWithin(path, rule.path) && rule.path.length >= (coveringRule?.path.length ?? 0)) coveringRule = rule;
  }
  return coveringRule;
}

/** Like `findCoveringRule` for rules by path. The cost depends on the depth of `path`, not on the number of rules. */
export function lookUpCoveringRule<Rule>(path: string, rules: ReadonlyMap<string, Rule>): Rule | undefined {
  for (let end = path.length; end > 0; end = path.lastIndexOf("/", end - 1)) {
    const rule = rules.get(path.slice(0, end));
    if (rule) return rule;
  }
  return rules.get("/");
}
