import type { SandboxBackend } from "../../backend.ts";
import { getUnobservableReason } from "../../observer/availability.ts";
import { PERL } from "../../seccomp/installer.ts";
import { createMountValidator } from "../bubblewrap/mount-validity.ts";
import { getLandlockAbi, SIGNAL_SCOPE_ABI } from "./abi.ts";
import { listExecutableDependencies } from "./executable-dependencies.ts";
import { launchSandbox } from "./launch.ts";
import { runScriptSync } from "./script.ts";

/**
 * Confines a process without namespaces. Landlock lets it only read and execute. A supervisor performs its writes, and
 * redirects its paths as mounts would.
 */
export const landlockBackend: SandboxBackend = {
  name: "landlock",
  features: {
    restrictPaths: true,
    denyBelowAllowed: true,
    remapPaths: true,
    restrictNetwork: true,
    killAllDescendants: true,
  },
  remapsExecutables: false,
  probe: () => ({
    executable: PERL,
    limitations: getLandlockAbi() < SIGNAL_SCOPE_ABI ? ["signalScope"] : [],
    unobservableReason: getUnobservableReason(),
  }),
  spawn: launchSandbox,
  createValidator: (spec) => createMountValidator(spec, listExecutableDependencies(spec.access)),
  runScriptSync,
};
