import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { resolveUserDirectories } from "../../agents/user-directories.ts";
import { readInstallStatuses } from "../../engine/gateway/install-status.ts";
import { type EntryBatch, readEntriesAfter, readLastEntries } from "../../hooks/log/pagination.ts";
import { LogReader } from "../../hooks/log/reader.ts";
import { DIALECTS } from "../../schemas/dialects.ts";
import { HookcellError } from "../../system/errors.ts";
import { defineCommand } from "../command.ts";
import { FILTER_OPTIONS, parseLimit, parseLogFilter } from "../log/filter.ts";
import { formatEntry, formatStatsTable } from "../log/format.ts";
import { printError, printJson, printLine } from "../terminal.ts";

const POLL_INTERVAL_MS = 200;

export default defineCommand({
  usage: "log",
  description: "Shows past runs and approvals of every project, oldest first.",
  options: {
    ...FILTER_OPTIONS,
    approvals: { help: "Only approvals, revocations, disabling and enabling" },
    limit: { value: "N", help: "The last N entries, or all (default: 50)" },
    follow: { help: "Keep printing entries as they are appended" },
    stats: { help: "Counts, failures, p50 and p99 for each hook" },
    verbose: { help: "Add each entry's project, and a run's session, stderr and payload" },
    json: { help: "Print JSON, one entry a line" },
  },
  async run({ flags }) {
    const userDirectories = resolveUserDirectories(process.env);
    const filter = parseLogFilter(flags, userDirectories.home);
    const limit = parseLimit(flags.limit);
    const conflictingFlag = (["follow", "approvals", "limit"] as const).find((flag) => flags.stats && flags[flag]);
    if (conflictingFlag)
      throw new HookcellError("usage", `--stats cannot be used with --${conflictingFlag}.`, "See: hookcell log --help");

    if (!flags.json && !flags.approvals) reportUnloggedHooks();
    const log = new LogReader(userDirectories, { allowsCopy: true });
    try {
      if (flags.stats) {
        const hooks = log.getStats(filter);
        if (flags.json) printJson({ hooks }, 0);
        else printLine(hooks.length > 0 ? formatStatsTable(hooks) : "No run in the log matches.");
        return 0;
      }
      const query = { filter, withRuns: !flags.approvals };
      let batch: EntryBatch =
        limit === "all" ? readEntriesAfter(log, query, { run: 0, decision: 0 }) : readLastEntries(log, query, limit);
      if (batch.entries.length === 0 && !flags.follow && !flags.json) printError("No entry in the log matches.");
      for (;;) {
        for (const [index, entry] of batch.entries.entries()) {
          if (flags.json) printJson(entry, 0);
          else printLine(formatEntry(entry, batch.entries[index + 1], flags.verbose));
        }
        if (!batch.hasMore && !flags.follow) return 0;
        await (process.stdout.writableNeedDrain
          ? once(process.stdout, "drain")
          : sleep(batch.hasMore ? 0 : POLL_INTERVAL_MS));
        log.refresh();
        batch = readEntriesAfter(log, query, batch.end);
      }
    } finally {
      log.close();
    }
  },
});

/** With a gateway installed, the log could be mistaken for a record of every hook that ran. */
function reportUnloggedHooks(): void {
  for (const { agent, level, directHooks } of readInstallStatuses()) {
    if (level === "none" || directHooks.length === 0) continue;
    printError(
      `Hooks here that ${DIALECTS[agent].title} runs itself, unlogged: ${directHooks.length}. See: hookcell list`,
    );
  }
}
