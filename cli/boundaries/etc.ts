import { join } from "node:path";
import { LOCATIONS } from "../../agents/locations.ts";
import { findBubblewrap } from "../../system/bubblewrap.ts";

/** Entries of the real /etc that programs require at startup. */
const REQUIRED_ETC_ENTRIES = ["passwd", "group", "alternatives", "ld.so.cache", "hosts", "nsswitch.conf"];

/** Builds a bubblewrap command prefix that mounts `etcDirectory` at /etc, where it appears to be owned by root. */
export function buildPrivateEtcPrefix(etcDirectory: string): string[] {
  const bubblewrap = findBubblewrap();
  if (!bubblewrap) throw new Error("bubblewrap is required to mount a private /etc, but is not installed");
  const rootMappingArgs =
    process.getuid?.() === 0 ? [] : ["--unshare-user", "--uid", "0", "--gid", "0", "--cap-add", "ALL"];
  return [
    ...[bubblewrap, "--die-with-parent", ...rootMappingArgs, "--dev-bind", "/", "/", "--bind", etcDirectory, "/etc"],
    ...REQUIRED_ETC_ENTRIES.flatMap((name) => ["--ro-bind-try", `/etc/${name}`, `/etc/${name}`]),
  ];
}

/**
 * Makes this process look for managed files under the empty `directory`, so that the machine's own do not affect a
 * probe. Unlike a private /etc, this needs no namespace.
 */
export function redirectManagedDirectories(directory: string): void {
  for (const [owner, locations] of Object.entries(LOCATIONS))
    locations.managedDirectory = join(directory, "managed", owner);
}
