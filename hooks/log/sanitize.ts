import { maskCommand } from "../../policies/description.ts";
import { redactAndTruncate, redactTokens } from "../../system/redact.ts";
import type { DecisionRecord, EventRecord } from "./entries.ts";

const MAX_NAME_LENGTH = 200;
const MAX_COMMAND_LENGTH = 500;
const MAX_REASON_LENGTH = 1000;
const MAX_PAYLOAD_LENGTH = 1024 * 1024;

/** Returns `event` as the log stores it: without credentials, and with each text within its limit. */
export function sanitizeEvent({ session, subject, reason, payload, runs, ...rest }: EventRecord): EventRecord {
  return {
    ...rest,
    session: session?.slice(0, MAX_NAME_LENGTH) ?? null,
    subject: redactAndTruncate(subject, MAX_NAME_LENGTH),
    reason: reason && redactAndTruncate(reason, MAX_REASON_LENGTH),
    payload: payload && sanitizePayload(payload),
    runs: runs.map((run) => ({ ...run, command: redactAndTruncate(run.command, MAX_COMMAND_LENGTH) })),
  };
}

export function sanitizeDecision({ command, ...rest }: DecisionRecord): DecisionRecord {
  return { ...rest, command: command && redactAndTruncate(maskCommand(command), MAX_COMMAND_LENGTH) };
}

const TEXT_COLUMNS = ["command", "subject", "reason", "stderr", "json"];

/** Returns `row` without the credentials that release 0.1.0 stored. */
export function redactStoredRow<Row extends object>(row: Row): Row {
  const entries = Object.entries(row).map(([column, value]) => [
    column,
    typeof value === "string" && TEXT_COLUMNS.includes(column) ? redactTokens(value) : value,
  ]);
  return Object.fromEntries(entries);
}

/** A truncated payload is not valid JSON, so it is stored as a JSON string. */
function sanitizePayload(json: string): string {
  return json.length > MAX_PAYLOAD_LENGTH
    ? JSON.stringify(redactAndTruncate(json, MAX_PAYLOAD_LENGTH))
    : redactTokens(json);
}
