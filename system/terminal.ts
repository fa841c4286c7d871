import { readProcessStat } from "./process-stat.ts";

/** Holds the device number of the agent's terminal, or 0 for none. The launcher sets it for the daemon. */
export const TERMINAL_VARIABLE = "HOOKCELL_TERMINAL";

const [CONSOLE_MAJOR, PTY_MAJOR] = [4, 136];

/**
 * Returns the path of the terminal with `deviceNumber`. The default is the controlling terminal of this process or of
 * its nearest ancestor that has one, since some agents start hooks in a new session.
 */
export function findTerminalPath(deviceNumber = findDeviceNumber(process.pid)): string | undefined {
  const major = (deviceNumber >> 8) & 0xfff;
  const minor = (deviceNumber & 0xff) | ((deviceNumber >> 12) & 0xfff00);
  if (major === PTY_MAJOR) return `/dev/pts/${minor}`;
  return major === CONSOLE_MAJOR && minor < 64 ? `/dev/tty${minor}` : undefined;
}

function findDeviceNumber(pid: number): number {
  // The parent of PID 1 is 0, which has no entry.
  const stat = readProcessStat(`/proc/${pid}`);
  return stat ? stat.terminalDevice || findDeviceNumber(stat.parentPid) : 0;
}
