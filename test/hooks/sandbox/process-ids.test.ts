import { expect, onTestFinished, test } from "vitest";
import { reservePidRange } from "../../../hooks/sandbox/backends/bubblewrap/pid-range.ts";
import { findBubblewrap } from "../../../system/bubblewrap.ts";
import { createApprovedHookFixture, fireWarm } from "../../support/hooks.ts";

/** Returns a script that prints its pid and a child's pid, then waits until `count` runs have started. */
const createOverlappingScript = (count) =>
  `true & echo $$ $! >&2; echo >>started; until [ $(wc -l <started) -ge ${count} ]; do sleep 0.02; done`;
const getPids = (runs) => runs.flatMap(({ stderr }) => stderr.split(" ").map(Number));

function expectDistinct(pids, count) {
  expect(new Set(pids.filter((pid) => pid > 1)).size).toBe(count);
}

test("parallel calls that buffer their payload in /tmp/input.$$ each read their own", async () => {
  const script = `cat >/tmp/input.$$; { ${createOverlappingScript(2)}; } 2>/dev/null; ! grep -q forbidden /tmp/input.$$ || exit 2`;
  const fixture = await createApprovedHookFixture("sh hooks/guard.sh", { files: { "hooks/guard.sh": script } });
  const verdicts = await Promise.all(["forbidden", "ls"].map((command) => fixture.fire({ tool_input: { command } })));
  expect(verdicts.map(({ outcome }) => outcome)).toEqual(["block", "proceed"]);
});

test("runs in separate hookcell processes, and their children, have distinct process ids", async () => {
  const fixture = await createApprovedHookFixture(createOverlappingScript(2));
  const results = await Promise.all([1, 2].map(() => fixture.cli(["fire", "PreToolUse", "--json"])));
  expectDistinct(getPids(results.flatMap(({ stdout }) => JSON.parse(stdout).runs)), 4);
});

test("warm interpreters have distinct process ids", async () => {
  const files = {
    "hooks/a.py": "import os, sys; print(os.getpid(), file=sys.stderr)",
    "hooks/a.cjs": "console.error(process.pid)",
    "hooks/a.sh": "echo $$ >&2",
  };
  const commands = ["python3 hooks/a.py", "node hooks/a.cjs", "bash hooks/a.sh", "sh hooks/a.sh"];
  const fixture = await createApprovedHookFixture(commands, { files });
  const { runs } = await fireWarm(fixture.open({ warm: true }), fixture.payload());
  expectDistinct(getPids(runs), 4);
});

test("where ns_last_pid cannot be written, runs still have distinct process ids and their own exit codes", async () => {
  const bubblewrap = findBubblewrap();
  const fixture = await createApprovedHookFixture(`${createOverlappingScript(2)}; kill -TERM $$`, {
    files: {
      "~/bwrap": `#!/bin/bash
        mapfile -d '' options <&4
        if [[ \${options[*]} == *ns_last_pid* ]]; then
          echo "bwrap: Can't create file /proc/sys/kernel/ns_last_pid: Read-only file system" >&2; exit 1
        fi
        exec /mnt/bwrap "\${options[@]}" "\${@:3}"`,
    },
  });
  const mount = `mount -t tmpfs none /mnt && cp ${bubblewrap} /mnt && mount --bind ${fixture.path("~/bwrap")} ${bubblewrap}`;
  const prefix = ["unshare", "--map-root-user", "--mount", "sh", "-c", `${mount} && exec "$@"`, "sh"];
  const results = await Promise.all([1, 2].map(() => fixture.cli(["fire", "PreToolUse", "--json"], { prefix })));
  const runs = results.flatMap(({ stdout }) => JSON.parse(stdout).runs);
  expectDistinct(getPids(runs), 4);
  expect(runs.map(({ exitCode }) => exitCode)).toEqual([143, 143]);
});

test("reserved ranges never repeat, however many are held", async () => {
  const ranges = await Promise.all(Array.from({ length: 200 }, () => reservePidRange(false)));
  onTestFinished(() => ranges.forEach((range) => void range.release()));
  expect(new Set(ranges.map(({ lastPid }) => lastPid)).size).toBe(200);
});
