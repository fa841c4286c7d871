import { createInterface } from "node:readline";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { CLI, createTestEnvironment } from "../support/environment.ts";
import { createDeferred } from "../support/host.ts";
import { startProviderServer } from "../support/providers.ts";
import { createRpcClient } from "../support/rpc.ts";

async function startServer({ project, env }, url) {
  const args = [CLI, "serve", "--model", "compatible/m", "--base-url", url];
  const child = execa(process.execPath, args, { cwd: project, env, extendEnv: false, reject: false });
  onTestFinished(() => void child.kill("SIGKILL"));
  const client = createRpcClient((text) => child.stdin.write(text));
  createInterface({ input: child.stdout }).on("line", client.receive);
  await client.initialize();
  return { ...client, child };
}

test("after a crash a client resumes, and on SIGTERM the running turn finishes before the server exits", async () => {
  const environment = createTestEnvironment();
  const reply = createDeferred();
  const { url } = await startProviderServer([{ text: "Half a thought", hang: true }, () => reply]);
  const first = await startServer(environment, url);
  const threadId = await first.startThread();
  await first.startTurn(threadId, "One.");
  await first.waitForParams("item/agentMessage/delta");
  first.child.kill("SIGKILL");
  await first.child;

  const second = await startServer(environment, url);
  const { thread } = await second.call("thread/resume", { threadId });
  expect(thread.turns).toMatchObject([{ status: "interrupted", reason: "crash" }]);
  const { turn } = await second.startTurn(threadId, "Two.");
  process.kill(second.child.pid, "SIGTERM");
  while (!(await second.request("thread/list")).error);
  reply.resolve({ text: "Line\u2028break" });
  expect(await second.waitForTurnEnd(turn)).toMatchObject({
    status: "completed",
    items: [{ text: "Line\u2028break" }],
  });
  expect(await second.child).toMatchObject({ exitCode: 0, stderr: "" });
});

test("the thread closes cleanly when the client disconnects abruptly", async () => {
  const environment = createTestEnvironment();
  const reply = createDeferred();
  const { url } = await startProviderServer([() => reply]);
  const first = await startServer(environment, url);
  const threadId = await first.startThread();
  await first.startTurn(threadId, "One.");
  first.child.stdout.destroy();
  reply.resolve({ text: "Said to nobody." });
  expect(await first.child).toMatchObject({ exitCode: 0, stderr: "" });

  const input = [
    { id: 1, method: "initialize", params: { clientInfo: { name: "sh", version: "1" } } },
    { id: 2, method: "thread/read", params: { threadId, includeTurns: true } },
  ];
  const { stdout } = await environment.cli(["serve", "--model", "openai/m"], {
    input: input.map((message) => JSON.stringify(message)).join("\n"),
  });
  expect(JSON.parse(stdout.split("\n")[1]).result.thread.turns).toMatchObject([{ status: "completed" }]);
});
