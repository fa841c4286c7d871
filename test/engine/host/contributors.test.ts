import { expect, test } from "vitest";
import { defineKey, defineSeed, ISOLATED, seed, TOOL_POLICY } from "../../../extensions/api/index.ts";
import {
  createDeferred,
  createExtension,
  createPrintCommand,
  createTestHost,
  createTool,
  waitForever,
} from "../../support/host.ts";

const COMMON = ["settings", "signal", "stores", "thread"];
const TURN = [...COMMON, "turn"];
const STEP = [...TURN, "step"];

/** Each contributor kind in call order for a thread with one tool call, with the keys of its argument. */
const LIFECYCLE = [
  ["threadStart", [...COMMON, "forkedFrom"]],
  ["turnAdmission", TURN],
  ["turnStart", TURN],
  ["turnInput", [...TURN, "message"]],
  ["turnContext", TURN],
  ["threadContext", COMMON],
  ["worldState", STEP],
  ["tools", STEP],
  ["modelRequest", [...STEP, "request"]],
  ["tokenUsage", [...TURN, "usage"]],
  ["toolStart", [...STEP, "callId", "name", "source"]],
  ["approvalReview", [...STEP, "request", "hookAsked"]],
  ["toolFinish", [...STEP, "callId", "name", "source", "outcome"]],
  ["worldState", STEP],
  ["tools", STEP],
  ["modelRequest", [...STEP, "request"]],
  ["turnItem", [...STEP, "item"]],
  ["tokenUsage", [...TURN, "usage"]],
  ["turnStop", [...TURN, "status", "reason", "verdict", "reply"]],
  ["threadIdle", [...COMMON, "cause"]],
  ["threadStop", COMMON],
  ["sessionStop", ["signal", "stores"]],
];

const createRecorder = (kinds, received, name = "recorder") =>
  createExtension(
    name,
    Object.fromEntries(kinds.map((kind) => [kind, (call) => void received.push([kind, call, name])])),
  );
const risky = createExtension("risky", {
  tools: () => [createTool("risky", () => "ran", { approval: () => "It is risky." })],
});
const throwError = () => {
  throw new Error("boom");
};

test("each contributor kind fires in lifecycle order, with ids and stores and no host object", async () => {
  const received = [];
  const kinds = LIFECYCLE.map(([kind]) => kind);
  const host = createTestHost([{ tool: "risky" }, "Done."], { extensions: [createRecorder(kinds, received), risky] });
  const { thread } = await host.run();
  await thread.settled();
  await host.session.close();
  expect(received.map(([kind, call]) => [kind, Object.keys(call).sort()])).toEqual(
    LIFECYCLE.map(([kind, keys]) => [kind, keys.toSorted()]),
  );
  for (const [, { signal: _, stores: __, ...data }] of received) expect(structuredClone(data)).toStrictEqual(data);
});

test("contributors run in registration order", async () => {
  const received = [];
  await createTestHost(["Done."], {
    extensions: ["b", "c", "a"].map((name) => createRecorder(["turnStart"], received, name)),
  }).run();
  expect(received.map(([, , name]) => name)).toEqual(["b", "c", "a"]);
});

test("the tool lifecycle sees refusals, and never a payload", async () => {
  const received = [];
  const calls = [{ tool: "Bash", input: { command: "echo PAYLOAD" } }, { tool: "nothing" }];
  const host = createTestHost([{ calls }, "Done."], {
    hooks: { PreToolUse: "echo no >&2; exit 2" },
    extensions: [createRecorder(["toolStart", "toolFinish"], received)],
  });
  await host.run();
  expect(received.map(([, { name, source, outcome }]) => [name, source, outcome])).toEqual([
    ["Bash", "builtin", undefined],
    ["Bash", "builtin", "blocked"],
    ["nothing", "unknown", undefined],
    ["nothing", "unknown", "invalid"],
  ]);
  expect(JSON.stringify(received)).not.toContain("PAYLOAD");
});

test("turnStop has the Stop hooks' verdict, turnAbort its reason and turnError its kind", async () => {
  const received = [];
  const requested = createDeferred();
  const script = [
    "Done.",
    () => requested.resolve() ?? waitForever(),
    { error: { kind: "usage-limit", message: "Out." } },
  ];
  const host = createTestHost(script, {
    hooks: { Stop: createPrintCommand({ continue: false, stopReason: "Enough." }) },
    extensions: [createRecorder(["turnStop", "turnAbort", "turnError", "threadIdle"], received)],
  });
  const { thread } = await host.run();
  await thread.settled();
  await thread.send("Two.");
  await requested;
  await thread.interrupt();
  await thread.settled();
  await thread.run("Three.");
  await thread.settled();
  expect(received.map(([kind, call]) => [kind, call])).toMatchObject([
    ["turnStop", { status: "stopped", verdict: { outcome: "stop", reason: "Enough." }, reply: "Done." }],
    ["threadIdle", { cause: "stopped" }],
    ["turnAbort", { reason: "interrupt" }],
    ["threadIdle", { cause: "interrupted" }],
    ["turnError", { error: { kind: "usage-limit" } }],
    ["threadIdle", { cause: "failed" }],
  ]);
});

test("resume calls threadResume, and fork calls threadStart with forkedFrom", async () => {
  const received = [];
  const host = createTestHost(["Done."], { extensions: [createRecorder(["threadStart", "threadResume"], received)] });
  const { thread } = await host.run();
  await thread.close();
  await host.session.resumeThread(thread.id);
  await host.session.forkThread(thread.id);
  expect(received.map(([kind, { forkedFrom }]) => [kind, forkedFrom])).toEqual([
    ["threadStart", null],
    ["threadResume", undefined],
    ["threadStart", thread.id],
  ]);
});

test("new settings wait for the end of the running turn, and only their extension gets configChange", async () => {
  const received = [];
  const changeSettings = () => host.session.configure("mine", { on: false }) ?? { tool: "nothing" };
  const host = createTestHost([changeSettings, "One.", "Two."], {
    settings: { mine: { on: true } },
    extensions: [
      createRecorder(["tools", "configChange"], received, "mine"),
      createRecorder(["configChange"], received, "other"),
    ],
  });
  await (await host.run()).thread.run("Again.");
  expect(received.map(([kind, { settings, previous }]) => [kind, settings.on, previous])).toEqual([
    ["tools", true, undefined],
    ["tools", true, undefined],
    ["configChange", false, { on: true }],
    ["tools", false, undefined],
  ]);
});

test("each kind of context reaches the model as often as it should, marked with its source", async () => {
  let branch = "main";
  const context = createExtension("notes", {
    threadContext: () => "THREAD",
    turnContext: () => "TURN",
    turnInput: ({ message }) => `INPUT ${message.text}`,
    worldState: () => ({ branch: `on ${branch}` }),
  });
  const host = createTestHost([{ tool: "nothing" }, "One.", "Two."], { extensions: [context] });
  const { thread } = await host.run("a");
  branch = "dev";
  await thread.run("b");
  const { system, text } = host.model.requests[2];
  expect(system).toContain("THREAD");
  expect([...text.matchAll(/<context source="notes">\n(.*)/g)].map(([, line]) => line)).toEqual([
    ...["INPUT a", "TURN", "on main"],
    ...["INPUT b", "TURN", "on dev"],
  ]);
});

test("a step's calls use the handlers from the start of that step", async () => {
  const live = createTool("probe", () => "old");
  let tools = [live];
  const replaceTools = () => {
    live.run = () => "mutated";
    tools = [createTool("probe", () => "new"), createTool("extra")];
    return { calls: [{ tool: "probe" }, { tool: "extra" }] };
  };
  const host = createTestHost([replaceTools, { tool: "probe" }, "Done."], {
    extensions: [createExtension("x", { tools: () => tools })],
  });
  await host.run();
  expect(host.getToolCalls()).toMatchObject([{ output: "old" }, { outcome: "invalid" }, { output: "new" }]);
});

test("a tool whose name is taken is refused, with one warning", async () => {
  const extensions = [createExtension("x", { tools: () => [createTool("Bash"), createTool("bad name")] })];
  const host = createTestHost([{ tool: "nothing" }, "Done."], { extensions });
  await host.run();
  expect(host.model.requests[0].tools).toEqual(["Bash", "Read", "Write", "Edit", "Agent"]);
  expect(host.getWarnings()).toEqual([
    expect.stringContaining('"builtin" already'),
    expect.stringContaining("bad name"),
  ]);
});

test("a later MCP contribution replaces or removes an earlier one, with a warning", async () => {
  const host = createTestHost([], {
    extensions: [
      createExtension("first", {
        mcpServers: () => ({ a: { command: "a" }, b: { command: "b" }, c: { command: "c" } }),
      }),
      createExtension("second", ({ threads }) => ({
        mcpServers: () => ({ a: { command: "A" }, b: null }),
        commands: { servers: { run: async ({ thread }) => JSON.stringify(await threads.mcpServers(thread.id)) } },
      })),
    ],
  });
  expect(JSON.parse(await (await host.session.startThread()).command("/servers"))).toEqual([
    { name: "a", source: "second", server: { command: "A" } },
    { name: "c", source: "first", server: { command: "c" } },
  ]);
  expect(host.getWarnings()).toEqual([expect.stringContaining("replaces"), expect.stringContaining("removes")]);
});

test("model request contributors see and override what earlier ones set", async () => {
  const host = createTestHost(["Done."], {
    extensions: [
      createExtension("a", { modelRequest: () => ({ temperature: 1, headers: { a: "1" } }) }),
      createExtension("b", {
        modelRequest: ({ request }) => ({ temperature: request.temperature / 2, headers: { b: "2" } }),
      }),
    ],
  });
  await host.run();
  expect(host.model.requests[0].options).toMatchObject({ temperature: 0.5, headers: { a: "1", b: "2" } });
});

test("a turn item can be changed, and one that fails leaves it as it was", async () => {
  const uppercase = createExtension("loud", { turnItem: ({ item }) => ({ text: item.text.toUpperCase() }) });
  const host = createTestHost(["done"], { extensions: [uppercase, createExtension("bad", { turnItem: throwError })] });
  expect(await host.run()).toMatchObject({ status: "completed", reply: "DONE" });
  expect(host.getWarnings()).toEqual(['The extension "bad" failed in turnItem: boom']);
});

test.each([
  [
    "the first to claim decides",
    [() => undefined, () => ({ approved: false }), () => ({ approved: true })],
    "denied",
    0,
  ],
  ["one can approve without the user", [() => ({ approved: true })], "completed", 0],
  ["after a failure only the user decides", [throwError, () => ({ approved: true })], "denied", 1],
  ["a malformed answer approves nothing", [() => ({ approved: "no" })], "denied", 1],
])("of reviewers, %s", async (_, reviewers, outcome, questions) => {
  const extensions = [
    risky,
    ...reviewers.map((approvalReview, index) => createExtension(`r${index}`, { approvalReview })),
  ];
  const host = createTestHost([{ tool: "risky" }, "Done."], { extensions, approve: () => false });
  await host.run();
  expect([host.getToolCalls()[0].outcome, host.getEvents("approval.requested").length]).toEqual([outcome, questions]);
});

test("an announced skill reaches observers and front ends", async () => {
  const received = [];
  const skill = { name: "pdf", path: "/skills/pdf", by: "user" };
  const skills = createExtension("skills", ({ threads }) => ({
    turnInput: ({ thread }) => threads.announceSkill(thread.id, skill),
  }));
  const host = createTestHost(["Done."], { extensions: [skills, createRecorder(["skillInvocation"], received)] });
  await host.run();
  expect([received[0][1].skill, host.getEvents("skill.invoked")[0].skill]).toEqual([skill, skill]);
});

test.each([
  ["refuses", () => ({ refuse: "Not now." }), "gate: Not now."],
  ["fails", throwError, '"gate" failed in turnAdmission'],
])("no turn starts when turnAdmission %s", async (_, turnAdmission, message) => {
  const host = createTestHost([], { extensions: [createExtension("gate", { turnAdmission })] });
  await expect(host.run()).rejects.toThrow(message);
  expect(host.getEvents("turn.started")).toEqual([]);
});

test("a command gets its arguments, and an unknown one is an error", async () => {
  const commands = { greet: { description: "Greets", run: ({ args }) => `Hello, ${args}` } };
  const thread = await createTestHost([], { extensions: [createExtension("x", { commands })] }).session.startThread();
  expect(await thread.command("/greet  you two")).toBe("Hello, you two");
  await expect(thread.command("/gret")).rejects.toMatchObject({ code: "command-unknown" });
});

test.each([
  ["throws", throwError, "boom"],
  ["hangs", waitForever, "timed out after 20 ms"],
])("an observer that %s is named in a warning, and the turn continues", async (_, turnStart, expectedReason) => {
  const host = createTestHost(["Done."], {
    extensions: [createExtension("bad", { turnStart }, { deadlines: { turnStart: 20 } })],
  });
  expect((await host.run()).status).toBe("completed");
  expect(host.getWarnings()).toEqual([`The extension "bad" failed in turnStart: ${expectedReason}`]);
});

test.each(["threadContext", "turnContext", "turnInput", "worldState", "tools", "modelRequest"])(
  "a failure in %s fails that turn and no other",
  async (kind) => {
    const failures = [throwError, () => 5];
    const host = createTestHost(["Done."], {
      extensions: [createExtension("bad", { [kind]: () => failures.shift()?.() })],
    });
    const { thread, error } = await host.run();
    expect(error).toEqual({ kind: "contributor", message: `The extension "bad" failed in ${kind}: boom` });
    expect((await thread.run("Again.")).reason).toContain("wrong shape");
    expect((await thread.run("Again.")).status).toBe("completed");
  },
);

test("an interrupt ends the wait for a contributor, aborts its signal and drops its late answer", async () => {
  const called = createDeferred();
  const answer = createDeferred();
  const slow = createExtension(
    "slow",
    { turnContext: ({ signal }) => called.resolve(signal) ?? answer },
    { deadlines: { turnContext: 1e9 } },
  );
  const host = createTestHost([], { extensions: [slow] });
  const thread = await host.session.startThread();
  await thread.send("Go.");
  const signal = await called;
  await thread.interrupt();
  answer.resolve("LATE");
  await thread.settled();
  expect([signal.aborted, host.getEvents("turn.ended")[0].status]).toEqual([true, "interrupted"]);
  expect(JSON.stringify(thread.history())).not.toContain("LATE");
});

test("each store lasts as long as its scope", async () => {
  const keys = ["session", "thread", "turn", "step"].map((scope) => defineKey(scope, () => ({ count: 0 })));
  const counts = [];
  const counter = createExtension("x", {
    tools: ({ stores }) => void counts.push(keys.map((key) => ++stores.get(key).count)),
  });
  const host = createTestHost([{ tool: "nothing" }, "One.", "Two.", "Three."], { extensions: [counter] });
  await (await host.run()).thread.run("Again.");
  await host.run();
  expect(counts.map((row) => row.join(""))).toEqual(["1111", "2221", "3311", "4111"]);
});

test("getOrInit stores once, insertIf only on its condition, and a seed cannot be changed", async () => {
  const NAME = defineKey("turn", () => undefined);
  const TENANT = defineSeed({ id: "none" });
  const called = createDeferred();
  const host = createTestHost([waitForever], {
    extensions: [createExtension("x", { turnStart: ({ stores }) => called.resolve(stores) })],
  });
  await (await host.session.startThread({ seeds: [seed(TENANT, { id: "acme" })] })).send("Go.");
  const stores = await called;
  expect([stores.getOrInit(NAME, () => "a"), stores.getOrInit(NAME, () => "b")]).toEqual(["a", "a"]);
  expect([stores.insertIf(NAME, "c", (now) => now === "b"), stores.insertIf(NAME, "d", (now) => now === "a")]).toEqual([
    false,
    true,
  ]);
  expect([stores.get(NAME), stores.get(TENANT).id]).toEqual(["d", "acme"]);
  expect(() => stores.set(TOOL_POLICY, {})).toThrow("Only the host");
  expect(() => Object.assign(stores.get(TENANT), { id: "other" })).toThrow(TypeError);
  expect(() => stores.get(defineKey("step", () => 0))).toThrow('scope "step" is not available');
});

test("a tool policy hides and refuses tools, in subagents and after a resume too", async () => {
  const script = [
    { tool: "Agent", input: { prompt: "Try." } },
    { tool: "Bash", input: { command: "true" } },
    "No.",
    "No.",
    "No.",
  ];
  const host = createTestHost(script);
  const { thread } = await host.run("Go.", { seeds: [seed(TOOL_POLICY, { deny: ["Bash"] })] });
  await thread.close();
  await (await host.session.resumeThread(thread.id)).run("Again.");
  expect(host.getToolCalls()[0]).toMatchObject({ name: "Bash", outcome: "denied" });
  expect(host.model.requests.map(({ tools }) => tools.includes("Bash"))).toEqual([false, false, false, false, false]);
});

test("an isolated thread gets nothing from extensions, which receive only its usage", async () => {
  const received = [];
  const host = createTestHost(["Done."], {
    extensions: [
      createRecorder(
        LIFECYCLE.map(([kind]) => kind),
        received,
      ),
      risky,
    ],
  });
  await host.run("Go.", { seeds: [seed(ISOLATED, true)] });
  expect(received.map(([kind, { stores }]) => [kind, stores.get(ISOLATED)])).toEqual([["tokenUsage", true]]);
  expect(host.model.requests[0].tools).not.toContain("risky");
});

test("closing a thread aborts a pending command, and cancels its approval request", async () => {
  const requested = createDeferred();
  const asking = createExtension("x", ({ threads }) => ({
    commands: {
      ask: { description: "Asks.", run: ({ thread, signal }) => threads.confirm(thread.id, "?", { signal }) },
    },
  }));
  const host = createTestHost([], {
    extensions: [asking],
    approve: (_, signal) => requested.resolve(signal) ?? waitForever(),
  });
  const thread = await host.session.startThread();
  const refused = expect(thread.command("/ask")).rejects.toThrow("has closed");
  const signal = await requested;
  await thread.close();
  await refused;
  expect(signal.aborted).toBe(true);
  expect(host.events.slice(-2).map(({ type }) => type)).toEqual(["approval.resolved", "thread.closed"]);
});
