import type { UserDirectories } from "../../agents/user-directories.ts";
import { type AuditedHook, summarizeAudit } from "../../hooks/log/audit-summary.ts";
import { readLog } from "../../hooks/log/reader.ts";
import { describeAuditChange } from "../../policies/audit-changes.ts";
import { HookcellError } from "../../system/errors.ts";
import { formatAllowEntry, formatComments, formatTomlString } from "./allow-entry.ts";

/** What enforcing would change, as `policy --audit --json` and the report have it. */
export interface AuditSummary {
  hooks: AuditedHook[];
  /** A policy file with the `[[allow]]` entries that prevent the changes. */
  policy: string;
}

/** Returns no hook if the log cannot be read, for callers that report that error elsewhere or can do without the log. */
export function readAuditedHooks(directories: UserDirectories): AuditedHook[] {
  try {
    return readLog(directories, summarizeAudit);
  } catch (error) {
    if (error instanceof HookcellError) return [];
    throw error;
  }
}

export function buildAuditSummary(hooks: AuditedHook[]): AuditSummary {
  return { hooks, policy: formatAuditEntries(hooks) };
}

/** Returns a policy file with an entry for each of `hooks` that needs one. Its comments describe every change. */
export function formatAuditEntries(hooks: readonly AuditedHook[]): string {
  if (hooks.length === 0) return '# The log has no run of mode = "audit".';
  const affected = hooks.filter(({ changes }) => changes.length > 0);
  const heading = `# Enforcing would affect ${affected.length} of the ${hooks.length} hook versions that ran in audit mode.`;
  return [heading, ...affected.map(formatHookEntry)].join("\n\n");
}

function formatHookEntry({ plugin, source, event, command, runCount, changes, digest, grants }: AuditedHook): string {
  const comments = formatComments([
    `${plugin ?? `${source} hook`}, ${event}: ${command}`,
    ...changes.map((change) => {
      const remedy = change.effect === "deny" && change.grant === null ? ", for which no grant is offered" : "";
      return `  In ${change.runCount} of ${runCount} runs, it ${describeAuditChange(change)}${remedy}`;
    }),
  ]);
  const isPreventable = changes.some(
    ({ effect, grant }) => grant !== null || effect === "skip" || effect === "version",
  );
  if (!isPreventable || digest === null) return comments;
  if (source !== "managed") return `${comments}\n${formatAllowEntry({ digest, grants, plugin })}`;
  return `${comments}\n# In its own declaration, set: grants = [${grants.map(formatTomlString).join(",")}]`;
}
