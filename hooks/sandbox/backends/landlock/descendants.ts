import { readdirSync, readFileSync } from "node:fs";
import { tryRead } from "../../resources/process-scan.ts";

/** Returns the /proc directory of each descendant of the process `pid`. */
export function listDescendantDirectories(pid: number): string[] {
  const directories = [`/proc/${pid}`];
  // The loop also visits the directories that it appends.
  for (const directory of directories)
    for (const taskId of tryRead(() => readdirSync(`${directory}/task`)) ?? []) {
      const text = tryRead(() => readFileSync(`${directory}/task/${taskId}/children`, "latin1"));
      directories.push(...(text?.match(/\d+/g) ?? []).map((childPid) => `/proc/${childPid}`));
    }
  return directories.slice(1);
}

/** Returns the number of tasks on this machine, which is at least the number that the user has. */
export function countSystemTasks(): number {
  return Number(/\/(\d+)/.exec(readFileSync("/proc/loadavg", "latin1"))?.[1]);
}
