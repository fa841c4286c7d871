import { closeSync, constants, openSync, writeSync } from "node:fs";
import { execa, type Options } from "execa";
import { isWithin, resolveRealPath } from "../../../system/paths.ts";
import { findTerminalPath, TERMINAL_VARIABLE } from "../../../system/terminal.ts";
import type { WorkspaceContext } from "../../planning/context.ts";
import { filterEnvironment } from "../../planning/environment.ts";
import { type AccessRule, findCoveringRule, isWritable } from "../../sandbox/access.ts";
import type { SessionOptions } from "../../session/snapshot.ts";

const PROGRAM_TIMEOUT_SECONDS = 30;
const TMUX_TIMEOUT_MS = 5000;

/** The session's variables that programs get, with their allowed values. A bus address can name a command to run. */
const SESSION_VARIABLES = new Map([
  ["DBUS_SESSION_BUS_ADDRESS", /^unix:[^;]+$/],
  ["DISPLAY", /^(localhost)?:[\d.]+$/],
  ["WAYLAND_DISPLAY", /^[\w.-]+$/],
  ["PULSE_SERVER", /^(unix:)?\/\S+$/],
  ["XDG_RUNTIME_DIR", /^\//],
  ["TMUX", /^\//],
]);

/** In a trial session, as for `hookcell test`, requests are validated but not performed. */
type HostSession = WorkspaceContext & { options?: Pick<SessionOptions, "trial"> };

/** Starts `path` and returns at once. The program may outlive hookcell, so `timeout` bounds its duration. */
export function startProgram(session: HostSession, path: string, args: readonly string[], stdin?: number): void {
  if (session.options?.trial) return;
  const timeoutArguments = ["--signal=KILL", String(PROGRAM_TIMEOUT_SECONDS), path, ...args];
  // execa's types reject a descriptor above 9, although its implementation accepts one.
  const stdio = [stdin ?? "ignore", "ignore", "ignore"] as ["ignore", "ignore", "ignore"];
  execa("timeout", timeoutArguments, { ...getSpawnOptions(session), stdio, detached: true }).nodeChildProcess.unref();
}

export interface TmuxResult {
  exitCode: number;
  output: string;
}

export async function runTmux(session: HostSession, path: string, args: readonly string[]): Promise<TmuxResult> {
  if (session.options?.trial) return { exitCode: 0, output: "" };
  // `-u` keeps non-ASCII characters in the output.
  const { exitCode = 1, stdout } = await execa(path, ["-u", ...args], {
    ...getSpawnOptions(session),
    stdin: "ignore",
    timeout: TMUX_TIMEOUT_MS,
    killSignal: "SIGKILL",
    maxBuffer: 65_536,
  });
  return { exitCode, output: stdout };
}

/** A tmux server can make its client run a command, and a project can set TMUX. The socket must not be a hook's own. */
export function isTmuxSocketTrusted(
  { env, project, places }: WorkspaceContext,
  access: readonly AccessRule[],
): boolean {
  if (!env.TMUX?.startsWith("/")) return false;
  const socketPath = resolveRealPath(env.TMUX.replace(/,.*/s, ""));
  const isInProject = project.mountable && isWithin(socketPath, project.root);
  return !isInProject && !isWithin(socketPath, places.state) && !isHostPathWritable(socketPath, access);
}

export function isHostPathWritable(path: string, access: readonly AccessRule[]): boolean {
  const rule = findCoveringRule(path, access);
  return rule !== undefined && rule.source === undefined && isWritable(rule);
}

/** Writes `text` to the agent's terminal, if it has one. */
export function writeToTerminal({ env, options }: HostSession, text: string): void {
  const deviceNumber = env[TERMINAL_VARIABLE];
  const path = findTerminalPath(deviceNumber === undefined ? undefined : Number(deviceNumber));
  if (!path || options?.trial) return;
  using resources = new DisposableStack();
  try {
    const flags = constants.O_WRONLY | constants.O_NOCTTY | constants.O_NONBLOCK;
    writeSync(resources.adopt(openSync(path, flags), closeSync), text);
  } catch {
    // The terminal has closed, or its output is suspended.
  }
}

function getSpawnOptions({ env, places }: WorkspaceContext) {
  return {
    cwd: "/",
    env: {
      XDG_RUNTIME_DIR: `/run/user/${process.getuid?.()}`,
      ...filterEnvironment(env, (name, value) => SESSION_VARIABLES.get(name)?.test(value) === true),
      HOME: places.home,
      PATH: "/usr/bin:/bin:/run/current-system/sw/bin",
      LC_ALL: "C.UTF-8",
    },
    extendEnv: false,
    cleanup: false,
    reject: false,
  } satisfies Options;
}
