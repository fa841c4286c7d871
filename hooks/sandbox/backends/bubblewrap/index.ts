import { execaSync } from "execa";
import { findBubblewrap } from "../../../../system/bubblewrap.ts";
import type { AccessRule } from "../../access.ts";
import type { SandboxBackend } from "../../backend.ts";
import { getUnobservableReason } from "../../observer/availability.ts";
import { launchSandbox } from "./launch.ts";
import { getLimitations } from "./limitations.ts";
import { createMountValidator } from "./mount-validity.ts";
import { buildMountArguments, toMounts } from "./mounts.ts";

/** Confines a process with Linux namespaces, bind mounts and a seccomp filter. */
export const bubblewrapBackend: SandboxBackend = {
  name: "bubblewrap",
  features: {
    restrictPaths: true,
    denyBelowAllowed: true,
    remapPaths: true,
    restrictNetwork: true,
    killAllDescendants: true,
  },
  remapsExecutables: true,
  probe: () => ({
    executable: findBubblewrap(),
    limitations: [...getLimitations()],
    unobservableReason: getUnobservableReason(),
  }),
  spawn: launchSandbox,
  createValidator: createMountValidator,
  runScriptSync,
};

function runScriptSync(script: string, access: readonly AccessRule[]): boolean {
  const executable = findBubblewrap();
  if (!executable) return false;
  const mountOptions = buildMountArguments(toMounts(access), false);
  const args = ["--unshare-all", "--die-with-parent", ...mountOptions, "/bin/sh", "-c", script];
  const env = { PATH: "/usr/bin:/bin" };
  return !execaSync(executable, args, { env, extendEnv: false, stdio: "ignore", reject: false, timeout: 10_000 })
    .failed;
}
