import type { AccessRule } from "./access.ts";
import type { DesktopChannel } from "./desktop-channel.ts";
import type { SandboxSpec } from "./spec.ts";
import type { SupervisionReport } from "./supervision.ts";

/** Bounds the wait for a killed process that is stuck in the kernel, as on an unreachable NFS server. */
export const EXIT_TIMEOUT_MS = 10_000;

/** A platform mechanism that starts a process and enforces its `SandboxSpec`. */
export interface SandboxBackend {
  readonly name: string;
  /** `spawnSuspended` rejects a spec that requires a feature whose value is `false`. */
  readonly features: SandboxFeatures;
  /** Whether `execve` and `chdir` find a rule's `source` at its `path`, as other calls do. */
  readonly remapsExecutables: boolean;
  /** Returns the back end's status on this machine. `probeSandbox` calls this after starting a real sandbox. */
  probe(): BackendStatus;
  spawn(spec: SandboxSpec, options: SpawnOptions): Promise<SuspendedProcess>;
  /** Returns a function that is `false` once a file system change stops a process spawned now from enforcing `spec`. */
  createValidator(spec: SandboxSpec): () => boolean;
  /** Runs the internal shell script `script`, restricted to `access`. Returns whether the script exited with code 0. */
  runScriptSync(script: string, access: readonly AccessRule[]): boolean;
}

export interface SandboxFeatures {
  /** Denies every path that no rule allows. */
  restrictPaths: boolean;
  /** Enforces `deny` and `protect` below a path that another rule allows. */
  denyBelowAllowed: boolean;
  /** Maps a rule's `source` to its `path`. */
  remapPaths: boolean;
  /** Enforces `network` and `hosts`. */
  restrictNetwork: boolean;
  /** Kills descendants that have left the process group and the process tree. */
  killAllDescendants: boolean;
}

export interface BackendStatus {
  /** Path of the program that the back end requires; `undefined` if none is installed or required. */
  executable: string | undefined;
  /** Names of the optional features that this machine lacks. Sandboxes start without them. */
  limitations: string[];
  /** Why runs go unobserved on this machine, even with `SandboxSpec.observe`. `undefined` if they can be observed. */
  unobservableReason?: string | undefined;
}

export interface SpawnOptions {
  /** Whether `argv` blocks on the start barrier itself, as a preloaded interpreter does. */
  implementsBarrier: boolean;
  /** Whether to keep the sandbox for further runs if the back end can. The caller must then handle `idleSandbox`. */
  isReusable?: boolean;
}

export interface TerminateOptions {
  keepDescendants?: boolean;
  /** Whether a reusable sandbox may remain, as `SuspendedProcess.idleSandbox`. */
  keepSandbox?: boolean;
}

/** A sandbox that has finished a run, and in which only its fork server is left. */
export interface IdleSandbox {
  /** Starts the command again. Returns `undefined` if the last run left state that the next one could detect. */
  fork(): SuspendedProcess | undefined;
  close(): void;
}

/** A process that blocks on the start barrier. No part of its command runs before `resume`. */
export interface SuspendedProcess {
  /** The parent's file descriptors for the stdio pipes. The caller must close them. */
  stdin: number;
  stdout: number;
  stderr: number;
  /**
   * Resolves to `true` when the process reaches the start barrier, or to `false` if it exits first. Rejects if sandbox
   * setup fails.
   */
  ready: Promise<boolean>;
  /** The exit code, or 128 plus the signal number. */
  status: Promise<number>;
  /** Resolves when the whole sandbox has exited. */
  exited: Promise<unknown>;
  /** The hostnames that the filtering proxy denied. */
  refusedHosts?: ReadonlySet<string> | undefined;
  /** Whether a broker enforces `SandboxSpec.writeProtection`. */
  isBrokered?: boolean | undefined;
  /** Set by `terminate`, if the process was supervised. */
  supervisionReport?: SupervisionReport | undefined;
  /** Set by `terminate`, if it kept the sandbox. The caller must fork or close it. */
  idleSandbox?: IdleSandbox | undefined;
  desktopChannel?: DesktopChannel | undefined;
  /** Returns the message for a resource limit that the run exceeded. Call after `terminate` has resolved. */
  getExceededLimit?(): string | undefined;
  /** Returns a masked path that the process may have read. Its output must then be discarded. */
  findExposedPath?(): string | undefined;
  resume(): void;
  /**
   * Kills the process and, unless `keepDescendants`, its descendants. Resolves once no killed process in a sandbox can
   * run.
   */
  terminate(options?: TerminateOptions): Promise<void>;
  /** Sets whether the process keeps Node's event loop alive. */
  setReferenced(isReferenced: boolean): void;
  /** Interprets `stderr` after `ready` resolved to false. */
  diagnoseStartFailure(stderr: string): StartFailure;
}

export interface StartFailure {
  /** Whether the back end has recorded a workaround, so that another `spawn` may succeed. */
  isRetryable: boolean;
  /** The suggested fix, if the cause is recognized. */
  hint?: string | undefined;
}

/** Whether `suspended` runs without the `writeProtection` that `spec` requests. */
export function isUnprotected(spec: SandboxSpec, suspended: SuspendedProcess): boolean {
  return spec.writeProtection !== undefined && !spec.unsandboxed && !suspended.isBrokered;
}

export function formatExposure(path: string): string {
  return `The masked file ${path} was replaced or removed during the run, and may have been read without its mask. The run was ended and its output discarded. Run it again.`;
}

export function formatStartFailure(stderr: string, { hint }: StartFailure): string {
  return `The sandbox did not start (${stderr.trim() || "no message"}). ${hint ? `${hint} ` : ""}See: hookcell doctor`;
}
