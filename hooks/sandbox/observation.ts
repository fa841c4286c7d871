/**
 * What a sandboxed run attempted, whether or not each attempt succeeded. This is evidence and never enforcement: a
 * hostile process can change an argument after it was recorded.
 */
export interface Observation {
  /** One entry for each distinct operation and path, in order of first use. */
  paths: PathAttempt[];
  connections: ConnectionAttempt[];
  /** The command line of each process that was still running when the command exited, and was therefore killed. */
  killedCommands: string[];
  /** The first starts of Python or Node, if there were any. */
  interpreterStarts?: InterpreterStart[];
  /** Set if `paths` or `connections` reached its limit, so that later attempts are missing. */
  isTruncated?: true;
}

export interface PathAttempt {
  /**
   * `stat` reads metadata only, and `lstat` does so without following a final symlink. `write` includes creating,
   * renaming and deleting.
   */
  operation: "stat" | "lstat" | "read" | "write" | "execute";
  /** An absolute path in the sandbox. Symlinks are not resolved. */
  path: string;
  /** Set if a `write` creates or removes the directory entry itself, and so does not follow a final symlink. */
  entryChange?: EntryChange;
}

/** A rename removes one entry and replaces another. */
export type EntryChange = "create" | "mkdir" | "replace" | "remove";

export interface InterpreterStart {
  path: string;
  /** `path` with symlinks resolved in the sandbox. */
  realPath: string;
  cwd: string;
  /** The first words of the command line. */
  argv: string[];
  /** The interpreters' own variables, as `NAME=VALUE`. */
  variables: string[];
}

export type ConnectionAttempt =
  | { kind: "ip"; address: string; port: number }
  /** A hostname from a DNS query. */
  | { kind: "lookup"; hostname: string }
  /** `path` is `@NAME` for an abstract socket. */
  | { kind: "unix"; path: string };
