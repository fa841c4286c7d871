import { existsSync, readFileSync } from "node:fs";
import type { Environment } from "../../system/paths.ts";

/** System restrictions that can prevent bubblewrap from creating a user namespace. */
export interface NamespaceRestrictions {
  container: boolean;
  appArmor: boolean;
  /** `name=value` assignments for the `REQUIRED_SYSCTLS` that are currently 0. */
  sysctls: string[];
}

const REQUIRED_SYSCTLS = { "kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 15_000 };

export function detectRestrictions(env: Environment): NamespaceRestrictions {
  const readSysctl = (name: string): string | undefined => {
    const file = `/proc/sys/${name.replace(".", "/")}`;
    return existsSync(file) ? readFileSync(file, "utf8").trim() : undefined;
  };
  return {
    container:
      ["/.dockerenv", "/run/.containerenv"].some(existsSync) || Boolean(env.container ?? env.KUBERNETES_SERVICE_HOST),
    appArmor: readSysctl("kernel.apparmor_restrict_unprivileged_userns") === "1",
    sysctls: Object.entries(REQUIRED_SYSCTLS).flatMap(([name, value]) =>
      readSysctl(name) === "0" ? `${name}=${value}` : [],
    ),
  };
}

const APPARMOR_HINT = [
  "AppArmor restricts user namespaces, as Ubuntu does from 24.04. Load its profile for bubblewrap, on the host:",
  "  sudo apt install apparmor-profiles",
  "  sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/",
  "  sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict",
];

const CONTAINER_HINT = [
  "The container's security profiles must allow user namespaces and mounts, which weakens its isolation:",
  "  Docker: --security-opt seccomp=unconfined --security-opt apparmor=unconfined, or custom profiles",
  "  Kubernetes: seccompProfile and appArmorProfile of type Unconfined or Localhost",
];

export function getSandboxHints({ container, appArmor, sysctls }: NamespaceRestrictions): string[] {
  const specificHints = [
    ...(container ? CONTAINER_HINT : []),
    ...(appArmor ? APPARMOR_HINT : []),
    ...sysctls.map(
      (setting) =>
        `User namespaces are disabled in the kernel. Run this, and persist the setting in /etc/sysctl.d: sudo sysctl -w ${setting}`,
    ),
  ];
  return specificHints.length > 0
    ? specificHints
    : [
        "An outer sandbox, a container or a security module may forbid user namespaces. Try: unshare --user --map-root-user --mount true",
      ];
}
