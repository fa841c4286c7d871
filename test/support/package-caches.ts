import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { findBubblewrap } from "../../system/bubblewrap.ts";

export const TOKEN = "planted-registry-token";

/** Returns a digest of each file below `directory`, by relative path. */
export function hashDirectory(directory) {
  const entries = readdirSync(directory, { recursive: true, withFileTypes: true });
  return Object.fromEntries(
    entries.map((entry) => {
      const path = join(entry.parentPath, entry.name);
      return [path, entry.isFile() ? createHash("sha1").update(readFileSync(path)).digest("hex") : ""];
    }),
  );
}

/**
 * Returns the `prefix` for `fixture.cli` under which bubblewrap rejects overlay options, as version 0.9 does. The real
 * program reads its options from descriptor 4, so the wrapper checks them and passes them on.
 */
export function createNoOverlayPrefix(fixture) {
  const [bubblewrap, original, wrapper] = [
    findBubblewrap(),
    join(fixture.root, "bwrap"),
    join(fixture.root, "wrapper"),
  ];
  fixture.write({
    [original]: "",
    [wrapper]: `#!/bin/bash
[[ " $* " == *" --args 4 "* ]] || exec ${original} "$@"
options=$(/usr/bin/mktemp -p ${fixture.root}); /bin/cat <&4 >"$options"
/bin/grep -qzx -e --overlay-src "$options" && { echo "bwrap: Unknown option --overlay-src" >&2; exit 1; }
exec ${original} "$@" 4<"$options"\n`,
  });
  return [bubblewrap, "--dev-bind", "/", "/", "--ro-bind", bubblewrap, original, "--ro-bind", wrapper, bubblewrap];
}
