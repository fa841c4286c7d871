import { existsSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test, vi } from "vitest";
import tourTurn from "../../examples/tour/turn.ts";
import { CLI, createHooksConfig, createTestEnvironment, ROOT } from "../support/environment.ts";
import { startProviderServer } from "../support/providers.ts";

const getModelFlags = ({ url }) => ["--model", "compatible/m", "--base-url", url];
const createBashCall = (input) => ({ tool: "Bash", args: JSON.stringify(input) });

test("a run prints the reply on stdout and the rest on stderr, and can be resumed from stdin's prompt", async () => {
  const { cli, write, read } = createTestEnvironment();
  write({ ".hookcell/hooks.json": createHooksConfig("PreToolUse", "exit 2") });
  const server = await startProviderServer([
    createBashCall({ command: "echo hi > made" }),
    { text: "Done.\u001b[2J" },
    { text: "Again." },
  ]);
  const first = await cli(["run", ...getModelFlags(server)], { input: "Make it." });
  expect([first.exitCode, first.stdout, read("made")]).toEqual([0, "Done.\\u{1b}[2J", "hi\n"]);
  expect(first.stderr).toMatch(/Bash echo hi > made.*hookcell trust/s);

  const id = /^Thread (\S+)/.exec(first.stderr)[1];
  const second = await cli(["run", "--resume", id, "--json", ...getModelFlags(server)], { input: "More." });
  const events = second.stdout.split("\n").map((line) => JSON.parse(line));
  expect(events.find(({ type }) => type === "turn.ended")).toMatchObject({ threadId: id, reply: "Again." });
  expect(JSON.stringify(server.requests[2].body)).toContain("Make it.");
});

test("a resume does not wait for a stdin that stays open without data", async () => {
  const { cli, project, env } = createTestEnvironment();
  const server = await startProviderServer([{ text: "Done." }]);
  const id = /^Thread (\S+)/.exec((await cli(["run", "Go.", ...getModelFlags(server)])).stderr)[1];
  const options = { cwd: project, env, extendEnv: false };
  const { stderr } = await execa(process.execPath, [CLI, "run", "--resume", id, ...getModelFlags(server)], options);
  expect(stderr).toContain("No prompt received");
});

test("plan mode persists across a resume, until --no-plan", async () => {
  const { cli } = createTestEnvironment();
  const server = await startProviderServer(() => ({ text: "Done." }));
  const { stderr } = await cli(["run", "Plan.", "--plan", ...getModelFlags(server)]);
  const resume = ["run", "Go.", "--resume", /^Thread (\S+)/.exec(stderr)[1], ...getModelFlags(server)];
  await cli(resume);
  await cli([...resume, "--no-plan"]);
  const canWrite = ({ body }) => body.tools.some((tool) => tool.function.name === "Write");
  expect(server.requests.map(canWrite)).toEqual([false, false, true]);
});

test("a failed turn exits 1 and prints the error", async () => {
  const server = await startProviderServer([{ status: 401, body: "Bad key." }]);
  const { exitCode, stderr } = await createTestEnvironment().cli(["run", "Go.", ...getModelFlags(server)]);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining("status 401: Bad key.")]);
});

test("SIGINT interrupts the turn, and exits 130", async () => {
  const server = await startProviderServer([{ text: "Never ends.", hang: true }]);
  const subprocess = createTestEnvironment().cli(["run", "Go.", "--json", ...getModelFlags(server)]);
  await vi.waitUntil(() => server.requests.length > 0, 30_000);
  subprocess.kill("SIGINT");
  const { exitCode, stdout } = await subprocess;
  expect([exitCode, stdout]).toEqual([130, expect.stringContaining('"status":"interrupted","reason":"interrupt"')]);
});

test("a run closes its thread cleanly when the stdout pipe closes", async () => {
  const { cli, write, path } = createTestEnvironment();
  write({ ".hookcell/hooks.json": createHooksConfig("SessionEnd", "touch ended") });
  await cli(["trust", "--all", "--yes"]);
  const server = await startProviderServer(() => subprocess.stdout.destroy() && { text: "Never ends.", hang: true });
  const subprocess = cli(["run", "Go.", "--json", ...getModelFlags(server)], { buffer: false });
  expect([(await subprocess).exitCode, existsSync(path("ended"))]).toEqual([141, true]);
});

test("after the working directory is deleted, commands fail until a file write recreates it", async () => {
  const { cli, write, path } = createTestEnvironment();
  write({ "sub/file": "" });
  const server = await startProviderServer([
    createBashCall({ command: "rm -r ../sub" }),
    createBashCall({ command: "touch misplaced" }),
    { tool: "Write", args: JSON.stringify({ file_path: "file", content: "" }) },
    createBashCall({ command: "touch made" }),
    { text: "Done." },
  ]);
  const { stderr } = await cli(["run", "Go.", ...getModelFlags(server)], { cwd: path("sub") });
  expect(stderr).toContain("where commands start, is gone");
  expect(["misplaced", "sub/made"].map((name) => existsSync(path(name)))).toEqual([false, true]);
});

test("an edit that exceeds the file size limit leaves the file unchanged", async () => {
  const { cli, write, read } = createTestEnvironment();
  const before = "a\n".repeat(2 ** 18);
  write({ big: before });
  const input = { file_path: "big", old_string: "a", new_string: "b".repeat(20), replace_all: true };
  const server = await startProviderServer([{ tool: "Edit", args: JSON.stringify(input) }, { text: "Done." }]);
  const { stdout } = await cli(["run", "Go.", "--json", ...getModelFlags(server)], {
    prefix: ["prlimit", "--fsize=4000000"],
  });
  expect([stdout, read("big") === before]).toEqual([expect.stringContaining('"outcome":"failed"'), true]);
});

test.each([
  [["Go."], "--model"],
  [["--model", "openai/m"], "no prompt"],
  [[" ", "--model", "openai/m"], "no prompt"],
  [["Go.", "--model", "openai/m", "--context-window", "8k"], "whole number"],
  [["Go.", "--model", "openai/m", "--images", "maybe"], "yes or no"],
  [["Go.", "--model", "openai/m", "--resume", "none"], "no thread none"],
])("run %j is refused", async (args, expectedMessage) => {
  const { exitCode, stderr } = await createTestEnvironment().cli(["run", ...args]);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining(expectedMessage)]);
});

test("the tour's turn runs an approved guard and an extension", async () => {
  const { home, project, env, write, cli } = createTestEnvironment();
  write({ ".hookcell/hooks.json": createHooksConfig("PreToolUse", "! grep -q 'rm -rf' || { echo No. >&2; exit 2; }") });
  await cli(["trust", "--all", "--yes"]);
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  await tourTurn({ home, project, env });
  expect(log.mock.calls.join("\n")).toMatch(/\(scripted\).*block\. No\..*Write completed.*extension.*Assisted-by/s);
});

test("the embedding example runs, and loads no provider for its scripted model", async () => {
  const { project, env, write, path } = createTestEnvironment();
  write({
    "~/deny.mjs": `import { registerHooks } from "node:module";
      registerHooks({ resolve(name, context, next) {
        if (/^(ai|@ai-sdk\\/.*)$/.test(name)) throw new Error("loaded " + name);
        return next(name, context);
      } });`,
  });
  const args = ["--import", path("~/deny.mjs"), join(ROOT, "examples/embedding/main.ts")];
  const { stdout } = await execa(process.execPath, args, { cwd: project, env, extendEnv: false });
  expect(stdout).toMatch(/Bash completed\nI looked around\. \(scripted\)\ncompleted/);
});

test("fire loads none of the host's packages, and a run only its own provider", async () => {
  const { cli, path, read, write } = createTestEnvironment();
  write({ "~/hooks.json": createHooksConfig("PreToolUse", "true") });
  async function traceLoadedPackages(args) {
    const prefix = ["strace", "-o", path("~/trace"), "-e", "trace=openat", "-e", "status=successful"];
    expect((await cli(args, { prefix })).exitCode).toBe(0);
    return new Set(read("~/trace").match(/(?<=node_modules\/|dist\/vendor\/)(@[\w-]+\/)?[\w-]+/g));
  }
  expect([...(await traceLoadedPackages(["fire", "PreToolUse", "--config", path("~/hooks.json")]))]).toEqual([
    "better-sqlite3",
  ]);
  const run = await traceLoadedPackages([
    "run",
    "Go.",
    ...getModelFlags(await startProviderServer([{ text: "Done." }])),
  ]);
  const optional = ["ai-sdk-openai-compatible", "ai-sdk-openai", "ai-sdk-anthropic", "modelcontextprotocol-client"];
  expect(optional.filter((name) => run.has(name))).toEqual(["ai-sdk-openai-compatible"]);
});

test("a run uses the gateway, AGENTS.md and the output limit, and exits with 1 if the reply is cut off", async () => {
  const { project, env, write } = createTestEnvironment();
  write({ "AGENTS.md": "Indent with tabs." });
  const server = await startProviderServer([{ text: "Half of", truncated: true }]);
  const { origin } = new URL(server.url);
  // HTTPS_PROXY keeps a request for the public API on the loopback.
  const variables = { ANTHROPIC_BASE_URL: origin, ANTHROPIC_API_KEY: "fake-key", HTTPS_PROXY: origin };
  const args = [CLI, "run", "Go.", "--model", "anthropic/glm-5", "--max-output-tokens", "900"];
  const options = { cwd: project, env: { ...env, ...variables }, extendEnv: false, reject: false, stdin: "ignore" };
  const { exitCode, stdout, stderr } = await execa(process.execPath, args, options);
  expect([exitCode, stdout, stderr]).toEqual([1, "Half of", expect.stringContaining("cut off at its output limit")]);
  expect(server.requests[0].body).toMatchObject({
    max_tokens: 900,
    system: [{ text: expect.stringContaining("Indent with tabs.") }],
  });
});
