import type { AccessRule } from "./access.ts";
import type { DesktopChannel, DesktopChannelSpec } from "./desktop-channel.ts";
import type { Observation } from "./observation.ts";
import type { LimitedStorage, ResourceLimits } from "./resources/limits.ts";

export type BackendName = "bubblewrap" | "landlock";

/** The configuration of a sandboxed process, fixed before the process starts. */
export interface SandboxSpec {
  argv: readonly string[];
  cwd: string;
  /** The complete environment. No variable is inherited. */
  env: Readonly<Record<string, string>>;
  /**
   * Rules in addition to the system directories, which are readable. Deeper paths take precedence, then later rules.
   */
  access: readonly AccessRule[];
  /** Symlinks that exist only in the sandbox, at paths that no rule covers. */
  symlinks?: readonly { path: string; target: string }[];
  /**
   * `none` denies all connections; `loopback` allows only servers inside the sandbox. No mode allows connecting to a
   * unix socket.
   */
  network: "none" | "loopback" | "host";
  /** The hosts that the filtering proxy allows. Set by `withProxy`. */
  hosts?: readonly string[];
  /** Whether descendants keep running after a normal exit. */
  background?: boolean;
  /** Replaces /dev/tty with a `DesktopChannel`. Set by `withDesktop`. */
  desktop?: DesktopChannelSpec;
  /** The back end that confines the process. Default: bubblewrap. */
  backend?: BackendName | undefined;
  /** A host directory that no sandbox can open, in which the back end may keep temporary files. */
  stateDirectory?: string | undefined;
  /** Selects the back end "none", which applies only `argv`, `cwd` and `env`. */
  unsandboxed?: boolean;
  /** Whether to record the run's attempts in `ProcessResult.observation`. */
  observe?: boolean;
  /** Keeps paths from being created or replaced below the writable host paths of `access`. */
  writeProtection?: WriteProtection | undefined;
  heapBytes: number;
  limits?: ResourceLimits;
  /** The persistent directories that `limits` applies to. */
  storage?: readonly LimitedStorage[];
  /** Whether `argv` becomes a preloaded Python, which is its own fork server if it starts as PID 1. */
  implementsServer?: boolean;
  /** Whether every write to a file fails. Set by `runInSandbox` while `storage` is far over its limit. */
  isDeleteOnly?: true;
}

/** The paths that a `protect` rule cannot cover, because they may not exist. Each is protected with its descendants. */
export interface WriteProtection {
  /** Globs that start with `**`, for paths relative to the deepest writable rule. */
  globs: readonly string[];
  /** The names of the directories below which `globs` do not apply. */
  dependencyDirectories: readonly string[];
  /** Host paths that are missing or are symlinks. */
  fixedPaths: readonly string[];
  /** The host directory that no sandbox can open. No new symlink may lead into it. */
  stateDirectory: string;
}

export interface RunOptions {
  stdin?: string | Uint8Array;
  timeoutMs: number;
  /** The limit on the combined size of stdout and stderr. */
  outputBytes: number;
  signal?: AbortSignal | undefined;
  /** Called with each chunk of stdout while the process runs. */
  onStdout?: ((chunk: Buffer) => void) | undefined;
  /** Called before the command resumes, if `SandboxSpec.writeProtection` is set and cannot be enforced. */
  onUnprotected?: (() => void) | undefined;
  /** Called before the command resumes, if `SandboxSpec.desktop` is set. */
  onDesktopChannel?: ((channel: DesktopChannel) => void) | undefined;
}

/** The termination reason of a run, and the output captured until then. */
export type ProcessResult = {
  stdout: string;
  stderr: string;
  refusedHosts?: string[];
  /** The paths that `SandboxSpec.writeProtection` kept from being written. */
  refusedPaths?: readonly string[];
  /** Absent if `SandboxSpec.observe` is not set, or if this machine cannot observe. */
  observation?: Observation;
} & (
  | { kind: "exited"; code: number }
  | { kind: "timeout"; afterMs: number }
  | { kind: "overflow"; limitBytes: number }
  /** `exitCode` is set if the command ended by itself. */
  | { kind: "resource-limit"; why: string; exitCode?: number; isDeleteOnly?: true }
  | { kind: "not-started" | "no-sandbox"; why: string }
  | { kind: "cancelled" }
);
