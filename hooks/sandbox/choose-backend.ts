import type { Settings } from "../../policies/policy.ts";
import { BACKENDS } from "./spawn.ts";
import type { BackendName } from "./spec.ts";

let canStartBubblewrap: boolean | undefined;

/** Returns the back end for the policy's `sandbox` setting. Only `"landlock"` allows the weaker one. */
export function chooseBackend(setting: Settings["sandbox"]): BackendName {
  if (setting !== "landlock") return "bubblewrap";
  canStartBubblewrap ??= BACKENDS.bubblewrap.runScriptSync(":", []);
  return canStartBubblewrap ? "bubblewrap" : "landlock";
}
