import { existsSync } from "node:fs";
import { execa } from "execa";
import { expect, test, vi } from "vitest";
import { viewOf } from "../../../engine/host/index.ts";
import { ROOT } from "../../support/environment.ts";
import {
  createBashCall,
  createDeferred,
  createExtension,
  createPrintCommand,
  createTestHost,
  createTool,
  waitForever,
} from "../../support/host.ts";
import { createAgentCalls, createBarrier, scriptAgents } from "../../support/subagents.ts";

const starter = createExtension("starter", ({ threads }) => ({ api: threads }));
const listToolItems = (thread) => thread.history().filter(({ type }) => type === "tool");
const waitUntil = (condition) => vi.waitUntil(condition, { timeout: 30_000, interval: 5 });

test("the Agent calls of a step overlap, and their results keep call order", async () => {
  const replyAfter = (eventCount, reply) => async () => {
    await waitUntil(() => host.getEvents("tool.finished").length === eventCount);
    return reply;
  };
  const host = createTestHost(
    scriptAgents({
      main: [createAgentCalls("a", "b", "c"), "Done."],
      a: [replyAfter(2, "From a.")],
      b: [replyAfter(1, "From b.")],
      c: ["From c."],
    }),
  );
  const { thread } = await host.run("main");
  expect(host.getEvents("subagent.ended").map(({ thread }) => thread.name)).toEqual(["c", "b", "a"]);
  expect(host.model.requests.at(-1).messages.at(-1).text).toBe("From a.\nFrom b.\nFrom c.");
  expect(host.getEvents("subagent.started").map(({ itemId }) => itemId)).toEqual(
    listToolItems(thread).map(({ id }) => id),
  );
});

test("another tool's call waits for the Agent calls before it, and delays those after it", async () => {
  const calls = [...createAgentCalls("a", "b").calls, { tool: "work" }, ...createAgentCalls("c").calls];
  const extension = createExtension("x", ({ threads }) => ({
    tools: ({ thread }) => [createTool("work", () => `${threads.listTree(thread.id).map(({ state }) => state)}`)],
  }));
  const host = createTestHost(scriptAgents({ main: [{ calls }, "Done."], a: ["A."], b: ["B."], c: ["C."] }), {
    extensions: [extension],
  });
  const { thread } = await host.run("main");
  expect(listToolItems(thread).map(({ output }) => output)).toEqual(["A.", "B.", "open,closed,closed", "C."]);
});

test("limits.concurrentSubagents queues the rest, and an interrupt cancels running and queued subagents", async () => {
  const first = createDeferred();
  const host = createTestHost(
    scriptAgents({
      main: [createAgentCalls("a", "b", "c", "d")],
      a: [() => first],
      b: [waitForever],
      c: [waitForever],
    }),
    { extensions: [starter], limits: { concurrentSubagents: 2 } },
  );
  const thread = await host.session.startThread();
  const listStates = () =>
    host.session
      .api(starter)
      .listTree(thread.id)
      .map(({ name, state }) => `${name} ${state}`);
  await thread.send("main");
  await expect.poll(listStates).toEqual(["main open", "a open", "b open", "c queued", "d queued"]);
  first.resolve("A.");
  await waitUntil(() => host.model.requests.length === 4);
  expect(listStates()).toEqual(["main open", "a closed", "b open", "c open", "d queued"]);

  await thread.interrupt();
  expect(listStates()).toEqual(["main open", "a closed", "b closed", "c closed"]);
  expect(listToolItems(thread).map(({ outcome }) => outcome)).toEqual(["completed", ...Array(3).fill("cancelled")]);
  expect(host.getEvents("turn.ended").map(({ status }) => status)).toEqual([
    "completed",
    ...Array(3).fill("interrupted"),
  ]);
});

test("a subagent's failure or a bad name fails only its own call", async () => {
  const calls = [
    ...createAgentCalls("a", "broken", "a", "main", "two words").calls,
    { tool: "Agent", input: { prompt: "b" } },
  ];
  const host = createTestHost(
    scriptAgents({
      main: [{ calls }, "Done."],
      a: [() => waitUntil(() => host.getEvents("tool.finished").length === 5).then(() => "A.")],
      broken: [{ error: { kind: "auth", message: "Bad key." } }],
      b: ["B."],
    }),
  );
  const { thread, status } = await host.run("main");
  expect([status, ...listToolItems(thread).map(({ errorCode, output }) => errorCode ?? output)]).toEqual([
    ...["completed", "A.", "subagent-failed", "bad-subagent", "bad-subagent", "bad-input", "B."],
  ]);
  expect(host.getEvents("subagent.started").map(({ thread }) => thread.name)).toEqual(["a", "broken", "agent-3"]);
});

test("hooks and approvals identify each of the overlapping subagents", async () => {
  const barrier = createBarrier(2);
  const touchFile = (name) => [createBashCall(`touch ${name}`, { dangerouslyDisableSandbox: true }), "Done."];
  const printIdentity = `jq -c '{systemMessage: ([.hook_event_name, .agent_id, .tool_input.command] | join(" "))}'`;
  const host = createTestHost(
    scriptAgents({ main: [createAgentCalls("a", "b"), "Done."], a: touchFile("a"), b: touchFile("b") }),
    {
      hooks: { SubagentStart: printIdentity, PreToolUse: printIdentity, SubagentStop: printIdentity },
      approve: ({ threadId }) => barrier().then(() => threadId === host.getEvents("subagent.started")[1].thread.id),
    },
  );
  await host.run("main");
  expect([existsSync(host.path("a")), existsSync(host.path("b"))]).toEqual([false, true]);
  for (const { thread } of host.getEvents("subagent.started")) {
    expect(viewOf(host.session.readThread(thread.id).events)[0].messages).toEqual([
      `SubagentStart ${thread.id}`,
      `PreToolUse ${thread.id} touch ${thread.name}`,
      `SubagentStop ${thread.id}`,
    ]);
  }
});

test.each(["PreToolUse", "PostToolUse"])(
  "a %s hook that stops the turn interrupts the other subagents",
  async (event) => {
    const stop = createPrintCommand({ continue: false, stopReason: "Enough." });
    const host = createTestHost(scriptAgents({ main: [createAgentCalls("a", "b")], a: [waitForever], b: ["B."] }), {
      hooks: { [event]: `if grep -q '"name":"b"'; then ${stop}; fi` },
    });
    const { thread, status, reason } = await host.run("main");
    expect([status, reason, listToolItems(thread)[0].outcome]).toEqual(["stopped", "Enough.", "cancelled"]);
    expect(host.getEvents("subagent.ended").at(-1)).toMatchObject({ thread: { name: "a" }, status: "interrupted" });
  },
);

test("concurrent edits of one file are all kept", async () => {
  const barrier = createBarrier(3);
  const editFile = (name) => [
    () => barrier().then(() => ({ tool: "Edit", input: { file_path: "f", old_string: name, new_string: "x" } })),
    "Done.",
  ];
  const host = createTestHost(
    scriptAgents({
      main: [createAgentCalls("a", "b", "c"), "Done."],
      a: editFile("a"),
      b: editFile("b"),
      c: editFile("c"),
    }),
  );
  host.write({ f: "a b c" });
  await host.run("main");
  expect(host.read("f")).toBe("x x x");
});

test("after a crash, resuming keeps a finished subagent's result and ends the turn of an unfinished one", async () => {
  const worker = `
    import { createSession } from "hookcell";
    import { scriptedModel } from "hookcell/testing";
    const replies = { main: ${JSON.stringify(createAgentCalls("a", "b"))}, a: { tool: "hang" }, b: "From b." };
    const hanging = Promise.withResolvers();
    const session = createSession({
      cwd: process.argv[1],
      model: scriptedModel(async ({ messages: [{ text }] }) => (text === "b" && (await hanging.promise), replies[text])),
      onEvent: ({ type }) => type === "tool.finished" && process.kill(process.pid, "SIGKILL"),
    });
    const thread = await session.startThread({
      dynamicTools: [{ name: "hang", description: "", inputSchema: {} }],
      onDynamicCall: () => new Promise(() => hanging.resolve()),
    });
    await thread.run("main");`;
  const host = createTestHost([], { extensions: [starter] });
  const options = { cwd: ROOT, env: host.env, extendEnv: false, reject: false };
  const exit = await execa(process.execPath, ["--input-type=module", "-e", worker, host.project], options);
  expect(exit).toMatchObject({ signal: "SIGKILL", stderr: "" });

  const thread = await host.session.resumeThread(host.session.listThreads()[0].id);
  expect(listToolItems(thread)).toMatchObject([{ errorCode: "crash" }, { outcome: "completed", output: "From b." }]);
  const [, ...subagents] = host.session.api(starter).listTree(thread.id);
  expect(subagents).toMatchObject([
    { name: "a", state: "closed" },
    { name: "b", state: "closed" },
  ]);
  expect(subagents.flatMap(({ thread }) => viewOf(host.session.readThread(thread.id).events))).toMatchObject([
    { running: [], end: { reason: "crash" } },
    { end: { status: "completed" } },
  ]);
  const fork = await host.session.forkThread(thread.id);
  expect(host.session.api(starter).listTree(fork.id)).toMatchObject([{ name: "main", thread: { id: fork.id } }]);
});

test("an extension's tool runs subagents concurrently, and a subagent cannot start another", async () => {
  const barrier = createBarrier(2);
  const fanOut = createExtension("fan-out", ({ threads }) => ({
    tools: () => [
      createTool("fan_out", async ({ thread, signal }) => {
        const requests = [{ prompt: "a" }, { prompt: "b", name: "critic", kind: "review" }];
        const results = await Promise.all(
          requests.map((request) => threads.runSubagent(thread.id, { ...request, signal })),
        );
        return results.map(({ name, status, reply }) => `${name} ${status} ${reply}`).join(", ");
      }),
    ],
  }));
  const host = createTestHost(
    scriptAgents({
      main: [{ tool: "fan_out" }, "Done."],
      a: [{ tool: "fan_out" }, () => barrier().then(() => "A.")],
      b: [({ tools }) => barrier().then(() => `${tools}`)],
    }),
    { extensions: [fanOut] },
  );
  await host.run("main");
  expect(host.getToolCalls()).toMatchObject([
    { errorCode: "bad-subagent" },
    { output: "agent-1 completed A., critic completed Bash,Read" },
  ]);
});

test("a subagent that an extension starts between turns keeps the thread unsettled, and ends when it closes", async () => {
  const host = createTestHost(scriptAgents({ a: [waitForever] }), { extensions: [starter] });
  const thread = await host.session.startThread();
  const { runSubagent } = host.session.api(starter);
  for (const request of [{ prompt: " " }, { prompt: "a", kind: "internal" }, { prompt: "a", name: "a\n" }])
    await expect(runSubagent(thread.id, request)).rejects.toMatchObject({ code: "bad-subagent" });
  const result = runSubagent(thread.id, { prompt: "a" });
  const firstToFinish = Promise.race([thread.settled(), waitUntil(() => host.model.requests.length === 1)]);
  expect(await firstToFinish).toBe(true);
  await thread.close();
  expect(host.events.slice(-2).map(({ type }) => type)).toEqual(["subagent.ended", "thread.closed"]);
  expect(await result).toMatchObject({ status: "interrupted", reason: "shutdown" });
});
