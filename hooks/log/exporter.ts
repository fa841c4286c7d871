import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Settings } from "../../policies/policy.ts";
import { acquireLock } from "../../system/database.ts";
import { deliverSpans, waitForThrottle } from "./delivery.ts";
import { createEntrySpans } from "./entry-spans.ts";
import {
  type ExportState,
  readExportState,
  recordHeartbeat,
  recordProgress,
  runWriteTransaction,
  setLeaseExpiry,
} from "./export-state.ts";
import { LEASE_MS } from "./export-worker.ts";
import type { Collector } from "./otlp.ts";
import type { Span } from "./otlp-encoding.ts";
import type { LogReader } from "./reader.ts";
import { pruneLog } from "./retention.ts";

const EXPORT_BATCH_SIZE = 256;
const PRUNE_BATCH_SIZE = 2000;
const POLL_INTERVAL_MS = 500;
/** Keeps the worker alive between events, which arrive seconds apart and would each start a process. */
const IDLE_TIMEOUT_MS = 20_000;
const LOCK_TIMEOUT_MS = 120_000;
const HEARTBEAT_INTERVAL_MS = 3600_000;

type HeartbeatFactory = (state: ExportState) => Span[];

interface ExportOptions {
  /** If set, a heartbeat is sent with the entries. */
  createHeartbeat?: HeartbeatFactory | undefined;
  /** Called between steps, each of which takes less than `LEASE_MS`. */
  onStep?: () => void;
}

/** Exports pending entries, then deletes expired ones. Resolves to the number of entries that the collector accepted. */
export async function exportAndPrune(log: LogReader, settings: Settings, options: ExportOptions = {}): Promise<number> {
  const { "log.otlp_endpoint": endpoint, "log.otlp_headers": headers } = settings;
  try {
    const hasWork = endpoint !== undefined && (options.createHeartbeat || readExportState(log).waiting > 0);
    return hasWork ? await exportSpans(log, { endpoint, headers }, options) : 0;
  } finally {
    // Prune in short transactions, so that other writers can acquire the lock between them.
    while (!runWriteTransaction(log, () => pruneLog(log.database, settings, PRUNE_BATCH_SIZE))) {
      options.onStep?.();
      await sleep(25);
    }
  }
}

/** The export worker's main loop. After an error the lease is left to expire, which delays the retry. */
export async function runExportWorker(
  log: LogReader,
  getSettings: () => Settings,
  createHeartbeat: HeartbeatFactory,
): Promise<void> {
  const onStep = (): void => setLeaseExpiry(log, Date.now() + LEASE_MS);

  for (let lastExportTime = performance.now(); existsSync(log.file); await sleep(POLL_INTERVAL_MS)) {
    const currentSettings = getSettings();
    const { heartbeatAt, failure, waiting } = readExportState(log);
    const isHeartbeatDue = failure !== null || Math.abs(Date.now() - heartbeatAt) >= HEARTBEAT_INTERVAL_MS;
    await exportAndPrune(log, currentSettings, {
      onStep,
      createHeartbeat: isHeartbeatDue ? createHeartbeat : undefined,
    });
    if (waiting > 0) lastExportTime = performance.now();
    const isExportEnabled = currentSettings["log.otlp_endpoint"] !== undefined;
    if (isExportEnabled && performance.now() - lastExportTime < IDLE_TIMEOUT_MS) continue;
    // Use one transaction, so that no entry is inserted between the last check and the release of the lease.
    const isFinished = runWriteTransaction(log, () => {
      const isDrained = !isExportEnabled || readExportState(log).waiting === 0;
      if (isDrained) setLeaseExpiry(log, 0);
      return isDrained;
    });
    if (isFinished) return;
  }
}

/** Holds a lock, so that the worker and `hookcell export` never send the same batch. */
async function exportSpans(log: LogReader, collector: Collector, options: ExportOptions): Promise<number> {
  const { createHeartbeat, onStep } = options;
  async function sendHeartbeat(): Promise<void> {
    const spans = createHeartbeat?.(readExportState(log)) ?? [];
    for await (const _ of deliverSpans(log, spans, collector)) recordHeartbeat(log);
  }

  const releaseLock = acquireLock(join(dirname(log.file), "export.lock"), LOCK_TIMEOUT_MS);
  try {
    await waitForThrottle(log);
    // A request that got 401 or 404 must not be retried, so a heartbeat first tests whether the cause is gone.
    const needsProbe = readExportState(log).failure === "misconfigured";
    if (needsProbe) await sendHeartbeat();
    const acceptedCount = await exportPendingEntries(log, collector, onStep);
    if (!needsProbe) await sendHeartbeat();
    return acceptedCount;
  } finally {
    releaseLock();
  }
}

async function exportPendingEntries(log: LogReader, collector: Collector, onStep = (): void => {}): Promise<number> {
  for (let acceptedCount = 0; ;) {
    const { position, waiting } = readExportState(log);
    if (waiting === 0) return acceptedCount;
    onStep();
    const page = { after: position, limit: EXPORT_BATCH_SIZE };
    const { entries, spans, end } = log.withSnapshot(() => {
      const entries = [...log.listDecisions({}, page), ...log.listRuns({}, page)];
      return { entries, spans: createEntrySpans(log, entries), end: log.getEndCursor() };
    });
    // Retention deleted the pending entries.
    if (entries.length === 0) recordProgress(log, end);
    for await (const { spanCount, rejectedCount } of deliverSpans(log, spans, collector)) {
      for (const { type, seq } of entries.splice(0, spanCount)) position[type] = seq;
      recordProgress(log, position);
      acceptedCount += spanCount - rejectedCount;
      onStep();
    }
  }
}
