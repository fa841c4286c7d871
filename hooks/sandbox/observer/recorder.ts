import type { ConnectionAttempt, EntryChange, InterpreterStart, Observation, PathAttempt } from "../observation.ts";

/** These limits bound the memory of one run. */
const MAX_PATH_COUNT = 50_000;
const MAX_PATH_CHARACTERS = 8 * 1024 * 1024;
const MAX_CONNECTION_COUNT = 256;
const MAX_START_COUNT = 32;

/** Collects the distinct attempts of one run. */
export class Recorder {
  readonly observation: Observation = { paths: [], connections: [], killedCommands: [] };
  readonly #pathKeys = new Set<string>();
  readonly #connectionKeys = new Set<string>();
  #pathCharacterCount = 0;

  addPath(operation: PathAttempt["operation"] | EntryChange, path: string): void {
    const key = operation + path;
    if (this.#pathKeys.has(key)) return;
    if (this.#pathKeys.size >= MAX_PATH_COUNT || this.#pathCharacterCount >= MAX_PATH_CHARACTERS) {
      this.observation.isTruncated = true;
      return;
    }
    this.#pathKeys.add(key);
    this.#pathCharacterCount += path.length;
    const isEntryChange =
      operation === "create" || operation === "mkdir" || operation === "replace" || operation === "remove";
    this.observation.paths.push(
      isEntryChange ? { operation: "write", path, entryChange: operation } : { operation, path },
    );
  }

  /** Calls `readStart` only while there is room for its result. */
  addInterpreterStart(readStart: () => InterpreterStart | undefined): void {
    const starts = this.observation.interpreterStarts ?? [];
    const start = starts.length < MAX_START_COUNT && readStart();
    if (start) this.observation.interpreterStarts = [...starts, start];
  }

  addConnection(connection: ConnectionAttempt | undefined): void {
    if (!connection) return;
    const key = JSON.stringify(connection);
    if (this.#connectionKeys.has(key)) return;
    if (this.#connectionKeys.size >= MAX_CONNECTION_COUNT) {
      this.observation.isTruncated = true;
      return;
    }
    this.#connectionKeys.add(key);
    this.observation.connections.push(connection);
  }
}
