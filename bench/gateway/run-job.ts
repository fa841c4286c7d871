import { existsSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { resolvePackagePath } from "../../system/package.ts";
import type { SuiteOptions } from "../measure.ts";
import type { Job, JobResult } from "./case.ts";

/** The directory of uv, if it is installed. */
export const UV_DIRECTORY = [...(process.env.PATH ?? "").split(":"), `${homedir()}/.cache/hookcell-test-tools/bin`]
  .filter((directory) => existsSync(join(directory, "uv")))
  .map((directory) => dirname(realpathSync(join(directory, "uv"))))[0];

/** For root, bubblewrap masks parts of /proc. Nested sandboxes would then have no /proc, and start more slowly. */
const REMOUNT_PROC = ["/bin/sh", "-c", 'mount -t proc proc /proc && exec "$@"', "sh"];

/**
 * Runs `worker.ts` with no network, a read-only file system and an empty HOME, since the direct side has no other
 * sandbox. The PID namespace ends the daemon with the worker. Returns `undefined` if `options` selects no measurement,
 * or if the worker fails.
 */
export async function runJob(
  hooks: Job["hooks"],
  defaultRounds: Job["rounds"],
  options: SuiteOptions,
): Promise<JobResult | undefined> {
  const rounds = Object.entries(defaultRounds)
    .filter(([name]) => options.measure?.includes(name) ?? true)
    .map(([name, count]) => [name, options.rounds ?? count]);
  if (rounds.length === 0) return undefined;
  const programDirectories = [dirname(process.execPath), ...(UV_DIRECTORY ? [UV_DIRECTORY] : [])];
  const searchPath = [dirname(process.execPath), "/usr/bin", "/bin", ...programDirectories.slice(1)].join(":");
  const job: Job = { hooks, rounds: Object.fromEntries(rounds), searchPath };
  const readablePaths = [
    resolvePackagePath("."),
    ...programDirectories,
    ...Object.values(hooks).flatMap(({ directory }) => directory ?? []),
  ];
  const scratchDirectory = mkdtempSync(join(tmpdir(), "hookcell-bench-"));
  try {
    const { stdout, failed } = await execa(
      "bwrap",
      [
        ...["--unshare-net", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session"],
        ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run", "--tmpfs", homedir()],
        ...["--bind", scratchDirectory, "/tmp", ...readablePaths.flatMap((path) => ["--ro-bind", path, path])],
        ...[
          "--chdir",
          "/tmp",
          ...(process.getuid?.() === 0 ? REMOUNT_PROC : []),
          process.execPath,
          "--no-warnings",
          join(import.meta.dirname, "worker.ts"),
        ],
      ],
      { input: JSON.stringify(job), env: { PATH: searchPath }, extendEnv: false, stderr: "inherit", reject: false },
    );
    if (!failed) return JSON.parse(stdout);
    console.error(`The case with ${Object.keys(hooks).join(", ")} failed, and is not measured.`);
    process.exitCode = 1;
    return undefined;
  } finally {
    rmSync(scratchDirectory, { recursive: true, force: true });
  }
}
