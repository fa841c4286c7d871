import { sha256 } from "../../system/hash.ts";
import type { LogEntry, Provenance } from "./entries.ts";
import { type Attributes, getSender, type Span } from "./otlp-encoding.ts";
import type { LogReader } from "./reader.ts";
import { prepareCached } from "./tables.ts";

/** Returns one span for each of `entries`, in the same order. */
export function createEntrySpans({ database }: LogReader, entries: readonly LogEntry[]): Span[] {
  const sender = getSender();
  const query = prepareCached<{ json: string }>(
    database,
    "SELECT provenance AS json FROM provenances WHERE type = ? AND seq = ?",
  );
  return entries.map((entry) => {
    // The runs of one event share a trace, and an entry that is sent twice has the same ids.
    const computeId = (seq: number): string => sha256(JSON.stringify([sender, entry.type, entry.at, seq]));
    const isRun = entry.type === "run";
    const endTime = Date.parse(entry.at);
    return {
      name: entry.type,
      traceId: computeId(isRun ? entry.eventSeq : entry.seq).slice(0, 32),
      spanId: computeId(entry.seq).slice(32, 48),
      startTime: endTime - (isRun ? Math.round(entry.durationMs) : 0),
      endTime,
      attributes: getSpanAttributes(entry, JSON.parse(query.get(entry.type, entry.seq)?.json ?? "{}")),
      error: isRun && entry.status === "failed" ? (entry.cause ?? "") : undefined,
    };
  });
}

/** Omits `payload` and `stderr`, which may contain the user's private data. */
function getSpanAttributes(entry: LogEntry, { agent, plugin, pluginVersion, digest }: Provenance): Attributes {
  const { id, command, project } = entry;
  const shared = { id, command, project, plugin, plugin_version: pluginVersion };
  if (entry.type === "decision") return { ...shared, action: entry.action, digest: entry.digest, grants: entry.grants };
  return {
    ...shared,
    agent,
    digest,
    source: entry.source,
    trust: entry.trust,
    file: entry.file,
    session: entry.session,
    event: entry.event,
    subject: entry.subject,
    status: entry.status,
    cause: entry.cause,
    exit_code: entry.exitCode,
    duration_ms: entry.durationMs,
    denials: entry.denials?.length ? JSON.stringify(entry.denials) : null,
    audit: entry.audit ? JSON.stringify(entry.audit) : null,
    backend: entry.backend,
    outcome: entry.outcome,
    reason: entry.reason,
  };
}
