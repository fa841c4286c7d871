import type { Thread } from "../../../engine/host/index.ts";
import type { Script } from "../../../engine/testing/index.ts";
import type { Database, Extension } from "../../../extensions/api/index.ts";
import { type Goal, type GoalApi, goal } from "../../../extensions/goal/index.ts";
import { resolvePackagePath } from "../../../system/package.ts";
import { quoteShellWord } from "../../../system/quote.ts";
import { createBashCall, createExtension, ProbeAgent, waitForever } from "../agent.ts";
import { type Assertion, expectEqual, expectInRange, type Probe, type SubprocessScenario } from "../assertions.ts";
import { type ProbeFixture, USER_HOOKS } from "../probe-fixture.ts";

/** Token usage that the scripted model reports for each request. */
const TOKENS_PER_REQUEST = 110;

const OBJECTIVE = "Make the file done.";
const COMPLETE_GOAL_CALL = { tool: "update_goal", input: { status: "complete" } };

/** Probes for the continuation and the stop conditions of goals. */
export const PROBES = {
  async "goal-as-stop-hook"(fixture) {
    const script: Script = [
      "Not yet.",
      createBashCall("touch done"),
      ({ tools }) => (tools.includes(COMPLETE_GOAL_CALL.tool) ? COMPLETE_GOAL_CALL : "Done."),
      "Done.",
    ];
    const goalRun = await runGoalScript(fixture, script);
    const goalCreatedFile = fixture.hasFile("done");

    fixture.removeFile("done");
    const goalDirectory = quoteShellWord(fixture.resolvePath("~/.local/state/hookcell/extensions/goal"));
    fixture.writeFile("GOAL.md", OBJECTIVE);
    fixture.writeFile(
      "goal-check.sh",
      `ls ${goalDirectory} >/dev/null 2>&1 && echo state-visible || echo state-hidden; ls done`,
    );
    const hookAgent = new ProbeAgent(fixture, script, {
      hooks: { warm: false, plugins: [resolvePackagePath("examples/goal-as-stop-hook")] },
    });
    const { status } = await hookAgent.runTurn();
    const listGoalTools = ({ model }: ProbeAgent): string[] =>
      model.requests[0]?.tools.filter((name) => /goal/.test(name)) ?? [];
    return [
      expectEqual(
        "task completed after an early stop, with the goal and with the hook",
        [goalCreatedFile, fixture.hasFile("done")],
        [true, true],
      ),
      expectEqual(
        "final goal status and hook turn status",
        [goalRun.getGoal()?.status, status],
        ["complete", "completed"],
      ),
      expectEqual("tools added by the goal", listGoalTools(goalRun.agent).sort(), [
        "create_goal",
        "get_goal",
        "update_goal",
      ]),
      expectEqual("tools added by the hook", listGoalTools(hookAgent), []),
      expectEqual(
        "tokens that the goal counted",
        goalRun.getGoal()?.tokensUsed,
        goalRun.agent.model.requests.length * TOKENS_PER_REQUEST,
      ),
      expectEqual("goal state directory exists", fixture.hasFile("~/.local/state/hookcell/extensions/goal"), true),
      expectEqual(
        "visibility of that directory to the hook",
        /state-(\w+)/.exec(hookAgent.model.requests[1]?.text ?? "")?.[1],
        "hidden",
      ),
    ];
  },

  async "goal-stale-wake"(fixture) {
    async function probeGoalChange(
      name: string,
      changeGoal: (api: GoalApi, id: string) => unknown,
      expected: number[],
    ): Promise<Assertion[]> {
      const pendingChanges = [changeGoal];
      // `turnAdmission` is called after the goal requests a turn and before that turn starts.
      const admissionExtension = createExtension("admission", {
        turnAdmission: ({ thread }) => void pendingChanges.pop()?.(agent.session.api(goal), thread.id),
      });
      const agent: ProbeAgent = new ProbeAgent(fixture, [COMPLETE_GOAL_CALL, "Done."], {
        extensions: [goal, admissionExtension],
      });
      const { getGoal } = await runGoal(agent);
      if (pendingChanges.length > 0)
        throw new Error("expected the goal to request a turn, but turnAdmission was not called");
      const actual = [agent.countEvents("turn.started"), getGoal()?.tokensUsed ?? 0];
      return [
        expectEqual(`${name}, turns and tokens charged`, actual, expected),
        expectEqual("the old objective was sent", agent.lastRequestIncludes(OBJECTIVE), false),
      ];
    }
    return [
      ...(await probeGoalChange("paused", (api, id) => api.set(id, { status: "paused" }), [0, 0])),
      ...(await probeGoalChange("cleared", (api, id) => api.clear(id), [0, 0])),
      ...(await probeGoalChange("replaced", (api, id) => api.start(id, { objective: "Another." }), [
        1,
        2 * TOKENS_PER_REQUEST,
      ])),
    ];
  },

  async "goal-store-fails"(fixture) {
    let database: Database | undefined;
    const instrumentedGoal: Extension<GoalApi> = {
      ...goal,
      setup: ({ storage, ...rest }) =>
        goal.setup({ ...rest, storage: { ...storage, database: (options) => (database = storage.database(options)) } }),
    };
    const makeDatabaseReadOnly = (): typeof COMPLETE_GOAL_CALL => {
      database?.pragma("query_only = true");
      return COMPLETE_GOAL_CALL;
    };
    const script = [{ tool: "get_goal" }, makeDatabaseReadOnly, "Stopping.", "Still here."];
    const agent = new ProbeAgent(fixture, script, { extensions: [instrumentedGoal] });
    const { thread, getGoal } = await runGoal(agent, instrumentedGoal);
    const pauseResult = await thread.command("/goal pause").then(
      () => "succeeded",
      () => "rejected",
    );
    const { status } = await thread.run("Hello.");
    await thread.settled();
    return [
      expectEqual("update_goal outcome with a read-only database", agent.toolCalls[1]?.outcome, "failed"),
      expectEqual("/goal pause", pauseResult, "rejected"),
      expectEqual(
        "the goal's status and tokens",
        [getGoal()?.status, getGoal()?.tokensUsed],
        ["active", TOKENS_PER_REQUEST],
      ),
      expectEqual("status of the next user turn", status, "completed"),
      expectEqual("turn sources", agent.turnSources, ["goal", "user"]),
    ];
  },

  async "goal-crash"(fixture) {
    const host = fixture.spawnScenario("active-goal");
    await fixture.waitForFile("sampling");
    host.kill("SIGKILL");
    await host;

    const agent = new ProbeAgent(fixture, [COMPLETE_GOAL_CALL, "Done."], { extensions: [goal] });
    const id = agent.session.listThreads()[0]?.id ?? "";
    const restoredGoal = agent.session.api(goal).get(id);
    await (await agent.session.resumeThread(id)).settled();
    return [
      expectEqual(
        "status and tokens found after SIGKILL",
        [restoredGoal?.status, restoredGoal?.tokensUsed],
        ["active", TOKENS_PER_REQUEST],
      ),
      expectEqual(
        "request includes the history before the crash",
        agent.lastRequestIncludes("Before the crash."),
        true,
      ),
      expectEqual("turns started on resume", agent.turnSources, ["goal"]),
      expectEqual("final token count", agent.session.api(goal).get(id)?.tokensUsed, 3 * TOKENS_PER_REQUEST),
    ];
  },

  async "goal-hook-deadlock"(fixture) {
    fixture.declareHooks(USER_HOOKS, "PreToolUse", "echo Never. >&2; exit 2");
    fixture.approveHooks();
    // Vary the command by `index`, so that the repetition limit does not stop the goal first.
    const { agent, getGoal } = await runGoalScript(fixture, ({ index }) =>
      index % 2 === 0 ? { calls: [createBashCall(`echo ${index}`), COMPLETE_GOAL_CALL] } : "Trying again.",
    );
    return [
      expectEqual("outcomes of all calls", [...new Set(agent.toolCalls.map(({ outcome }) => outcome))], ["blocked"]),
      expectEqual("goal status", getGoal()?.status, "blocked"),
      expectEqual("goal reason mentions hooks", getGoal()?.reason?.includes("hooks"), true),
      expectInRange("turns", agent.countEvents("turn.started"), 1, 3),
    ];
  },
} satisfies Record<string, Probe>;

export const SCENARIOS: Record<string, SubprocessScenario> = {
  "active-goal"(fixture) {
    const hangRequest = (): Promise<never> => {
      fixture.writeFile("sampling", "");
      return waitForever();
    };
    return runGoalScript(fixture, [{ text: "Before the crash.", tool: "get_goal" }, hangRequest]);
  },
};

function runGoalScript(fixture: ProbeFixture, script: Script): Promise<GoalRun> {
  return runGoal(new ProbeAgent(fixture, script, { extensions: [goal] }));
}

interface GoalRun {
  agent: ProbeAgent;
  thread: Thread;
  getGoal(): Goal | null;
}

/** Starts a goal on a new thread of `agent`, and waits until the thread is idle with no pending turn. */
async function runGoal(agent: ProbeAgent, goalExtension = goal): Promise<GoalRun> {
  const api = agent.session.api(goalExtension);
  const thread = await agent.session.startThread();
  api.start(thread.id, { objective: OBJECTIVE });
  await thread.settled();
  return { agent, thread, getGoal: () => api.get(thread.id) };
}
