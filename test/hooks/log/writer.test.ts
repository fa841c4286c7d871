import { statSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { resolveUserDirectories } from "../../../agents/user-directories.ts";
import { exportAndPrune } from "../../../hooks/log/exporter.ts";
import { LogReader, readLog } from "../../../hooks/log/reader.ts";
import { getLogPath, openLog } from "../../../hooks/log/tables.ts";
import { RunLog } from "../../../hooks/log/writer.ts";
import { DEFAULTS } from "../../../policies/policy.ts";
import { createTestEnvironment } from "../../support/environment.ts";
import { createDecisionRecord, createEventRecord, seedLog } from "./fixtures.ts";

const DAY = 86_400_000;
const MIB = 2 ** 20;
const TABLES = ["runs", "events", "kinds", "stderrs", "decisions"];

const countRows = (directories) =>
  readLog(directories, ({ database }) =>
    Object.fromEntries(TABLES.map((table) => [table, database.prepare(`SELECT count(*) FROM ${table}`).pluck().get()])),
  );
const createArray = (count, createItem) => Array.from({ length: count }, (_, index) => createItem(index));

function writeRecords(directories, settings, records) {
  const log = new RunLog(directories, () => ({ ...DEFAULTS, ...settings }));
  for (const entry of records) "action" in entry ? log.recordDecision(entry) : log.recordEvent(entry);
  log.close();
  expect(log.errorMessage).toBeUndefined();
}

test("max_runs deletes the oldest runs and their dependent rows, and runs never evict a decision", () => {
  const directories = resolveUserDirectories(createTestEnvironment().env);
  const runs = createArray(40, (index) => createEventRecord({ subject: `Tool${index}`, stderr: "text" }));
  writeRecords(directories, { "log.max_runs": 7 }, [createDecisionRecord(), ...runs]);
  expect(countRows(directories)).toEqual({ runs: 7, events: 7, kinds: 7, stderrs: 7, decisions: 1 });
  expect(readLog(directories, (log) => log.listRuns())[0].subject).toBe("Tool33");

  writeRecords(directories, { "log.max_runs": 7 }, createArray(20, createDecisionRecord));
  expect(countRows(directories)).toMatchObject({ runs: 7, decisions: 7 });
});

const createAgedRecords = (...ages) =>
  ages.flatMap((days) => [
    createEventRecord({ at: Date.now() - days * DAY }),
    createDecisionRecord({ at: Date.now() - days * DAY }),
  ]);

test("entries older than retention_days are deleted at the next write, and their seq is not reused", () => {
  const directories = seedLog(createTestEnvironment(), [
    ...createAgedRecords(40, 31, 29, 10),
    createDecisionRecord({ at: Date.now() - 0.4 * DAY }),
  ]);
  writeRecords(directories, {}, [createDecisionRecord()]);
  expect(countRows(directories)).toMatchObject({ runs: 2, decisions: 4 });
  writeRecords(directories, { "log.retention_days": 1 }, [createDecisionRecord()]);
  expect(countRows(directories)).toEqual({ runs: 0, events: 0, kinds: 0, stderrs: 0, decisions: 3 });
  writeRecords(directories, {}, [createEventRecord()]);
  expect(readLog(directories, (log) => log.listRuns())).toMatchObject([{ seq: 5 }]);
});

test.for([16, 40, 36_500, -40, -20_000])("a clock that is wrong by %d days deletes no entry", (offsetDays) => {
  const directories = seedLog(createTestEnvironment(), createAgedRecords(29, 15, 0));
  vi.setSystemTime(Date.now() + offsetDays * DAY);
  onTestFinished(() => vi.useRealTimers());
  for (let index = 0; index < 3; index++) writeRecords(directories, {}, [createEventRecord()]);
  vi.useRealTimers();
  writeRecords(directories, {}, [createEventRecord()]);
  expect(countRows(directories)).toMatchObject({ runs: 7, decisions: 3 });
});

test("entries before a long gap expire once the log has run for a quarter of retention_days", () => {
  const directories = seedLog(createTestEnvironment(), createAgedRecords(60, 50, 8));
  writeRecords(directories, {}, [createEventRecord()]);
  expect(countRows(directories)).toMatchObject({ runs: 2, decisions: 1 });
});

test("an entry dated in the future does not keep later entries from expiring", () => {
  const directories = seedLog(createTestEnvironment(), createAgedRecords(-36_500, 40, 10));
  writeRecords(directories, {}, [createEventRecord()]);
  expect(countRows(directories)).toMatchObject({ runs: 2, decisions: 1 });
});

test("nothing is deleted while the policy is unknown", () => {
  const directories = seedLog(createTestEnvironment(), [createEventRecord({ at: 0 })]);
  const log = new RunLog(directories, () => undefined);
  log.recordEvent(createEventRecord());
  log.close();
  expect(countRows(directories).runs).toBe(2);
});

test("the file stays within max_bytes, and shrinks when that is lowered", async () => {
  const directories = resolveUserDirectories(createTestEnvironment().env);
  const createLargeRecord = () => createEventRecord({ payload: JSON.stringify("x".repeat(200_000)) });
  writeRecords(directories, {}, [createDecisionRecord()]);
  for (let round = 0; round < 6; round++) {
    writeRecords(directories, { "log.max_bytes": 8 * MIB }, createArray(12, createLargeRecord));
    expect(statSync(getLogPath(directories)).size).toBeLessThanOrEqual(8 * MIB);
  }
  expect(statSync(getLogPath(directories)).size).toBeGreaterThan(6 * MIB);

  const log = new LogReader(directories);
  await exportAndPrune(log, { ...DEFAULTS, "log.max_bytes": 4 * MIB });
  log.close();
  expect(statSync(getLogPath(directories)).size).toBeLessThanOrEqual(4 * MIB);
  expect(countRows(directories).runs).toBeGreaterThan(10);
  expect(countRows(directories).decisions).toBe(1);
});

test("the export worker deletes a large backlog", async () => {
  const directories = seedLog(createTestEnvironment(), [
    ...createArray(5000, () => createEventRecord({ at: Date.now() - 40 * DAY })),
    ...createAgedRecords(10),
  ]);
  writeRecords(directories, {}, [createEventRecord()]);
  await vi.waitFor(() => expect(countRows(directories).runs).toBe(2), { timeout: 30_000 });
});

test("an oversized payload is stored as a prefix of its JSON text", () => {
  const directories = resolveUserDirectories(createTestEnvironment().env);
  writeRecords(directories, {}, [createEventRecord({ payload: JSON.stringify({ text: "x".repeat(3 * MIB) }) })]);
  const [{ payload }] = readLog(directories, (log) => log.listRuns());
  expect(payload).toHaveLength(MIB);
  expect(payload.startsWith('{"text":"xxx')).toBe(true);
});

test("entries are buffered while another connection holds the lock, and written after its release", async () => {
  const directories = resolveUserDirectories(createTestEnvironment().env);
  const other = openLog(getLogPath(directories));
  other.exec("BEGIN IMMEDIATE");
  const log = new RunLog(directories, () => DEFAULTS);
  log.recordEvent(createEventRecord());
  await vi.waitFor(() => expect(log.errorMessage).toContain("Runs are not being logged"), { timeout: 30_000 });
  other.exec("COMMIT");
  other.close();
  await vi.waitFor(() => expect(log.errorMessage).toBeUndefined(), { timeout: 30_000 });
  expect(countRows(directories).runs).toBe(1);
  log.close();
});
