import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { createInterface } from "node:readline";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { startService, TOOL_NAME } from "../extensions/apps/service.ts";
import { CLI, createHooksConfig, createTestEnvironment } from "../support/environment.ts";
import { startProviderServer } from "../support/providers.ts";
import { createRpcClient } from "../support/rpc.ts";

const getModelFlags = ({ url }) => ["--model", "compatible/m", "--base-url", url];
const createCall = (tool, input = {}) => ({ tool, args: JSON.stringify(input) });

/** Configures one app, and logs in through the command line. */
async function createLoggedInFixture(extraConfig = "") {
  const [fixture, service] = [createTestEnvironment(), await startService()];
  const config = `[extensions.apps]\nenabled = true\nservers.tracker.url = "${service.url}"\n${extraConfig}`;
  fixture.write({ "~/.config/hookcell/config.toml": config });
  const login = fixture.cli(["apps", "login", "tracker"]);
  createInterface({ input: login.stderr }).on("line", (line) => line.startsWith("http") && fetch(line));
  expect(await login).toMatchObject({ exitCode: 0, stdout: "Logged in to tracker." });
  return { ...fixture, service };
}

test("run calls an app under hooks, renews its token across a resume, and keeps tokens in one private file", async () => {
  const { cli, write, home, path, service } = await createLoggedInFixture('[extensions.mcp]\nallow = ["mcp__*"]');
  const databasePath = path("~/.local/state/hookcell/extensions/apps/apps.sqlite");
  const { hooks } = createHooksConfig("PreToolUse", "echo No erasing. >&2; exit 2", {
    matcher: "mcp__hookcell-app-.*__erase",
  });
  const auditCommand = `if { cat; env; cat ${databasePath}; } 2>&1 | grep -q 'SECRE[T]'; then echo Leaked. >&2; exit 2; fi`;
  write({
    "~/.config/hookcell/hooks.json": { hooks: { ...hooks, ...createHooksConfig("PostToolUse", auditCommand).hooks } },
  });
  await cli(["trust", "--all", "--yes"]);
  const provider = await startProviderServer([
    createCall(TOOL_NAME),
    createCall("mcp__hookcell-app-tracker__erase"),
    createCall("Bash", { command: `cat ${databasePath}` }),
    { text: "Done." },
    createCall(TOOL_NAME),
    { text: "Done." },
  ]);
  const first = await cli(["run", "Go.", ...getModelFlags(provider)]);
  service.accessToken = undefined;
  const second = await cli([
    "run",
    "Again.",
    "--json",
    "--resume",
    /^Thread (\S+)/.exec(first.stderr)[1],
    ...getModelFlags(provider),
  ]);

  expect([first.exitCode, second.exitCode, service.callCount, service.grants.length]).toEqual([0, 0, 2, 2]);
  const results = provider.requests
    .at(-1)
    .body.messages.flatMap(({ role, content }) => (role === "tool" ? content : []));
  const expectedResults = [
    /^You are \[masked token\]\.$/,
    /No erasing/,
    /No such file|denied/,
    /^You are \[masked token\]\.$/,
  ];
  expect(results).toEqual(expectedResults.map((pattern) => expect.stringMatching(pattern)));
  expect(JSON.stringify([provider.requests, first.stderr, second.stdout])).not.toContain("SECRET-");
  expect(second.stdout).toContain('"event":"PostToolUse","outcome":"proceed"');
  const listFilesWithTokens = () =>
    readdirSync(home, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map(({ parentPath, name }) => join(parentPath, name))
      .filter((file) => readFileSync(file).includes("SECRET-"))
      .map((file) => [relative(home, file), statSync(file).mode & 0o777]);
  expect(listFilesWithTokens()).toEqual([[relative(home, databasePath), 0o600]]);

  expect(JSON.parse((await cli(["apps", "list", "--json"])).stdout)).toEqual([
    { name: "tracker", url: service.url, state: "logged-in" },
  ]);
  expect(await cli(["apps", "logout", "tracker"])).toMatchObject({ exitCode: 0, stderr: "" });
  expect([listFilesWithTokens(), service.refreshToken]).toEqual([[], undefined]);
});

test("serve asks before an app's call, renews its token, and reports a revoked login", async () => {
  const { project, env, service } = await createLoggedInFixture();
  const provider = await startProviderServer([1, 2, 3].flatMap(() => [createCall(TOOL_NAME), { text: "Done." }]));
  const child = execa(process.execPath, [CLI, "serve", ...getModelFlags(provider)], {
    cwd: project,
    env,
    extendEnv: false,
    reject: false,
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const client = createRpcClient((text) => child.stdin.write(text), {
    "mcpServer/elicitation/request": () => ({ action: "accept" }),
  });
  createInterface({ input: child.stdout }).on("line", client.receive);
  await client.initialize();
  const threadId = await client.startThread();
  await client.runTurn(threadId);
  service.accessToken = undefined;
  await client.runTurn(threadId);
  service.revokeTokens();
  expect(await client.runTurn(threadId)).toMatchObject({ status: "completed" });

  const calls = client.getAllParams("item/completed").flatMap(({ item }) => (item.type === "mcpToolCall" ? item : []));
  expect(calls).toMatchObject([
    { status: "completed" },
    { status: "completed" },
    { status: "failed", errorCode: "mcp-auth" },
  ]);
  expect(client.getAllParams("mcpServer/elicitation/request")).toHaveLength(3);
  expect(client.getAllParams("mcpServer/startupStatus/updated").at(-1)).toMatchObject({
    name: "hookcell-app-tracker",
    failureReason: "reauthenticationRequired",
  });
  expect(JSON.stringify(client.received)).not.toContain("SECRET");
});

test.for([
  [["login", "tracker"], "Apps are off"],
  [["logout", "tracker"], 'no login for the app "tracker"'],
  [["login"], "Use list, login NAME or logout NAME"],
])("apps %j fails with its cause", async ([args, expectedMessage]) => {
  const result = await createTestEnvironment().cli(["apps", ...args]);
  expect(result).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(expectedMessage) });
});
