import { defineExtension, type Threads } from "../../../extensions/api/index.ts";
import { getErrorCode } from "../../../system/errors.ts";
import { createBashCall, createExtension, createTool, ProbeAgent, waitForever } from "../agent.ts";
import { expectEqual, type Probe } from "../assertions.ts";

/** Probes for the host's invariants under concurrent changes and cancellation during a turn. */
export const PROBES = {
  async "step-snapshot"(fixture) {
    let tools = [createTool("lookup", () => "old handler")];
    const calls = [{ tool: "lookup" }, { tool: "added" }];
    const replaceToolsDuringRequest = () => {
      tools = [createTool("lookup", () => "new handler"), createTool("added", () => "added handler")];
      return { calls };
    };
    const extensions = [createExtension("changing", { tools: () => tools })];
    const agent = new ProbeAgent(fixture, [replaceToolsDuringRequest, { calls }, "Done."], { extensions });
    await agent.runTurn();
    const results = agent.toolCalls.map(({ outcome, output }) => (outcome === "completed" ? output : outcome));
    return [
      expectEqual("calls in the step during which the tools changed", results.slice(0, 2), ["old handler", "invalid"]),
      expectEqual("the same calls in the next step", results.slice(2), ["new handler", "added handler"]),
    ];
  },

  async "single-identity"(fixture) {
    const createLookupExtension = (name: string) =>
      createExtension(name, { tools: () => [createTool("lookup", () => name)] });
    let errorCode: string | undefined;
    try {
      new ProbeAgent(fixture, [], {
        extensions: [createLookupExtension("duplicate"), createLookupExtension("duplicate")],
      });
    } catch (error) {
      errorCode = getErrorCode(error);
    }
    const duplicateToolAgent = new ProbeAgent(fixture, [{ tool: "lookup" }, "Done."], {
      extensions: [createLookupExtension("first"), createLookupExtension("second")],
    });
    await duplicateToolAgent.runTurn();

    const starter = defineExtension<Threads>({ name: "starter", setup: ({ threads }) => ({ api: threads }) });
    const concurrentAgent = new ProbeAgent(fixture, [waitForever], { extensions: [starter] });
    const thread = await concurrentAgent.session.startThread();
    await thread.settled();
    const startTurn = () => concurrentAgent.session.api(starter).startIfIdle(thread.id, { context: "Go." });
    const startResults = await Promise.all([startTurn(), startTurn()]);
    return [
      expectEqual("error code for a duplicate extension name", errorCode, "extension-duplicate"),
      expectEqual("extension that handled a duplicate tool name", duplicateToolAgent.toolCalls[0]?.output, "first"),
      expectEqual("a warning names the second extension", duplicateToolAgent.hasWarning("second", "lookup"), true),
      expectEqual(
        "results of two concurrent turn requests",
        startResults.map((result) => (result.started ? "started" : result.reason)),
        ["started", "busy"],
      ),
    ];
  },

  async "cancel-no-rollback"(fixture) {
    const agent = new ProbeAgent(fixture, [createBashCall("touch first-half; sleep 30; touch second-half"), "Done."]);
    const thread = await agent.session.startThread();
    const turnPromise = thread.run("Go.");
    await fixture.waitForFile("first-half");
    await Promise.all([thread.interrupt(), thread.interrupt()]);
    const turnEndSummary = [(await turnPromise).status, agent.countEvents("turn.ended")];
    await thread.run("What happened?");
    return [
      expectEqual(
        "files remaining after cancellation",
        ["first-half", "second-half"].filter((name) => fixture.hasFile(name)),
        ["first-half"],
      ),
      expectEqual(
        "call outcomes",
        agent.toolCalls.map(({ outcome }) => outcome),
        ["cancelled"],
      ),
      expectEqual("turn status and turn.ended count", turnEndSummary, ["interrupted", 1]),
      expectEqual("next request includes the call", agent.lastRequestIncludes("touch first-half"), true),
      expectEqual("next request mentions partial execution", /part/i.test(agent.model.requests[1]?.text ?? ""), true),
    ];
  },
} satisfies Record<string, Probe>;
