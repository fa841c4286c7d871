import { existsSync } from "node:fs";
import { resolveUserDirectories } from "../../agents/user-directories.ts";
import { loadManagedConfig } from "../../hooks/discovery/managed-config.ts";
import { clearRejections, describeRejections, readExportState } from "../../hooks/log/export-state.ts";
import { exportAndPrune, runExportWorker } from "../../hooks/log/exporter.ts";
import { LogReader } from "../../hooks/log/reader.ts";
import { getLogPath } from "../../hooks/log/tables.ts";
import type { Settings } from "../../policies/policy.ts";
import { formatProblem, getErrorMessage, HookcellError } from "../../system/errors.ts";
import { defineCommand } from "../command.ts";
import { createHeartbeat } from "../export/heartbeat.ts";
import { printError, printLine } from "../terminal.ts";

export default defineCommand({
  usage: "export",
  description: `Sends pending runs and approvals, a heartbeat and an inventory to the collector, and deletes expired entries.
hookcell also exports in the background while hooks run. Run this command from a timer, so that a machine which bypasses
the gateway is seen, and before destroying a machine or a container.`,
  options: {
    background: { help: "Keep exporting until the log is idle" },
    state: { value: "DIR", help: "The directory that contains log.db" },
  },
  async run({ flags }) {
    const userDirectories = resolveUserDirectories(process.env);
    const loadSettings = (): Settings => {
      const { policy, blockingProblems } = loadManagedConfig(["hookcell"], userDirectories);
      // Without the policy, the default retention could delete entries early, or the user's collector could receive them.
      if (blockingProblems[0])
        throw new HookcellError(blockingProblems[0].code, formatProblem(blockingProblems[0]), "");
      return policy.settings;
    };
    const logLocation = { state: flags.state ?? userDirectories.state };
    // The parent process may have deleted the state directory, which opening the log would recreate.
    if (flags.background && !existsSync(getLogPath(logLocation))) return 0;
    const log = new LogReader(logLocation);
    let exitCode = 0;
    try {
      if (flags.background) await runExportWorker(log, loadSettings, createHeartbeat);
      else await exportOnce(log, loadSettings());
    } catch (error) {
      printError(`hookcell: ${getErrorMessage(error)}`);
      exitCode = 1;
    }
    log.close();
    // A collector that never ends its response would keep the process alive.
    process.exit(exitCode);
  },
});

/** Throws if the collector has rejected spans since the last call, including those that the worker sent. */
async function exportOnce(log: LogReader, settings: Settings): Promise<void> {
  const acceptedCount = await exportAndPrune(log, settings, { createHeartbeat });
  if (settings["log.otlp_endpoint"] === undefined) return printLine("The policy names no log.otlp_endpoint.");
  printLine(`Entries sent: ${acceptedCount}.`);
  const state = readExportState(log);
  const message = describeRejections(state);
  if (message === undefined) return;
  clearRejections(log, state);
  throw new HookcellError("export-failed", message, "The entries remain in this machine's log: hookcell log");
}
