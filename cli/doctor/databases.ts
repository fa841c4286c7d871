import { accessSync, constants, existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { describeRejections, readExportState } from "../../hooks/log/export-state.ts";
import { readLog } from "../../hooks/log/reader.ts";
import type { HookSession } from "../../hooks/session/session.ts";
import { maskUrlCredentials } from "../../policies/description.ts";
import { translateDatabaseErrors } from "../../system/database.ts";
import { quoteShellWord } from "../../system/quote.ts";
import { findWriteError } from "../../system/writable.ts";
import { type CheckFinding, type CheckResult, createFailure, createWarning } from "./check.ts";

export function checkTrustStore({ store, places }: HookSession): CheckResult {
  const isReadOnly = isStateReadOnly(places);
  const checkIntegrity = () => store.queryRows<{ quick_check: string }>("PRAGMA quick_check(1)")[0]?.quick_check;
  const integrity = isReadOnly ? checkIntegrity() : store.transaction(checkIntegrity);
  return checkDatabaseFile(store.file, integrity, "approve the hooks again", isReadOnly);
}

export function checkLog({ places }: HookSession): CheckResult {
  const isReadOnly = isStateReadOnly(places);
  return readLog(places, ({ file, database }) =>
    translateDatabaseErrors(file, () => {
      // Release the write lock immediately: `quick_check` takes seconds on a large log and must not block hook runs.
      if (!isReadOnly) database.transaction(() => {}).immediate();
      const integrity = database.pragma("quick_check(1)", { simple: true });
      return checkDatabaseFile(file, integrity, "hookcell will create a new log", isReadOnly);
    }),
  );
}

/** Wrong permissions on the state directory alone are a failure, unlike a read-only mount or HOME. */
function isStateReadOnly({ state, home }: HookSession["places"]): boolean {
  const code = findWriteError(state);
  return code === "EROFS" || (code !== undefined && findWriteError(home) !== undefined);
}

export async function checkExport(session: HookSession): Promise<CheckResult> {
  const { managedConfig, places } = session.getConfig();
  const { "log.otlp_endpoint": endpoint, "log.otlp_headers": headers } = managedConfig.policy.settings;
  if (endpoint === undefined) return { summary: "No collector is set.", findings: [] };
  const state = readLog(places, readExportState);
  const { waiting, error, sentAt, rejectedCount } = state;
  const { postSpans } = await import("../../hooks/log/otlp.ts");
  const response = await postSpans([], { endpoint, headers });
  const sendError = response.kind === "accepted" ? undefined : response.detail;
  const findings = sendError
    ? [
        createWarning(
          `The collector did not accept an empty batch: ${sendError}.`,
          "Check log.otlp_endpoint and log.otlp_headers. Verdicts are not affected.",
        ),
      ]
    : error
      ? [createWarning(`The last export failed. ${error}`, "To try again now: hookcell export")]
      : [];
  const rejections = describeRejections(state);
  if (rejections)
    findings.push(createWarning(rejections, "Check the collector's log. To clear this warning: hookcell export"));
  return {
    summary: `${maskUrlCredentials(endpoint)} ${sendError ? "does not accept" : "accepts"} spans. Pending entries: ${waiting}.`,
    findings,
    facts: { reachable: !sendError, waiting, rejectedCount, sentAt: sentAt && new Date(sentAt).toISOString() },
  };
}

function checkDatabaseFile(file: string, integrity: unknown, recoveryHint: string, isReadOnly: boolean): CheckResult {
  if (!isReadOnly) translateDatabaseErrors(file, () => accessSync(file, constants.W_OK));
  const findings: CheckFinding[] = [];
  if (integrity !== "ok")
    findings.push(
      createFailure(
        `The database is corrupt: ${integrity}`,
        `Restore the file from a backup, or rename the file and ${recoveryHint}.`,
      ),
    );
  if (isReadOnly)
    findings.push(
      createWarning(
        `${dirname(file)} is read-only here, so this process cannot store approvals or log entries.`,
        "To store them, run hookcell outside the agent's sandbox, or set XDG_STATE_HOME to a writable directory.",
      ),
    );
  if (!existsSync(file)) return { summary: `${file} does not exist yet.`, findings, facts: { file, bytes: 0 } };
  const [directoryStats, fileStats] = [statSync(dirname(file)), statSync(file)];
  if (directoryStats.mode & 0o022 || (directoryStats.mode & 0o011 && fileStats.mode & 0o066))
    findings.push(
      createFailure("Other users can read or modify the database.", `chmod 700 ${quoteShellWord(dirname(file))}`),
    );
  const size = `${Math.ceil(fileStats.size / 1024).toLocaleString("en")} KiB`;
  return {
    summary: findings.length > 0 ? `${file} (${size})` : `${file} (${size}) is intact, writable and private.`,
    findings,
    facts: { file, bytes: fileStats.size },
  };
}
