import { describe, expect, test } from "vitest";
import { runInSandbox } from "../../../hooks/sandbox/run.ts";
import { BACKEND } from "../../support/backend.ts";
import { createApprovedHookFixture, createUniqueSleepDuration, findProcesses, fireWarm } from "../../support/hooks.ts";

/** Returns a command that starts processes in new sessions, and exits once all run. `marker` identifies them. */
const createDetachCommand = (marker) =>
  `for i in 1 2 3 4 5 6; do setsid sh -c 'echo; exec sleep ${marker}' & done | head -n 6 >/dev/null`;
const findSleepers = (marker) => findProcesses(`sleep\0${marker}`);

describe("when the verdict is returned, no detached descendant is alive", () => {
  test.for([
    ["sh", "hook.sh", "sh hooks/detach.sh"],
    ["bash", "hook.sh", "sh hooks/detach.sh"],
    ["python3", "hook.py", "import os; os.system('sh hooks/detach.sh')"],
    ["node", "hook.cjs", "require('child_process').execSync('sh hooks/detach.sh', { stdio: 'ignore' })"],
  ])("after a cold and a warm %s hook", async ([program, script, source]) => {
    const marker = createUniqueSleepDuration();
    const files = {
      [`hooks/${script}`]: source,
      "hooks/detach.sh": `${createDetachCommand(marker)} && touch detached`,
    };
    const fixture = await createApprovedHookFixture(`${program} hooks/${script}`, { files });
    const hooks = fixture.open({ warm: true });
    const survivors = [];
    async function fireEvent(payload) {
      const verdict = await hooks.fire(payload);
      survivors.push(...findSleepers(marker));
      return verdict;
    }
    for (let round = 0; round < 2; round++) await fireWarm({ fire: fireEvent }, fixture.payload());
    expect([fixture.read("detached"), survivors]).toEqual(["", []]);
  });

  test.for([
    ["exited", "exit 0"],
    ["overflow", "yes"],
    ["cancelled", "echo cancel; sleep 60"],
    ["timeout", "sleep 60"],
  ])("after a run that ends as %s", async ([kind, lastCommand]) => {
    const marker = createUniqueSleepDuration();
    const controller = new AbortController();
    const argv = ["sh", "-c", `${createDetachCommand(marker)}; ${lastCommand}`];
    const exit = await runInSandbox(
      {
        argv,
        cwd: "/",
        env: { PATH: "/usr/bin:/bin" },
        access: [],
        network: "none",
        backend: BACKEND,
        heapBytes: 2 ** 30,
      },
      {
        timeoutMs: kind === "timeout" ? 300 : 30_000,
        outputBytes: 1000,
        signal: controller.signal,
        onStdout: (chunk) => chunk.includes("cancel") && controller.abort(),
      },
    );
    expect([exit.kind, findSleepers(marker)]).toEqual([kind, []]);
  });
});
