import type { Database } from "../../system/database.ts";
import type { DecisionRecord, EventRecord, LogEntry, Provenance } from "./entries.ts";
import { computeIndexKey, prepareCached } from "./tables.ts";

export type LogRecord = { at: number } & (EventRecord | DecisionRecord);

const KIND_COLUMNS = "id, project, event, subject, outcome, source, trust, status, cause, file, command";
const KIND_VALUES = KIND_COLUMNS.replace(/\w+/g, "@$&");

/** Inserts `records`. Must be called inside a transaction. */
export function insertLogRecords(database: Database, records: Iterable<LogRecord>): void {
  const prepare = (sql: string) => prepareCached(database, sql);
  function insertProvenance(type: LogEntry["type"], seq: number | bigint, provenance: Provenance): void {
    prepare("INSERT INTO provenances VALUES (?, ?, ?)").run(type, seq, JSON.stringify(provenance));
  }

  for (const record of records) {
    if ("action" in record) {
      const { lastInsertRowid: seq } = prepare(
        "INSERT INTO decisions VALUES (NULL, @at, @project, @action, @id, @command, @digest, @grants)",
      ).run({
        ...record,
        grants: JSON.stringify(record.grants),
      });
      if (record.provenance) insertProvenance("decision", seq, record.provenance);
      continue;
    }
    const { at, project, session, event, subject, outcome, reason, payload } = record;
    const eventSeq = prepare("INSERT INTO events VALUES (NULL, ?, ?, ?)").run(session, reason, payload).lastInsertRowid;
    for (const {
      id,
      source,
      trust,
      status,
      cause,
      file,
      command,
      durationMs,
      exitCode,
      stderr,
      denials,
      audit,
      backend,
      provenance,
    } of record.runs) {
      const shared = { id, project, event, subject, outcome, source, trust, status, file };
      const fields = { ...shared, cause: cause ?? "", command };
      const kind =
        prepare(`SELECT kind FROM kinds WHERE (${KIND_COLUMNS}) = (${KIND_VALUES})`).pluck().get(fields) ??
        prepare(`INSERT INTO kinds (${KIND_COLUMNS}) VALUES (${KIND_VALUES})`).run(fields).lastInsertRowid;
      const { lastInsertRowid: seq } = prepare("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)").run(
        kind,
        at,
        session === null ? null : computeIndexKey(session),
        eventSeq,
        computeIndexKey(id),
        status === "skipped" ? null : Math.round(durationMs * 1000),
        exitCode,
      );
      if (stderr) prepare("INSERT INTO stderrs VALUES (?, ?)").run(seq, stderr);
      if (denials?.length) prepare("INSERT INTO denials VALUES (?, ?)").run(seq, JSON.stringify(denials));
      if (provenance) insertProvenance("run", seq, provenance);
      if (backend) prepare("INSERT INTO backends VALUES (?, ?)").run(seq, backend);
      if (audit) prepare("INSERT INTO audits VALUES (?, ?)").run(seq, JSON.stringify(audit));
    }
  }
}
