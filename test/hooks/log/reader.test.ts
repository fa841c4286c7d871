import * as fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { readEntriesAfter } from "../../../hooks/log/pagination.ts";
import { LogReader, readLog } from "../../../hooks/log/reader.ts";
import { createTestEnvironment } from "../../support/environment.ts";
import { createDecisionRecord, createEventRecord, seedLog } from "./fixtures.ts";

const CHOICES = {
  id: ["aaaa11112222", "aaaa33334444", "bbbb11112222"],
  project: ["/app", "/other"],
  session: ["s", "t"],
  event: ["PreToolUse", "Stop"],
  subject: ["Bash", "Edit"],
  source: ["user", "managed"],
  status: ["completed", "blocked", "stopped", "failed", "skipped"],
  outcome: ["proceed", "block"],
};
const fields = Object.fromEntries(Object.entries(CHOICES).map(([key, values]) => [key, fc.constantFrom(...values)]));
const time = fc.integer({ min: 0, max: 1000 });

test("every filter returns the same entries, counts and percentiles as an in-memory model", async () => {
  const runs = await fc.sample(fc.record({ ...fields, at: time, durationMs: fc.nat(5000) }), { seed: 1, numRuns: 600 });
  const filters = fc.record({ ...fields, id: fc.constantFrom("aaaa", "bbbb11112222", "%"), since: time, until: time });
  const partialFilters = fc.tuple(filters, fc.subarray([...Object.keys(CHOICES), "since", "until"], { maxLength: 3 }));

  const log = new LogReader(seedLog(createTestEnvironment(), runs.map(createEventRecord)));
  onTestFinished(() => log.close());
  await fc.assert(
    fc.property(partialFilters, ([values, keys]) => {
      const filter = Object.fromEntries(keys.map((key) => [key, values[key]]));
      const { id = "", since = 0, until = 2000, ...exact } = filter;
      const matchingRuns = runs
        .map((run, index) => ({ ...run, seq: index + 1 }))
        .filter((run) => run.id.startsWith(id) && run.at >= since && run.at < until)
        .filter((run) => Object.entries(exact).every(([key, value]) => run[key] === value));
      expect(log.listRuns(filter, { limit: 20 }).map(({ seq }) => seq)).toEqual(
        matchingRuns.slice(-20).map(({ seq }) => seq),
      );

      const stats = log.getStats(filter);
      expect(stats.map(({ id }) => id).sort()).toEqual([...new Set(matchingRuns.map(({ id }) => id))].sort());
      for (const hook of stats) {
        const hookRuns = matchingRuns.filter(({ id }) => id === hook.id);
        const countRuns = (...statuses) => hookRuns.filter(({ status }) => statuses.includes(status)).length;
        const durations = hookRuns
          .flatMap((run) => (run.status === "skipped" ? [] : run.durationMs))
          .sort((a, b) => a - b);
        expect(hook).toMatchObject({
          runs: hookRuns.length,
          refusals: countRuns("blocked", "stopped"),
          failures: countRuns("failed"),
          skipped: countRuns("skipped"),
          p50Ms: durations[Math.ceil(durations.length / 2) - 1] ?? null,
          p99Ms: durations[Math.ceil((durations.length * 99) / 100) - 1] ?? null,
        });
      }
    }),
    { seed: 1, numRuns: 80 },
  );
});

test("pagination returns each entry once and in order, even if the clock was set back", () => {
  const records = Array.from({ length: 3300 }, (_, index) =>
    (index % 3 ? createEventRecord : createDecisionRecord)({ at: index % 1700 }),
  );
  const allEntries = readLog(seedLog(createTestEnvironment(), records), (log) => {
    let batch = readEntriesAfter(log, { filter: {}, withRuns: true }, { run: 0, decision: 0 });
    const entries = [...batch.entries];
    while (batch.hasMore) {
      batch = readEntriesAfter(log, { filter: {}, withRuns: true }, batch.end);
      entries.push(...batch.entries);
    }
    return entries;
  });
  const listSeqs = (kind) => allEntries.filter(({ type }) => type === kind).map(({ seq }) => seq);
  expect(listSeqs("run")).toEqual(Array.from({ length: 2200 }, (_, index) => index + 1));
  expect(listSeqs("decision")).toEqual(Array.from({ length: 1100 }, (_, index) => index + 1));
});
