import type Sqlite from "better-sqlite3";
import type { Background } from "./background.ts";
import type { Providers } from "./providers.ts";
import type { StoredThreads } from "./stored-threads.ts";
import type { Threads } from "./threads.ts";

/** The host services that an extension can call. Passed to `Extension.setup` once per session. */
export interface Capabilities {
  readonly threads: Threads;
  readonly providers: Providers;
  readonly storedThreads: StoredThreads;
  readonly background: Background;
  readonly events: Events;
  readonly metrics: Metrics;
  readonly clock: Clock;
  readonly storage: Storage;
  readonly tokens: Tokens;
  /** The session's environment variables. */
  readonly env: Readonly<Record<string, string | undefined>>;
  /** The user's home directory and hookcell's config directory. */
  readonly places: { readonly home: string; readonly config: string };
  /** Returns this extension's latest settings, unvalidated. A callback gets its turn's settings in `call.settings`. */
  settings(): unknown;
  /** Masks credentials of known formats, and the values of the variables in `env` that look like secrets. */
  redactSecrets(text: string): string;
}

/** Emits to the session's event stream. If `threadId` names an open thread, the event is also logged in that thread. */
export interface Events {
  /** `data` must be JSON, and is copied. */
  emit(name: string, data: unknown, threadId?: string): void;
  /** Emits a warning. `message` is truncated to 256 bytes. */
  warn(message: string, threadId?: string): void;
  /** Shows `message` to the user. */
  notify(message: string, threadId?: string): void;
  /** Sets this extension's segment of the status line. A `text` of `null` removes the segment. */
  status(text: string | null, threadId: string): void;
}

/** Metrics are passed to the session's `onMetric` callback. */
export interface Metrics {
  count(name: string, by?: number, tags?: Readonly<Record<string, string>>): void;
  record(name: string, value: number, tags?: Readonly<Record<string, string>>): void;
}

/** The session's time source. Use `Clock` instead of `Date`, so that tests can inject a manual clock. */
export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  /** Calls `callback` once after `ms` milliseconds. Returns a function that cancels the timer. */
  after(ms: number, callback: () => void): () => void;
}

/** Counts tokens with the host's tokenizer. */
export interface Tokens {
  fit(text: string, limit: number): Promise<boolean>;
}

export interface Storage {
  /**
   * Returns the extension's private state directory, created on first use. Hooks and tools cannot access the directory.
   */
  folder(): string;
  /** Returns a directory in `folder()` for the files of `threadId`, created on first use and deleted with that thread. */
  threadDirectory(threadId: string): string;
  /**
   * Opens the extension's SQLite file in `folder()` and applies pending `options.migrations`. Later calls return the
   * same connection, unless that connection was closed. Other processes may have the file open too. Deleting a thread
   * deletes the rows of every table whose `thread_id` column has its id, even if the extension is not registered.
   */
  database(options: DatabaseOptions): Database;
}

export interface DatabaseOptions {
  /** Entry N is the SQL that migrates the schema from version N to N + 1. Never edit a released entry. */
  readonly migrations: readonly string[];
  /** Opens a separate in-memory database, for ephemeral threads. */
  readonly inMemory?: boolean;
}

export type Database = Sqlite.Database;
