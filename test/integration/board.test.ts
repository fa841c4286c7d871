import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { CLI, createTestEnvironment } from "../support/environment.ts";
import { createDeferred } from "../support/host.ts";
import { startProviderServer } from "../support/providers.ts";
import { createRpcClient } from "../support/rpc.ts";
import { createAgentCalls, createBarrier, scriptAgents } from "../support/subagents.ts";
import { startInTmux } from "../support/tmux.ts";

const CONFIG = { "~/.config/hookcell/config.toml": "[extensions.board]\nenabled = true" };

const createCall = (tool, input = {}) => ({ tool, args: JSON.stringify(input) });

/** Returns the Chat Completions stream of one reply with an `Agent` call for each of `names`. */
function createAgentReply(...names) {
  const toolCalls = createAgentCalls(...names).calls.map(({ tool, input }, index) => ({
    index,
    id: `agent_${index}`,
    type: "function",
    function: { name: tool, arguments: JSON.stringify(input) },
  }));
  const choices = [{ index: 0, delta: { tool_calls: toolCalls }, finish_reason: "tool_calls" }];
  return { chunks: [{ id: "reply", choices, usage: { prompt_tokens: 100, completion_tokens: 7 } }] };
}

/** Starts a model server that answers each thread from `scripts`, and returns it with the flags that select it. */
async function startModel(scripts) {
  const getFirstMessage = ({ body }) => body.messages.find(({ role }) => role === "user").content;
  const server = await startProviderServer(scriptAgents(scripts, getFirstMessage));
  return { ...server, flags: ["--model", "compatible/m", "--base-url", server.url] };
}

/** Each subagent can finish only while the other is running. */
function startBoardModel() {
  const [started, answered] = [createBarrier(2), createBarrier(2)];
  return startModel({
    main: [createAgentReply("asker", "expert"), createCall("board_read", { id: 9 }), { text: "Done." }],
    asker: [
      () => started().then(() => createCall("board_post", { channel: "api", text: "Port?", notify: ["expert"] })),
      () => answered().then(() => createCall("board_read", { id: 2 })),
      ({ body }) => ({ text: body.messages.findLast(({ role }) => role === "tool").content }),
    ],
    expert: [
      () => started().then(() => createCall("board_wait")),
      createCall("board_post", { topic: 1, text: "8080" }),
      () => answered().then(() => ({ text: "Answered." })),
    ],
  });
}

test("in hookcell run, overlapping subagents use the board, and each line names its subagent", async () => {
  const { cli, write } = createTestEnvironment();
  write(CONFIG);
  const { exitCode, stdout, stderr } = await cli(["run", "main", ...(await startBoardModel()).flags]);
  expect([exitCode, stdout]).toEqual([0, "Done."]);
  expect(stderr).toContain('  [asker] ● board_post {"channel":"api"');
  expect(stderr).toContain('  [expert]   {"id":1,"channel":"api","topic":1,"author":"asker","text":"Port?"}');
  expect(stderr).toContain("● Result of asker\n  Post 2 by expert in api, in reply to topic 1:\n  8080\n");
  expect(stderr).toMatch(/Result of asker.*Result of expert\n {2}Answered\./s);
});

test("--concurrent-subagents 1 runs the subagents in turn", async () => {
  const { flags } = await startModel({
    main: [createAgentReply("a", "b"), { text: "Done." }],
    a: [{ text: "A." }],
    b: [{ text: "B." }],
  });
  const { stderr } = await createTestEnvironment().cli(["run", "main", "--concurrent-subagents", "1", ...flags]);
  expect(stderr.match(/\[\w\] \w+/g)).toEqual(["[a] Started", "[a] Ended", "[b] Started", "[b] Ended"]);
});

test("in hookcell serve, overlapping subagents are named threads, and a board error has its code", async () => {
  const { write, project, env } = createTestEnvironment();
  write(CONFIG);
  const args = [CLI, "serve", ...(await startBoardModel()).flags];
  const child = execa(process.execPath, args, { cwd: project, env, extendEnv: false, reject: false });
  onTestFinished(() => void child.kill("SIGKILL"));
  const client = createRpcClient((text) => child.stdin.write(text));
  createInterface({ input: child.stdout }).on("line", client.receive);
  await client.initialize();
  const threadId = await client.startThread();
  expect((await client.runTurn(threadId, "main")).status).toBe("completed");

  const subagents = client.getAllParams("thread/started").filter(({ thread }) => thread.parentThreadId === threadId);
  expect(subagents.map(({ thread }) => thread.agentNickname)).toEqual(["asker", "expert"]);
  const listItems = (method) => client.getAllParams(method).flatMap(({ item }) => (item.tool ? item : []));
  const listIds = (method) => listItems(method).map(({ id }) => id);
  expect(listIds("item/started").sort()).toEqual(listIds("item/completed").sort());
  expect((await client.readTurns(threadId))[0].items.filter(({ tool }) => tool)).toMatchObject([
    { tool: "Agent", contentItems: [{ text: expect.stringContaining("8080") }] },
    { tool: "Agent", contentItems: [{ text: "Answered." }] },
    { namespace: "board", tool: "board_read", errorCode: "board-not-found" },
  ]);
});

test.for([
  ["an interactive run", "run", ["main", "Enter"]],
  ["a headless run", "run main", []],
])("%s asks for one subagent's approval at a time, and delays the other's output", async ([, command, keys]) => {
  const fixture = createTestEnvironment();
  const [firstQuestion, secondRequest] = [createDeferred(), createDeferred()];
  const touchFile = (name) => createCall("Bash", { command: `touch ${name}`, dangerouslyDisableSandbox: true });
  const { flags } = await startModel({
    main: [createAgentReply("a", "b"), { text: "All done." }],
    a: [touchFile("a"), { text: "A." }],
    b: [
      () => firstQuestion.then(() => createCall("Bash", { command: "echo unrelated" })),
      () => secondRequest.resolve() ?? touchFile("b"),
      { text: "B." },
    ],
  });
  const terminal = await startInTmux(fixture, `${process.execPath} ${CLI} ${command} ${flags.join(" ")}`);
  if (keys.length > 0) await terminal.waitFor(/>$/).then(() => terminal.sendKeys(...keys));
  await terminal.waitFor(/\[a\] +command: touch a.*Allow it\? \[y\/N\]$/s);
  firstQuestion.resolve();
  await secondRequest;
  expect(await terminal.readScreen()).not.toContain("unrelated");
  await terminal.sendKeys("n", "Enter");
  await terminal.waitFor(/\[b\] +unrelated.*\[b\] +command: touch b.*Allow it\? \[y\/N\]$/s);
  await terminal.sendKeys("y", "Enter");
  await terminal.waitFor(/All done\./);
  expect(["a", "b"].map((name) => existsSync(fixture.path(name)))).toEqual([false, true]);
});
