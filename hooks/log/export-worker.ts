import { closeSync, openSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { AGENT_DEFINITIONS } from "../../agents/index.ts";
import type { UserDirectories } from "../../agents/user-directories.ts";
import manifest from "../../package.json" with { type: "json" };
import { AGENTS } from "../../schemas/dialects.ts";
import type { Database } from "../../system/database.ts";
import { listInheritedDescriptors } from "../../system/inherited-fds.ts";
import { resolvePackagePath } from "../../system/package.ts";

// The export worker is `hookcell export --background`, a detached process that exports entries and prunes a backlog. A
// lease in the `courier` table allows one worker at a time, and delays the retry after a failure.

export const LEASE_MS = 60_000;
/** Also the longest `Retry-After` period that is honored in full. */
export const MAX_RETRY_DELAY_MS = 3600_000;

/** Returns `true` if the lease was free and no retry is delayed, in which case the caller must start a worker. */
export function acquireExportLease(database: Database): boolean {
  const now = Date.now();
  // A time beyond its upper bound was written before the system clock was set back.
  const claim = database.prepare(
    `UPDATE courier SET busy_until = @end
     WHERE busy_until NOT BETWEEN @now AND @end AND retry_at NOT BETWEEN @now AND @now + ${MAX_RETRY_DELAY_MS}`,
  );
  return claim.run({ now, end: now + LEASE_MS }).changes > 0;
}

/** Sets an unset export cursor to the end of the log, so that entries older than the endpoint are never exported. */
export function initializeExportCursor(database: Database): void {
  database.exec(
    `UPDATE courier SET run = (SELECT coalesce(max(seq), 0) FROM runs),
       decision = (SELECT coalesce(max(seq), 0) FROM decisions) WHERE run IS NULL`,
  );
}

export function startExportWorker(directories: UserDirectories): void {
  const { state } = directories;
  // A project can set the agent's environment, so variables that configure Node or OpenTelemetry are not inherited.
  const env = { ...getDirectoryVariables(directories), NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS };
  // Replace every inherited descriptor, so that a process waiting for EOF on one does not wait for the worker.
  const nullDescriptor = openSync("/dev/null", "r+");
  const stdio = Array<number>(Math.max(2, ...listInheritedDescriptors()) + 1).fill(nullDescriptor);
  // Importing this module at the top level would slow the start of every one-shot event.
  const { spawn } = process.getBuiltinModule("node:child_process");
  spawn(process.execPath, [resolvePackagePath(manifest.bin.hookcell), "export", "--background", "--state", state], {
    cwd: "/",
    env,
    detached: true,
    stdio,
  })
    // After a spawn error the lease expires, and a later write retries.
    .on("error", () => {})
    .unref();
  closeSync(nullDescriptor);
}

/** Returns the variables with which the worker's heartbeat finds the approvals and the agents' files in `directories`. */
function getDirectoryVariables(directories: UserDirectories): NodeJS.ProcessEnv {
  const { home, config, state } = directories;
  const agentVariables = AGENTS.flatMap((agent) => {
    const { defaultPath, variable, variableReplaces } = AGENT_DEFINITIONS[agent].userDirectory;
    const directory = directories[agent];
    if (directory === join(home, defaultPath)) return [];
    return [[variable, variableReplaces === "home" ? dirname(directory) : directory]];
  });
  return {
    HOME: home,
    XDG_CONFIG_HOME: dirname(config),
    // `state` has another name if it is the target of a symbolic link.
    XDG_STATE_HOME: basename(state) === "hookcell" ? dirname(state) : undefined,
    ...Object.fromEntries(agentVariables),
  };
}
