import type { SandboxSpec } from "../../spec.ts";
import { FILE_CAPABILITIES } from "./id-maps.ts";
import { canSetLastPid, type Limitations } from "./limitations.ts";
import { buildMountArguments, toMounts } from "./mounts.ts";
import { buildTmpfsArguments } from "./tmpfs.ts";

/**
 * Returns the bubblewrap options that enforce `spec`. They are passed on a descriptor, so that `ps` shows no granted
 * secret. With `mapsOwners`, bubblewrap blocks on the start barrier until `writeIdMaps` has run, before any mount.
 */
export function buildBubblewrapOptions(spec: SandboxSpec, limitations: Limitations, mapsOwners: boolean): string[] {
  return [
    "--unshare-all",
    "--unshare-user",
    ...(spec.network === "host" ? ["--share-net"] : []),
    ...(spec.background ? [] : ["--die-with-parent"]),
    ...["--cap-drop", "ALL"],
    ...(mapsOwners ? ["--userns-block-fd", "3", ...FILE_CAPABILITIES.flatMap((name) => ["--cap-add", name])] : []),
    ...["--info-fd", "7"],
    ...[limitations.has("proc") ? "--tmpfs" : "--proc", "/proc"],
    // Only bubblewrap's setup phase has the capability to write `ns_last_pid`; the command and hookcell do not.
    ...(canSetLastPid(limitations) ? ["--file", "6", "/proc/sys/kernel/ns_last_pid"] : []),
    ...["--dev", "/dev"],
    ...buildTmpfsArguments("/dev/shm", spec.limits?.shared_memory_bytes),
    ...buildMountArguments(toMounts(spec.access), spec.network === "host", spec.limits?.cache_bytes),
    ...(spec.symlinks ?? []).flatMap(({ path, target }) => ["--symlink", target, path]),
    ...["/proc", "/dev", "/"].flatMap((path) => ["--remount-ro", path]),
    ...["--chdir", spec.cwd],
    ...Object.entries(spec.env).flatMap(([name, value]) => ["--setenv", name, value]),
  ];
}
