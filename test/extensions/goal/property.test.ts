import * as fc from "fast-check";
import { expect, test } from "vitest";
import { goalEventOf } from "../../../extensions/goal/index.ts";
import { createGoalHost, createUpdateCall, createWorkCall } from "../../support/goal.ts";
import { createDeferred, createExtension } from "../../support/host.ts";

const usage = fc.record({ input: fc.integer({ min: 50, max: 400 }), cachedInput: fc.nat(50), output: fc.nat(50) });
const failure = fc.constantFrom("auth", "usage-limit", "retryable").map((kind) => ({ error: { kind, message: kind } }));
const createAgentCalls = (count) => ({ calls: Array(count).fill({ tool: "Agent", input: { prompt: "Help." } }) });
const modelOutput = fc.oneof(
  fc.integer({ min: 2, max: 4 }).map(createAgentCalls),
  fc.nat(2).map(createWorkCall),
  fc.constantFrom({ text: "Hm." }, { text: "Hm." }, createUpdateCall("complete")),
);
const reply = fc.oneof(
  { weight: 6, arbitrary: fc.tuple(modelOutput, usage).map(([content, usage]) => ({ ...content, usage })) },
  failure,
);
const change = fc.constantFrom("set", "set", "edit", "pause", "resume", "resume", "clear", "raise");

/**
 * `requestIndex` selects one of the overlapping requests. `atAdmission` applies a change in the race window between the
 * goal's request for a turn and the turn's start. `subagent` starts one as an extension would.
 */
const action = fc.oneof(
  { weight: 8, arbitrary: fc.record({ reply, requestIndex: fc.nat(3) }) },
  { weight: 4, arbitrary: fc.record({ change }) },
  { weight: 1, arbitrary: fc.record({ atAdmission: change }) },
  { weight: 2, arbitrary: fc.record({ other: fc.constantFrom("send", "interrupt", "tick", "subagent") }) },
);

test("no interleaving gives two turns at once, a turn for a goal that is not active, or a wrong count of tokens", async () => {
  let oracle;
  const gate = createExtension("gate", ({ threads }) => ({
    api: threads,
    turnAdmission({ thread }) {
      if (thread.kind === "main") oracle.changes[oracle.admissionChanges.shift()]?.();
    },
    modelRequest: ({ thread }) => ({ headers: { thread: thread.id } }),
  }));
  const host = createGoalHost(({ options, signal }) => oracle.handleRequest(options.headers.thread, signal), {
    extensions: [gate],
    limits: { attempts: 1 },
  });
  host.session.subscribe((event) => oracle?.handleEvent(event));
  const reachedStatuses = new Set();
  const reachedOverlaps = new Set();

  const interleavings = fc.array(fc.tuple(action, fc.nat(4)), { minLength: 20, maxLength: 50 });
  const property = fc.property(interleavings, async (actions) => {
    const thread = await host.session.startThread();
    oracle = createOracle(host, thread, reachedStatuses, reachedOverlaps);
    oracle.changes.set();
    for (const [{ reply, requestIndex, change, atAdmission, other }, ticks] of actions) {
      if (reply) oracle.resolveRequest(requestIndex, reply);
      if (change) oracle.changes[change]();
      if (atAdmission) oracle.admissionChanges.push(atAdmission);
      if (other === "send")
        await thread.send("Hello.").catch((error) => expect(error.message).toContain("interrupted"));
      if (other === "interrupt") await thread.interrupt();
      if (other === "subagent")
        void host.session
          .api(gate)
          .runSubagent(thread.id, { prompt: "Help." })
          .catch(() => {});
      if (other === "tick") host.clock.advance(20_000);
      for (let tick = 0; tick < ticks; tick++) await new Promise(setImmediate);
    }
    await thread.close({ graceMs: 0 });
    oracle.verifyUsage();
    expect([oracle.violations, host.getWarnings()]).toEqual([[], []]);
  });
  await fc.assert(property, { seed: 4, numRuns: 80 });
  expect(reachedStatuses).toEqual(
    new Set(["active", "paused", "blocked", "usage_limited", "budget_limited", "complete", undefined]),
  );
  expect(reachedOverlaps).toEqual(new Set(["same goal", "different goals"]));
});

/** Computes the expected token usage independently, from only the model's requests and the host's events. */
function createOracle({ api }, { id }, reachedStatuses, reachedOverlaps) {
  const getGoal = () => api.get(id);
  const expectedUsage = new Map();
  const violations = [];
  /** The unanswered request of each thread, and the goal of each thread's last request. */
  const pendingRequests = new Map();
  const chargedGoalIds = new Map();
  let turn;

  function verifyUsage() {
    const { goalId, tokensUsed = 0, cachedTokens = 0 } = getGoal() ?? {};
    const [tokens, cached] = expectedUsage.get(goalId) ?? [0, 0];
    if (tokensUsed !== tokens || cachedTokens !== cached)
      violations.push(`${tokensUsed} tokens are stored; expected ${tokens}`);
  }

  return {
    violations,
    verifyUsage,
    admissionChanges: [],
    changes: {
      set: () => api.start(id, { objective: "Ship it.", tokenBudget: 1000 }),
      edit: () => getGoal() && api.set(id, { objective: `${getGoal().objective} More.` }),
      pause: () => getGoal() && api.set(id, { status: "paused" }),
      resume: () => getGoal() && api.set(id, { status: "active" }),
      raise: () => getGoal() && api.set(id, { tokenBudget: getGoal().tokenBudget + 500 }),
      clear: () => api.clear(id),
    },
    handleRequest(threadId, signal) {
      verifyUsage();
      const { goalId, status } = getGoal() ?? {};
      if (pendingRequests.has(threadId)) violations.push("two requests of one thread at once");
      if (turn && status === "active") turn.attachedGoalId = goalId;
      const chargedGoalId = turn?.attachedGoalId === goalId && status !== "paused" ? goalId : undefined;
      for (const otherId of pendingRequests.keys())
        reachedOverlaps.add(chargedGoalIds.get(otherId) === chargedGoalId ? "same goal" : "different goals");
      chargedGoalIds.set(threadId, chargedGoalId);
      signal.addEventListener("abort", () => pendingRequests.delete(threadId));
      return pendingRequests.getOrInsertComputed(threadId, createDeferred);
    },
    resolveRequest(requestIndex, response) {
      const threadId = [...pendingRequests.keys()][requestIndex % pendingRequests.size];
      pendingRequests.get(threadId)?.resolve(response);
      pendingRequests.delete(threadId);
    },
    handleEvent(event) {
      const change = goalEventOf(event);
      if (change) reachedStatuses.add(change.goal?.status);
      if (event.type === "turn.started" && event.threadId === id) {
        if (turn) violations.push("two turns at once");
        if (event.turn.source === "goal" && getGoal()?.status !== "active")
          violations.push("a turn started without an active goal");
        turn = { attachedGoalId: event.turn.source === "goal" ? getGoal()?.goalId : undefined };
      }
      const chargedGoalId = chargedGoalIds.get(event.threadId);
      if (event.type === "usage" && chargedGoalId) {
        const { input, cachedInput, output } = event.usage;
        const [tokens, cached] = expectedUsage.get(chargedGoalId) ?? [0, 0];
        expectedUsage.set(chargedGoalId, [tokens + input - cachedInput + output, cached + cachedInput]);
      }
      if (event.type === "turn.ended" && event.threadId === id) {
        turn = undefined;
        verifyUsage();
      }
    },
  };
}
