import { copyFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import type { AccessRule } from "../../access.ts";
import type { DesktopChannel } from "../../desktop-channel.ts";
import type { SandboxSpec } from "../../spec.ts";

const PROGRAM_DIRECTORY = "/run/hookcell/programs";

/**
 * Returns `spec` with the files of `channel`. No script can replace an installed program, since `execve` is not
 * redirected, so the scripts of `spec.desktop` come first on PATH instead.
 */
export function applyDesktop(
  spec: SandboxSpec,
  channel: DesktopChannel | undefined,
  scratchDirectory: string,
): SandboxSpec {
  if (!spec.desktop) return spec;
  const { script, programNames } = spec.desktop;
  const directory = join(scratchDirectory, "bin");
  mkdirSync(directory);
  for (const name of programNames) copyFileSync(script, join(directory, name));
  const channelRules = (channel?.access ?? []).map(
    ({ path, source }): AccessRule => ({ kind: path === "/dev/tty" ? "private" : "support", path, source }),
  );
  return {
    ...spec,
    env: { ...spec.env, PATH: `${directory}:${spec.env.PATH ?? "/usr/bin:/bin"}` },
    access: [
      ...spec.access.filter(({ source }) => source !== script),
      { kind: "support", path: PROGRAM_DIRECTORY, source: directory },
      ...channelRules,
    ],
  };
}
