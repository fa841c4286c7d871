import { readFileSync } from "node:fs";

/** The fields of /proc/PID/stat that hookcell uses. */
export interface ProcessStat {
  state: string;
  parentPid: number;
  groupId: number;
  /** The device number of the controlling terminal, or 0 for none. */
  terminalDevice: number;
  /** The foreground process group of the controlling terminal, or -1 for none. */
  foregroundGroupId: number;
  /** In clock ticks since boot. */
  startTime: number;
}

/** Reads the process whose /proc entry is `directory`. Returns `undefined` if that process does not exist. */
export function readProcessStat(directory: string): ProcessStat | undefined {
  try {
    const text = readFileSync(`${directory}/stat`, "utf8");
    // The command name, in parentheses, can contain spaces and parentheses.
    const fields = text.slice(text.lastIndexOf(")") + 2).split(" ");
    return {
      state: fields[0] ?? "",
      parentPid: Number(fields[1]),
      groupId: Number(fields[2]),
      terminalDevice: Number(fields[4]),
      foregroundGroupId: Number(fields[5]),
      startTime: Number(fields[19]),
    };
  } catch {
    return undefined;
  }
}
