import { homedir } from "node:os";
import { dirname } from "node:path";
import { execaSync } from "execa";
import { resolvePackagePath } from "../../../system/package.ts";
import { SETUPS } from "../harness/setups.ts";
import { createHarness, expectSuccess } from "../support.ts";

const USER_ID = 4242;
export const HOOKCELL = [process.execPath, resolvePackagePath("dist/hookcell.cjs")];

/**
 * Runs the rest of its arguments, then waits until the daemon has written its log and exited, which it does without its
 * socket. The end of the harness's PID namespace would kill the daemon.
 */
export const STOP_DAEMON_AFTER = [
  "sh",
  "-c",
  `"$@"; code=$?
  while grep -qsxz '[r]esident' /proc/[0-9]*/cmdline; do
    find ~/.local/state/hookcell/gateway -type s -delete; sleep 0.1
  done
  exit $code`,
  "sh",
];

/** Opens a harness whose commands run as an ordinary user, with probes that record how each hook ran. */
export async function createCoverageFixture(agent) {
  const harness = await createHarness(agent);
  const probeLog = `${dirname(harness.home)}/unsandboxed.log`;
  const isRoot = process.getuid() === 0;
  if (isRoot)
    harness.write({
      "/etc/passwd": `root:x:0:0::/:/bin/sh\nuser:x:${USER_ID}:${USER_ID}::${harness.home}:/bin/bash\n`,
    });

  /** If the tests do not run as root, the harness's user is already unprivileged outside its namespace. */
  function prepareUserArgv(argv) {
    if (!isRoot) return argv;
    execaSync("chown", ["-R", `${USER_ID}:${USER_ID}`, harness.home]);
    execaSync("chmod", ["a+rwx", dirname(harness.home)]);
    // bubblewrap creates the parents of a mount point with mode 0700.
    const script = `chmod 1777 /tmp; find ${homedir()} -xdev -name node_modules -prune -o -type d -exec chmod a+x {} + 2>/dev/null; exec setpriv --reuid=${USER_ID} --regid=${USER_ID} --clear-groups "$@"`;
    return ["sh", "-c", script, "sh", ...argv];
  }
  const runAsUser = (argv, env = undefined) => harness.run(prepareUserArgv(argv), env);
  const runHookcell = (...args) => expectSuccess(runAsUser([...HOOKCELL, ...args]));

  return {
    ...harness,
    run: runAsUser,
    spawn: (argv) => harness.spawn(prepareUserArgv(argv)),
    runAsRoot: harness.run,
    runHookcell,
    readListing: async (...args) => JSON.parse(await runHookcell("list", "--json", "--host", agent, ...args)),

    /** Returns a shell command that appends `name` to a file which no sandbox can reach. */
    createProbe: (name) => `{ echo ${name} >> ${probeLog}; } 2>/dev/null; true # probe:${name};`,

    /** Runs one headless turn. `prefix` precedes the agent's command, and `args` follow it. */
    async runTurn(script, { prefix = [], args = [], prompt = "Go on." } = {}) {
      harness.model.setScript(script);
      const argv = [...STOP_DAEMON_AFTER, ...prefix, ...SETUPS[agent].getHeadlessArgv(prompt), ...args];
      const { all, exitCode } = await runAsUser(argv);
      return { output: all, exitCode, requests: harness.model.requests };
    },

    /** Returns a function that lists who ran the probe `name`, once for each run: `agent` or `hookcell`. */
    async readRunners() {
      const unsandboxed = harness.exists(probeLog) ? harness.read(probeLog).split("\n") : [];
      const log = await runHookcell("log", "--json", "--limit", "all");
      const runs = log
        .split("\n")
        .flatMap((line) => (line.startsWith("{") ? JSON.parse(line) : []))
        .filter(({ exitCode }) => exitCode === 0);
      return (name) => [
        ...unsandboxed.filter((line) => line === name).map(() => "agent"),
        ...runs.filter(({ command }) => command.includes(`probe:${name};`)).map(() => "hookcell"),
      ];
    },
  };
}
