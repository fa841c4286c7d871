import { BASH } from "../../../../system/bash.ts";
import { findBubblewrap } from "../../../../system/bubblewrap.ts";
import { getErrorMessage, HookcellError } from "../../../../system/errors.ts";
import { listInheritedDescriptors } from "../../../../system/inherited-fds.ts";
import { quoteShellWord } from "../../../../system/quote.ts";
import type { SpawnOptions } from "../../backend.ts";
import { PROXY_PORT } from "../../proxy.ts";
import { formatUlimitCommands } from "../../resources/rlimits.ts";
import { buildSeccompFilter } from "../../seccomp/base-filter.ts";
import { createInstallerPrefix, toInstallerEnvironment } from "../../seccomp/installer.ts";
import type { SandboxSpec } from "../../spec.ts";
import { EXEC_COMMAND, WAIT_AT_BARRIER } from "../../start-barrier.ts";
import type { ChildCommand } from "../suspended-child.ts";
import { canSetLastPid, type Limitations } from "./limitations.ts";
import { buildBubblewrapOptions } from "./options.ts";
import { skipPidsByForking } from "./pid-range.ts";

interface CommandOptions extends SpawnOptions {
  limitations: Limitations;
  lastPid: number;
  mapsOwners: boolean;
  /** Whether the first shell keeps the sandbox alive until it is terminated, if the command leaves a process. */
  outlivesCommand: boolean;
  /** `FilterInstaller.childFd`, if the sandbox is supervised. */
  installerFd: number | undefined;
  isObserved: boolean;
  /** Whether the installer starts as PID 1, and so as a fork server. */
  hasServer: boolean;
}

const INSTALL_HINT =
  'Install bubblewrap with your package manager (for example: sudo apt install bubblewrap). Or set sandbox = "landlock" for a weaker sandbox, or sandbox = "off" for none, in hookcell\'s config.toml.';

// A sandbox with `hosts` has an isolated network namespace. Before the start barrier, `LISTENER_SCRIPT` listens there
// and sends the listening socket to this process, which serves the proxy on it. This needs no host port and no relay.
const LISTENER_SCRIPT = `const s = require("net").createServer().listen(${PROXY_PORT}, "127.0.0.1", () => process.send("", s, () => process.exit()))`;
const formatSendListener = (fd: number): string =>
  `env -i NODE_CHANNEL_FD=${fd} ${quoteShellWord(process.execPath)} -e '${LISTENER_SCRIPT}' || exit; exec ${fd}>&-; unset NODE_CHANNEL_FD NODE_CHANNEL_SERIALIZATION_MODE;`;

/** If another process remains, writes the exit code as one byte to the start barrier, and blocks. Sends no signal. */
const REPORT_STATUS_AND_WAIT = String.raw`set -- $?; kill -s 0 -- -1 && printf "\\$(($1/64))$(($1/8%8))$(($1%8))" >&3 && read _ <&3; exit $1`;

/**
 * Bubblewrap reads its options from descriptor 4, the seccomp filter from 5 and the last process id from 6, and writes
 * the id of its PID 1 to 7. Descriptor 8 carries the seccomp listener, if any, and the next one the
 * proxy's listening socket.
 */
export function createCommand(spec: SandboxSpec, commandOptions: CommandOptions): ChildCommand {
  const executable = findBubblewrap();
  if (!executable) throw new HookcellError("no-sandbox", "Bubblewrap is not installed.", INSTALL_HINT);
  const { limitations, mapsOwners, installerFd, isObserved, hasServer } = commandOptions;
  const isSupervised = installerFd !== undefined;
  const env = isSupervised ? toInstallerEnvironment(spec.env) : spec.env;
  const options = buildBubblewrapOptions({ ...spec, env }, limitations, mapsOwners);
  if (hasServer) options.push("--as-pid-1");
  const installerPrefix = isSupervised ? createInstallerPrefix(8, hasServer && spec.implementsServer === true) : [];
  const shellPrefix = createShellPrefix(spec, commandOptions);
  // A shell that does not block on the start barrier can run once, before the fork server, instead of for each run.
  const runsShellFirst = hasServer && commandOptions.implementsBarrier;
  const prefix = runsShellFirst ? [...shellPrefix, ...installerPrefix] : [...installerPrefix, ...shellPrefix];
  // Options are NUL-separated, so a NUL in a value would inject another option.
  if (options.some((option) => option.includes("\0")))
    throw new Error("A sandbox path or environment variable contains a NUL character.");
  return {
    file: executable,
    args: ["--args", "4", "--seccomp", "5", ...prefix, ...spec.argv],
    options: { cwd: "/", env: {}, ipc: spec.hosts !== undefined },
    channels: [`${options.join("\0")}\0`, getFilter(spec, isObserved), String(commandOptions.lastPid)],
    writesInfo: true,
    extraFds: isSupervised ? [installerFd] : [],
  };
}

/**
 * Returns the argv of the sandbox's first shell, which sets resource limits, blocks on the start barrier and executes
 * its arguments.
 */
function createShellPrefix(spec: SandboxSpec, options: CommandOptions): string[] {
  const { implementsBarrier, limitations, lastPid, installerFd } = options;
  const sendListener = spec.hosts ? formatSendListener(installerFd === undefined ? 8 : 9) : "";
  const closeCommands = listInheritedDescriptors().map((fd) => `exec ${fd}>&-;`);
  // dash starts faster, but cannot close a descriptor above 9.
  const shell = closeCommands.length > 0 ? [BASH, "--norc", "-p"] : ["/bin/sh"];
  const setLimits = formatUlimitCommands(spec, closeCommands.length > 0 ? 1024 : 512);
  const setupCommands = `${closeCommands.join("")}${sendListener}${setLimits}`;
  const command = implementsBarrier ? 'exec "$@"' : `${WAIT_AT_BARRIER} ${EXEC_COMMAND}`;
  const skipPids = canSetLastPid(limitations) ? "" : `exec 6>&-; ${skipPidsByForking(lastPid)}`;
  // Background processes can outlive hookcell, and opening a FIFO that has no reader would then block them.
  const holdChannel = spec.desktop && spec.background ? "exec 9<>/dev/tty;" : "";
  const epilogue = options.outlivesCommand ? REPORT_STATUS_AND_WAIT : "exit";
  // The parent shell's stderr is discarded, because that shell would append "Killed" to the command's stderr.
  const startCommand =
    skipPids || options.outlivesCommand ? `exec 4>&2 2>/dev/null; (exec 2>&4 4>&-; ${command}); ${epilogue}` : command;
  return [...shell, "-c", `${setupCommands}${holdChannel}${skipPids} ${startCommand}`, "sh"];
}

const filters = new Map<string, Buffer>();

function getFilter({ network }: SandboxSpec, isObserved: boolean): Buffer {
  try {
    return filters.getOrInsertComputed(`${network} ${isObserved}`, () => buildSeccompFilter(network, isObserved));
  } catch (error) {
    throw new HookcellError(
      "no-sandbox",
      `No sandbox can start: ${getErrorMessage(error)}.`,
      'To run hooks unsandboxed, set sandbox = "off".',
    );
  }
}
