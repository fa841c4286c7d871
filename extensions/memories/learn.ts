import type { MemoriesSettings } from "../../schemas/generated/memories.js";
import type { BackgroundCall, Capabilities, Item, ThreadInfo } from "../api/index.ts";
import { parseAnswer } from "./answer.ts";
import { withDatabase, withTransaction } from "./database.ts";
import { reportFailure, reportLearned } from "./events.ts";
import { acquireLease, completeLease, isLearned, type Lease, releaseLease } from "./leases.ts";
import { addNote, listNotes } from "./notes.ts";
import { buildQuestion } from "./question.ts";

const DAY_MS = 86_400_000;

/** A lease, and the items of its turns. */
interface Job {
  readonly lease: Lease;
  readonly items: readonly Item[];
}

/** Learns from the latest closed threads in the project of `thread`. A failure is reported on `thread`. */
export async function learnFromThreads(
  host: Capabilities,
  call: BackgroundCall,
  thread: ThreadInfo,
  settings: MemoriesSettings,
): Promise<void> {
  async function runJob(job: Job): Promise<void> {
    try {
      const noteCount = await learnNotes(host, call, job, settings);
      if (noteCount !== undefined) reportLearned(host, thread, job.lease.source.thread.id, noteCount);
    } catch (error) {
      // After a failure the lease is kept, so that its expiry delays the next attempt.
      if (call.signal.aborted) withDatabase(host.storage, (database) => releaseLease(database, job.lease));
      else reportFailure(host, thread, error, job.lease.source.thread.id);
    }
  }

  try {
    const jobs = acquireJobs(host, thread.project, settings).take(settings.max_threads ?? 2);
    await Promise.all(jobs.toArray().map(runJob));
  } catch (error) {
    reportFailure(host, thread, error);
  }
}

function* acquireJobs(host: Capabilities, project: string, { max_age_days = 10 }: MemoriesSettings): Generator<Job> {
  const { storage, storedThreads, clock } = host;
  for (const source of storedThreads.list({ kind: "main", project })) {
    if (clock.now() - source.updatedAt > max_age_days * DAY_MS) return;
    const { id } = source.thread;
    if (withDatabase(storage, (database) => isLearned(database, source)) || storedThreads.isOpen(id)) continue;
    const items = storedThreads.read(id) ?? [];
    const turnIds = [...new Set(items.filter(({ type }) => type === "assistant").map(({ turnId }) => turnId))];
    const lease = withTransaction(storage, (database) => acquireLease(database, source, turnIds, clock.now()));
    if (lease) yield { lease, items: items.filter(({ turnId }) => lease.turnIds.has(turnId)) };
  }
}

/** Returns the number of notes stored, or `undefined` if the lease was lost. */
async function learnNotes(
  host: Capabilities,
  { askModel }: BackgroundCall,
  { lease, items }: Job,
  settings: MemoriesSettings,
): Promise<number | undefined> {
  const { storage, storedThreads } = host;
  const { thread } = lease.source;
  const existingNotes = withDatabase(storage, (database) => listNotes(database, thread.project));
  const reply = await askModel(await buildQuestion(host, items, existingNotes, settings));
  const notes = parseAnswer(host, reply, thread, items);
  return withTransaction(storage, (database) => {
    // A deletion that began before the lease was acquired did not delete the lease.
    if (storedThreads.list({ rootId: thread.id }).length === 0) return void releaseLease(database, lease);
    if (!completeLease(database, lease)) return undefined;
    return notes.filter((note) => addNote(database, note, thread.project)).length;
  });
}
