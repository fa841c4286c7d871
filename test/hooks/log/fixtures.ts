import { resolveUserDirectories } from "../../../agents/user-directories.ts";
import { insertLogRecords } from "../../../hooks/log/insert.ts";
import { getLogPath, openLog } from "../../../hooks/log/tables.ts";

/** Creates an event record with one run. Each key of `fields` overrides the event or run field of that name. */
export function createEventRecord(fields = {}) {
  const applyOverrides = (defaults) =>
    Object.fromEntries(Object.keys(defaults).map((key) => [key, key in fields ? fields[key] : defaults[key]]));
  const run = { id: "aaaa11112222", source: "user", trust: "trusted", file: "/hooks.json", command: "true" };
  const event = { at: Date.now(), project: "/app", session: "s", event: "PreToolUse", subject: "Bash" };
  return {
    ...applyOverrides({ ...event, outcome: "proceed", reason: null, payload: null }),
    runs: [applyOverrides({ ...run, status: "completed", cause: null, exitCode: 0, durationMs: 1, stderr: "" })],
  };
}

export function createDecisionRecord(fields = {}) {
  return {
    at: Date.now(),
    project: "/app",
    action: "trust",
    id: "aaaa11112222",
    command: "true",
    digest: null,
    grants: [],
    ...fields,
  };
}

/** Inserts `records` into the log of `environment`, preserving their `at` timestamps. */
export function seedLog(environment, records) {
  const directories = resolveUserDirectories(environment.env);
  const database = openLog(getLogPath(directories), { skipFsync: true });
  database.transaction(() => insertLogRecords(database, records))();
  database.close();
  return directories;
}
