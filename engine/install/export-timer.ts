import { join } from "node:path";
import { renderFile } from "../../templates/render.ts";
import { type FileEdit, readTextFile } from "./files.ts";
import { isChange } from "./plan.ts";

/** Each user's systemd instance loads the units in this directory. */
const UNIT_DIRECTORY = "/etc/systemd/user";

/**
 * Returns the edits under `root` that make every user run `hookcell export` hourly with `program`, so that a machine
 * whose agents never call the gateway still sends a heartbeat. Without `program`, the edits remove the timer.
 */
export function createExportTimerEdits(
  root: string,
  program: { node: string; script: string; searchPath: string } | undefined,
): FileEdit[] {
  const valuesByUnit = {
    "hookcell-export.service": program,
    "hookcell-export.timer": {},
    // A drop-in enables the timer without a symbolic link, which some deployment tools do not copy.
    "timers.target.d/hookcell.conf": {},
  };
  return Object.entries(valuesByUnit)
    .map(([name, values]) => {
      const path = join(root, UNIT_DIRECTORY, name);
      const after = program ? renderFile(`systemd/${name}`, values) : null;
      return { path, before: readTextFile(path), after, mode: 0o644 };
    })
    .filter(isChange);
}
