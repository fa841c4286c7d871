import { constants } from "node:os";
import { execa } from "execa";
import { expect, test } from "vitest";
import { findBubblewrap } from "../../../system/bubblewrap.ts";
import { createTestEnvironment, ROOT } from "../../support/environment.ts";
import { createUniqueSleepDuration, findProcesses } from "../../support/hooks.ts";

test("a sandbox whose parent is killed before bubblewrap has started leaves no process", async () => {
  const marker = createUniqueSleepDuration();
  // A script in place of bubblewrap delays it until its parent is dead.
  const { write, path } = createTestEnvironment();
  write({ bwrap: "", "delay.sh": `#!/bin/sh\nsleep 0.3; exec ${path("bwrap")} "$@"` });
  const mounts = ["--ro-bind", findBubblewrap(), path("bwrap"), "--ro-bind", path("delay.sh"), findBubblewrap()];
  const spec = {
    argv: ["sleep", marker],
    cwd: "/",
    env: {},
    access: [],
    network: "none",
    heapBytes: 2 ** 30,
  };
  const program = `import { BACKENDS } from "${ROOT}/hooks/sandbox/spawn.ts";
    await BACKENDS.bubblewrap.spawn(${JSON.stringify(spec)}, {});
    setTimeout(() => process.kill(process.pid, "SIGKILL"), 50);`;
  const args = ["--dev-bind", "/", "/", ...mounts, process.execPath, "--input-type=module"];
  const { exitCode } = await execa(findBubblewrap(), args, { input: program, reject: false });
  expect(exitCode).toBe(128 + constants.signals.SIGKILL);
  await expect.poll(() => findProcesses(marker), { timeout: 10_000 }).toEqual([]);
});
