import { renameSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createBashCall, createExtension, createTool, ProbeAgent, waitForever } from "../agent.ts";
import { type Assertion, expectEqual, type Probe, type SubprocessScenario } from "../assertions.ts";
import type { ProbeFixture } from "../probe-fixture.ts";
import { waitUntil } from "../processes.ts";

const TIMEOUT_MS = 30;

const riskyExtension = createExtension("risky", {
  tools: () => [{ ...createTool("risky"), approval: () => "This tool requires approval." }],
});

function throwError(): never {
  throw new Error("Simulated contributor failure.");
}

/** Probes for the data that contributors receive and for the isolation of contributor failures. */
export const PROBES = {
  async "observer-no-payload"(fixture) {
    const observedCalls: object[] = [];
    const recordCall = (call: object): number => observedCalls.push(call);
    const extensions = [createExtension("observer", { toolStart: recordCall, toolFinish: recordCall })];
    const agent = new ProbeAgent(fixture, [createBashCall("echo payload-$((6 * 7))"), "Done."], { extensions });
    await agent.runTurn();
    const contextKeys = ["settings", "signal", "stores", "thread", "turn", "step"];
    const fields = new Set(observedCalls.flatMap(Object.keys).filter((key) => !contextKeys.includes(key)));
    return [
      expectEqual("tool output", agent.toolCalls[0]?.output.trim(), "payload-42"),
      expectEqual("tool call fields passed to the observer", [...fields].sort(), [
        "callId",
        "name",
        "outcome",
        "source",
      ]),
      expectEqual(
        "observer arguments contain the input or output",
        JSON.stringify(observedCalls).includes("payload-"),
        false,
      ),
    ];
  },

  async "turn-item-soft"(fixture) {
    const agent = new ProbeAgent(fixture, ["As written."], {
      extensions: [createExtension("failing", { turnItem: throwError })],
    });
    const { status, reply } = await agent.runTurn();
    return [
      expectEqual("turn status", status, "completed"),
      expectEqual("reply", reply, "As written."),
      expectEqual("a warning names the extension", agent.hasWarning("failing", "turnItem"), true),
    ];
  },

  "contributor-throws": (fixture) => probeContributorFailure(fixture, throwError),

  async "contributor-hangs"(fixture) {
    const resolvers: ((text: string) => void)[] = [];
    const turnContext = (): Promise<string> | undefined =>
      resolvers.length > 0 ? undefined : new Promise((resolve) => resolvers.push(resolve));
    const slowAgent = new ProbeAgent(fixture, ["Done."], {
      extensions: [createExtension("slow", { turnContext }, { turnContext: TIMEOUT_MS })],
    });
    const thread = await slowAgent.session.startThread();
    await thread.run("One.");
    resolvers[0]?.("late result");
    const { status } = await thread.run("Two.");

    let wasCalled = false;
    const hangContributor = (): Promise<never> => {
      wasCalled = true;
      return waitForever();
    };
    const hangingAgent = new ProbeAgent(fixture, [], {
      extensions: [createExtension("hanging", { tools: hangContributor }, { tools: 600_000 })],
    });
    const other = await hangingAgent.session.startThread();
    const turnPromise = other.run("Go.");
    await waitUntil(() => wasCalled);
    await other.interrupt();
    return [
      ...(await probeContributorFailure(fixture, waitForever)),
      expectEqual("status of the turn after a late result", status, "completed"),
      expectEqual("late result sent to the model", slowAgent.lastRequestIncludes("late result"), false),
      expectEqual(
        "status of a turn cancelled while a contributor is pending",
        (await turnPromise).status,
        "interrupted",
      ),
    ];
  },

  async "contributor-spins"(fixture) {
    const host = fixture.spawnScenario("spinning");
    await fixture.waitForFile("spinning");
    const heartbeats = fixture.readFile("heartbeats");
    await sleep(10 * TIMEOUT_MS);
    const stalled = fixture.readFile("heartbeats") === heartbeats && host.nodeChildProcess.exitCode === null;
    host.kill("SIGKILL");
    await host;

    const agent = new ProbeAgent(fixture, ["Back."]);
    const thread = await agent.session.resumeThread(fixture.readFile("spinning"));
    const { status } = await thread.run("Three.");
    return [
      expectEqual("host timers ran before the busy loop", heartbeats !== "", true),
      expectEqual("timers blocked for 10 times the contributor's timeout", stalled, true),
      expectEqual("turn status after SIGKILL and resume", status, "completed"),
      expectEqual("request includes the previous turn", agent.lastRequestIncludes("First reply."), true),
    ];
  },
} satisfies Record<string, Probe>;

export const SCENARIOS: Record<string, SubprocessScenario> = {
  async spinning(fixture) {
    let shouldSpin = false;
    const busyLoopExtension = createExtension(
      "busy-loop",
      {
        turnStart({ thread }) {
          if (!shouldSpin) return;
          fixture.writeFile("spinning.new", thread.id);
          renameSync(fixture.resolvePath("spinning.new"), fixture.resolvePath("spinning"));
          // Limit the busy loop to 30 s, in case the probe exits without killing this process.
          for (const end = Date.now() + 30_000; Date.now() < end;);
        },
      },
      { turnStart: TIMEOUT_MS },
    );
    setInterval(() => fixture.writeFile("heartbeats", ".", "a"), 5).unref();
    const thread = await new ProbeAgent(fixture, ["First reply."], {
      extensions: [busyLoopExtension],
    }).session.startThread();
    await thread.run("One.");
    await fixture.waitForFile("heartbeats");
    shouldSpin = true;
    await thread.run("Two.");
  },
};

/** Calls `triggerFailure` in an observer, in `turnContext` (on one of two threads) and in `approvalReview`. */
async function probeContributorFailure(
  fixture: ProbeFixture,
  triggerFailure: () => Promise<never>,
): Promise<Assertion[]> {
  let failingThreadId = "";
  const failingExtension = createExtension(
    "failing",
    {
      turnStart: triggerFailure,
      turnContext: ({ thread }) => (thread.id === failingThreadId ? triggerFailure() : undefined),
      approvalReview: triggerFailure,
    },
    { turnStart: TIMEOUT_MS, turnContext: TIMEOUT_MS, approvalReview: TIMEOUT_MS },
  );
  const agent = new ProbeAgent(fixture, [{ tool: "risky" }, "Done."], {
    extensions: [riskyExtension, failingExtension],
  });
  const [first, second] = [await agent.session.startThread(), await agent.session.startThread()];
  failingThreadId = first.id;
  const [failedTurn, otherTurn] = await Promise.all([first.run("Go."), second.run("Go.")]);
  return [
    expectEqual("a warning names the observer", agent.hasWarning("failing", "turnStart"), true),
    expectEqual("turn status after turnContext fails", failedTurn.status, "failed"),
    expectEqual("turn error names the extension", failedTurn.error?.message.includes("failing"), true),
    expectEqual("call outcome after approvalReview fails", agent.toolCalls[0]?.outcome, "denied"),
    expectEqual("turn status on another thread", otherTurn.status, "completed"),
  ];
}
