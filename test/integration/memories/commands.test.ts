import { createInterface } from "node:readline";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { CLI, createHooksConfig, createTestEnvironment } from "../../support/environment.ts";
import { createDeferred } from "../../support/host.ts";
import { startProviderServer } from "../../support/providers.ts";
import { createRpcClient } from "../../support/rpc.ts";

const CONFIG_PATH = "~/.config/hookcell/config.toml";
const ANSWER = { text: JSON.stringify({ notes: [{ text: "Tests run with make check.", scope: "project" }] }) };

const isLearning = ({ body }) => JSON.stringify(body.messages[0]).includes("finished conversation");

/** Enables `history` and `memories`. `learn` answers the learning requests, and `replies` the others. */
async function createFixture({ learn = () => ANSWER, replies = [] } = {}) {
  const fixture = createTestEnvironment();
  fixture.write({ [CONFIG_PATH]: "[extensions.memories]\nenabled = true\n[extensions.history]\nenabled = true\n" });
  const server = await startProviderServer((request) =>
    isLearning(request) ? learn() : (replies.shift() ?? { text: "Done." }),
  );
  const modelFlags = ["--model", "compatible/m", "--base-url", server.url];
  const spawnCli = (...args) => {
    const options = { cwd: fixture.project, env: fixture.env, extendEnv: false, reject: false };
    const child = execa(process.execPath, [CLI, ...args, ...modelFlags], options);
    onTestFinished(() => void child.kill("SIGKILL"));
    return child;
  };
  return {
    ...fixture,
    replies,
    countLearningRequests: () => server.requests.filter(isLearning).length,
    getLastTurnText: () => JSON.stringify(server.requests.findLast((request) => !isLearning(request)).body.messages),
    async run(...args) {
      const result = await fixture.cli(["run", "Go.", ...args, ...modelFlags]);
      expect(result.exitCode, result.stderr).toBe(0);
      return { ...result, id: /^Thread (\S+)/.exec(result.stderr)?.[1] };
    },
    async serve() {
      const child = spawnCli("serve");
      const client = createRpcClient((text) => child.stdin.write(text));
      createInterface({ input: child.stdout }).on("line", client.receive);
      await client.initialize();
      return { ...client, child };
    },
  };
}

test("run learns from the previous thread, and the user lists, edits and deletes the note", async () => {
  const { run, cli, write, getLastTurnText } = await createFixture();
  const first = await run();
  expect((await run()).stderr).toContain(`Learned 1 note(s) from thread ${first.id}`);
  expect((await cli(["memories"])).stdout).toBe("1  project  Tests run with make check.");
  expect((await cli(["memories", "edit", "1", "Tests run with make test."])).exitCode).toBe(0);
  await run();
  expect(getLastTurnText()).toContain("1. (project) Tests run with make test.");

  write({ [CONFIG_PATH]: "" });
  expect(JSON.parse((await cli(["memories", "list", "--all", "--json"])).stdout)).toMatchObject([
    { threadId: first.id },
  ]);
  expect((await cli(["memories", "delete", "1"])).stdout).toBe("Deleted note 1.");
  const failures = await Promise.all(
    [
      ["delete", "1"],
      ["delete", "x"],
      ["edit", "1"],
    ].map((args) => cli(["memories", ...args])),
  );
  expect(failures.map(({ failed, stderr }) => failed && stderr)).toEqual(
    ["There is no note 1.", 'got "x"', 'got "edit 1"'].map((text) => expect.stringContaining(text)),
  );
});

test("run reports a failure to learn as a warning, and not as a failed turn", async () => {
  const { run } = await createFixture({ learn: () => ({ status: 401, body: "Bad key." }) });
  await run();
  const { stderr } = await run();
  expect(stderr).toMatch(/Nothing was learned.*Bad key/);
  expect(stderr).not.toContain("Turn failed");
});

test("two processes learn a thread once, and a signal ends the wait for learning and frees the thread", async () => {
  const answer = createDeferred();
  const { run, cli, serve, countLearningRequests } = await createFixture({ learn: () => answer });
  const first = await run();
  const client = await serve();
  await client.startThread();
  await expect.poll(countLearningRequests).toBe(1);
  const second = await run();
  expect(countLearningRequests()).toBe(1);
  await cli(["thread", "delete", second.id]);

  client.child.kill("SIGTERM");
  await client.waitForParams("warning", ({ message }) => message.includes("Waiting up to 30 s"));
  client.child.kill("SIGTERM");
  expect((await client.child).exitCode).toBe(0);
  answer.resolve(ANSWER);
  expect((await run()).stderr).toContain(`Learned 1 note(s) from thread ${first.id}`);
});

test("serve reports learning and its failure, and its threads use both extensions' tools", async () => {
  const answers = [{ status: 401, body: "Bad key." }, ANSWER];
  const { serve, replies, getLastTurnText } = await createFixture({ learn: () => answers.shift() });
  const client = await serve();
  const finishThread = async () => {
    const threadId = await client.startThread();
    expect((await client.runTurn(threadId)).status).toBe("completed");
    await client.call("thread/unsubscribe", { threadId });
    return threadId;
  };
  const firstId = await finishThread();
  const secondId = await finishThread();
  expect(await client.waitForParams("memories/failed")).toMatchObject({ sourceThreadId: firstId, code: "no-answer" });
  const threadId = await client.startThread();
  expect(await client.waitForParams("memories/learned")).toEqual({ threadId, sourceThreadId: secondId, noteCount: 1 });

  replies.push({ tool: "notes_write", args: '{"name":"plan","text":"step A"}' });
  await client.runTurn(threadId, "The port is 8731.");
  await client.call("thread/compact/start", { threadId });
  await expect.poll(() => client.getAllParams("turn/completed")).toHaveLength(4);
  replies.push(
    { tool: "history_search", args: '{"query":"port is"}' },
    { tool: "memories_search", args: '{"query":"make"}' },
  );
  await client.runTurn(threadId);
  expect(getLastTurnText()).toMatch(/step A.*port is 8731.*make check/);
  expect(client.getAllParams("item/completed").flatMap(({ item }) => item.namespace ?? [])).toEqual([
    "history",
    "history",
    "memories",
  ]);
});

test("a hook guards the tools of both extensions under run", async () => {
  const replies = ["history_search", "memories_search"].map((tool) => ({ tool, args: '{"query":"Go"}' }));
  const { run, cli, write } = await createFixture({ replies });
  const hooks = createHooksConfig("PreToolUse", "echo No. >&2; exit 2", { matcher: ".*_search" });
  write({ "~/.config/hookcell/hooks.json": hooks });
  await cli(["trust", "--all", "--yes"]);
  const events = (await run("--json")).stdout.split("\n").map((line) => JSON.parse(line));
  expect(events.flatMap(({ item }) => item?.outcome ?? [])).toEqual(["blocked", "blocked"]);
});

test("thread delete refuses a thread that another process has open, and later deletes it with its notes", async () => {
  const { run, serve, cli, write } = await createFixture();
  const { id } = await run();
  await run();
  const client = await serve();
  await client.call("thread/resume", { threadId: id });
  const refused = await cli(["thread", "delete", id]);
  expect([refused.exitCode, refused.stderr]).toEqual([1, expect.stringContaining("is open in another session")]);
  await client.call("thread/unsubscribe", { threadId: id });
  await client.waitForParams("memories/learned");

  write({ [CONFIG_PATH]: "" });
  expect((await cli(["thread", "list"])).stdout).toMatch(new RegExp(`^${id} .* Go\\.$`, "m"));
  expect((await cli(["thread", "delete", id])).stdout).toBe(`Deleted thread ${id}.`);
  expect((await cli(["thread", "--all", "--json"])).stdout).not.toContain(id);
  expect((await cli(["memories"])).stdout).toBe("There are no notes.");
  expect((await cli(["thread", "delete"])).stderr).toContain('Expected "list" or "delete ID", got "delete".');
});
