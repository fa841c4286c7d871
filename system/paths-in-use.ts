import { readdirSync, readFileSync } from "node:fs";

/**
 * Returns the `names` that occur in no process's mount table or command line. Each name must be unique enough to
 * identify a directory, such as a hash.
 */
export function filterUnusedNames(names: readonly string[]): string[] {
  let unusedNames = [...names];
  for (const pid of names.length > 0 ? readdirSync("/proc").filter((name) => /^\d+$/.test(name)) : []) {
    try {
      const text = readFileSync(`/proc/${pid}/mountinfo`, "latin1") + readFileSync(`/proc/${pid}/cmdline`, "latin1");
      unusedNames = unusedNames.filter((name) => !text.includes(name));
    } catch {
      // The process has exited, or belongs to another user.
    }
  }
  return unusedNames;
}
