import { randomUUID } from "node:crypto";
import {
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  unlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { TrackedCache } from "../../system/dependencies.ts";
import { getErrorCode } from "../../system/errors.ts";
import { listDirectoryNames, pathExists } from "../../system/tracked-fs.ts";

export type RecordKind = "location" | "stop" | "context" | "message" | "wake" | "notice" | "hooks";

/** Bounds the storage of a conversation that receives no further event. */
const MAX_RECORDS_PER_KIND = 50;
const DAY_MS = 24 * 3600 * 1000;
const RETENTION_MS = 30 * DAY_MS;

/**
 * The strings that one conversation needs across events, one file each. A rename publishes a record and an unlink claims
 * it, so concurrent processes need no lock. No method throws: a record that cannot be written stays in memory.
 */
export class ConversationStore {
  readonly #directory: string | undefined;
  readonly #listing = new TrackedCache<string[]>(1);
  readonly #unsaved = new Map<string, string>();

  /** Without `directory`, records exist only in memory. */
  constructor(directory?: string) {
    this.#directory = directory;
  }

  addRecord(kind: RecordKind, text: string): void {
    // The timestamps make the names sort in insertion order.
    const sequence = String(process.hrtime.bigint()).padStart(20, "0");
    this.#unsaved.set(`${kind}.${Date.now()}.${sequence}.${randomUUID()}`, text);
    for (const name of this.#listNames(kind).slice(0, -MAX_RECORDS_PER_KIND)) this.#claimRecord(name);
    this.flush();
  }

  hasRecords(...kinds: RecordKind[]): boolean {
    return this.#listNames(...kinds).length > 0;
  }

  /** Returns the records of `kind`, oldest first. */
  readRecords(kind: RecordKind): string[] {
    return this.#listNames(kind).flatMap((name) => this.#readRecord(name) ?? []);
  }

  /** Removes and returns the records of `kind`, oldest first. */
  takeRecords(kind: RecordKind): string[] {
    return this.#listNames(kind).flatMap((name) => {
      const text = this.#readRecord(name);
      return text !== undefined && this.#claimRecord(name) ? text : [];
    });
  }

  /** Writes the records that are only in memory. Returns false if one remains that must not be lost at exit. */
  flush(): boolean {
    for (const [name, text] of this.#unsaved) {
      this.#tryInDirectory((directory) => {
        mkdirSync(directory, { recursive: true, mode: 0o700 });
        const temporaryPath = join(directory, `.${name}`);
        try {
          writeFileSync(temporaryPath, text, { mode: 0o600 });
          renameSync(temporaryPath, join(directory, name));
          this.#unsaved.delete(name);
        } finally {
          rmSync(temporaryPath, { force: true });
        }
      });
    }
    return this.#unsaved.size === 0;
  }

  /** Restarts this conversation's retention period and, once a day, deletes the conversations whose period has ended. */
  renewRetention(): void {
    this.#tryInDirectory((directory) => utimesSync(directory, new Date(), new Date()));
    this.#tryInDirectory((directory) => deleteExpiredConversations(join(directory, "..")));
  }

  #listNames(...kinds: RecordKind[]): string[] {
    const saved =
      this.#tryInDirectory((directory) =>
        this.#listing.get("", () => (pathExists(directory) ? listDirectoryNames(directory) : [])),
      ) ?? [];
    return [...saved, ...this.#unsaved.keys()]
      .filter((name) => kinds.some((kind) => name.startsWith(`${kind}.`)))
      .sort();
  }

  #readRecord(name: string): string | undefined {
    return this.#unsaved.get(name) ?? this.#tryInDirectory((directory) => readFileSync(join(directory, name), "utf8"));
  }

  /** Returns false only if another process claimed the record first. */
  #claimRecord(name: string): boolean {
    if (this.#unsaved.delete(name) || !this.#directory) return true;
    try {
      unlinkSync(join(this.#directory, name));
      return true;
    } catch (error) {
      return getErrorCode(error) !== "ENOENT";
    }
  }

  #tryInDirectory<T>(operation: (directory: string) => T): T | undefined {
    try {
      return this.#directory === undefined ? undefined : operation(this.#directory);
    } catch {
      return undefined;
    }
  }
}

function deleteExpiredConversations(parentDirectory: string): void {
  const isOlderThan = (path: string, ageMs: number): boolean =>
    (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) < Date.now() - ageMs;
  const markerPath = join(parentDirectory, "last-cleanup");
  if (!isOlderThan(markerPath, DAY_MS)) return;
  for (const name of readdirSync(parentDirectory)) {
    const path = join(parentDirectory, name);
    if (isOlderThan(path, RETENTION_MS)) rmSync(path, { recursive: true, force: true });
  }
  writeFileSync(markerPath, "", { mode: 0o600 });
}
