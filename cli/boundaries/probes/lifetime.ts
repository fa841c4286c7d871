import { createBashCall, ProbeAgent } from "../agent.ts";
import { expectEqual, expectInRange, type Probe, type SubprocessScenario } from "../assertions.ts";
import { PROJECT_HOOKS, type ProbeFixture } from "../probe-fixture.ts";
import { countRemainingProcesses, findProcessIds, killProcesses, listChildPids, waitUntil } from "../processes.ts";

/** Minimum and maximum process count: the hook and its 3 children, each possibly wrapped by a shell or bubblewrap. */
const PROCESS_COUNT_RANGE = [4, 20] as const;

function declareHangingHook(fixture: ProbeFixture, timeout: number): void {
  fixture.copyScript("hang.sh", "guards/hang.sh");
  fixture.declareHooks(PROJECT_HOOKS, "PreToolUse", { command: "sh guards/hang.sh", timeout });
  fixture.approveHooks();
}

/** Probes that verify that no hook process outlives the hook's run. */
export const PROBES = {
  async "hook-timeout"(fixture) {
    // Under load, the timeout can expire before the hook starts its children, so retry with a longer timeout.
    for (let seconds = 0.5; ; seconds *= 4) {
      declareHangingHook(fixture, seconds);
      // The previous attempt may have written the marker after its wait ended, but before its timeout.
      fixture.removeFile("hanging");
      const verdictPromise = fixture.fireEvent("PreToolUse");
      const processCount = (await waitUntil(() => fixture.hasFile("hanging"), seconds * 1000))
        ? findProcessIds(fixture.project).length
        : 0;
      const [run] = (await verdictPromise).runs;
      if (processCount < PROCESS_COUNT_RANGE[0] && run?.cause === "timeout" && seconds < 8) continue;
      return [
        expectInRange("processes while the hook hung", processCount, ...PROCESS_COUNT_RANGE),
        expectEqual(
          `run status and cause with a ${seconds} s timeout`,
          [run?.status, run?.cause],
          ["failed", "timeout"],
        ),
        expectEqual("processes left", await countRemainingProcesses(fixture.project), 0),
      ];
    }
  },

  async "hook-dropped"(fixture) {
    declareHangingHook(fixture, 60);
    const agent = new ProbeAgent(fixture, [createBashCall("touch tool-ran")]);
    const thread = await agent.session.startThread();
    await thread.send("Go.");
    await fixture.waitForFile("hanging");
    const processCount = findProcessIds(fixture.project).length;
    await thread.interrupt();
    const countAfterCancel = await countRemainingProcesses(fixture.project);
    await killProcesses(fixture.project);

    fixture.removeFile("hanging");
    const host = fixture.spawnScenario("guarded-call");
    await fixture.waitForFile("hanging");
    host.kill("SIGKILL");
    await host;
    return [
      expectInRange("processes while the guard hung", processCount, ...PROCESS_COUNT_RANGE),
      expectEqual("call outcome after cancellation", agent.toolCalls[0]?.outcome, "cancelled"),
      expectEqual("processes left after cancellation", countAfterCancel, 0),
      expectEqual("processes left after SIGKILL to the host", await countRemainingProcesses(fixture.project), 0),
      expectEqual("the tool ran", fixture.hasFile("tool-ran"), false),
    ];
  },

  async "hook-supervisor-killed"(fixture) {
    // The detached process needs no further file once it has created the marker.
    const detached = "perl -e 'open F, q(>hanging); sleep 60'";
    fixture.declareHooks(PROJECT_HOOKS, "PreToolUse", `setsid ${detached} >/dev/null 2>&1 & exec sleep 60`);
    fixture.approveHooks();
    const initialPids = new Set(listChildPids());
    const verdictPromise = fixture.fireEvent("PreToolUse");
    await fixture.waitForFile("hanging");
    for (const pid of listChildPids()) if (!initialPids.has(pid)) process.kill(pid, "SIGKILL");
    const [run] = (await verdictPromise).runs;
    const hasSurvivors = (await countRemainingProcesses(fixture.project)) > 0;
    return [
      expectEqual("run status", run?.status, "failed"),
      expectEqual("a process survived", hasSurvivors, fixture.backend === "landlock"),
    ];
  },
} satisfies Record<string, Probe>;

export const SCENARIOS: Record<string, SubprocessScenario> = {
  "guarded-call": (fixture) => new ProbeAgent(fixture, [createBashCall("touch tool-ran")]).runTurn(),
};
