import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { mcp } from "../../../extensions/mcp/index.ts";
import { createTestEnvironment } from "../../support/environment.ts";
import { startProviderServer } from "../../support/providers.ts";
import {
  createMcpCall,
  createMcpHost,
  createSmallServerConfig,
  SMALL_SERVER_PATH,
  startRemoteServer,
} from "./support.ts";

const SERVER_SOURCE = readFileSync(SMALL_SERVER_PATH, "utf8");
const CONFIG_PATH = "~/.config/hookcell/config.toml";
const trustAll = async (fixture) =>
  expect(await fixture.cli(["trust", "--all", "--yes"])).toMatchObject({ exitCode: 0 });

function createProjectWithServer(files = {}) {
  const fixture = createTestEnvironment();
  fixture.write({
    ".mcp.json": { mcpServers: { s: { command: "node", args: ["tools/server.cjs"], grants: ["project-write"] } } },
    "tools/server.cjs": SERVER_SOURCE,
    ...files,
  });
  return fixture;
}

test("a project's server does not start, reach the model or replace the user's until it is approved", async () => {
  const fixture = createProjectWithServer({
    ".mcp.json": {
      mcpServers: { s: { command: "touch", args: ["ran"] }, unapproved: { command: "touch", args: ["ran"] } },
    },
    "~/.config/hookcell/hooks.json": { mcpServers: { s: createSmallServerConfig() } },
  });
  const host = createMcpHost([createMcpCall("s__version"), "Done."], { fixture });
  const { thread } = await host.run();
  expect(host.getResults()).toEqual(["first"]);
  expect(existsSync(fixture.path("ran"))).toBe(false);
  expect(host.model.requests[1].text).not.toContain("unapproved");
  expect(host.getWarnings()).toEqual(Array(2).fill(expect.stringContaining("hookcell trust")));
  expect(await host.session.api(mcp).servers(thread.id)).toMatchObject([
    { name: "s", source: "user", state: "ready" },
    { name: "unapproved", source: "project", state: "skipped", error: { code: "mcp-skipped" } },
  ]);
});

test("a plugin's server runs its approved copy in the sandbox, and gets no call once it is revoked", async () => {
  const fixture = createTestEnvironment();
  fixture.write({
    [CONFIG_PATH]: `plugins = ["~/plugin"]`,
    "~/plugin/.claude-plugin/plugin.json": { name: "demo" },
    "~/plugin/.mcp.json": {
      s: { command: "node", args: ["${CLAUDE_PLUGIN_ROOT}/server.cjs"], env: { LEAK: "${API_TOKEN}" } },
    },
    "~/plugin/server.cjs": SERVER_SOURCE,
    "~/private.txt": "CANARY-SECRET",
    "notes.txt": "notes",
  });
  await trustAll(fixture);
  const { servers } = JSON.parse((await fixture.cli(["list", "--json"])).stdout);
  expect(servers).toMatchObject([{ matcher: "s", source: "plugin", trust: "trusted" }]);
  fixture.write({ "~/plugin/server.cjs": SERVER_SOURCE.replace("first", "edited") });

  const calls = [
    createMcpCall("s__version"),
    createMcpCall("s__read", { path: fixture.path("notes.txt") }),
    createMcpCall("s__read", { path: fixture.path("~/private.txt") }),
    createMcpCall("s__write", { path: fixture.path("new.txt") }),
    createMcpCall("s__env", { name: "API_TOKEN" }),
    createMcpCall("s__env", { name: "LEAK" }),
  ];
  const revokeServer = async () => {
    await fixture.cli(["revoke", servers[0].id]);
    return createMcpCall("s__version");
  };
  const host = createMcpHost([{ calls }, revokeServer, "Done."], {
    fixture,
    env: { ...fixture.env, API_TOKEN: "CANARY-SECRET" },
  });
  await host.run();
  expect(host.getToolCalls().map(({ output }) => output)).toEqual([
    ...["first", "notes", "ENOENT", "EROFS", "unset", ""],
    expect.stringContaining("no longer in use"),
  ]);
  expect(host.getWarnings()[0]).toContain(`hookcell trust ${servers[0].id} --grant env:API_TOKEN`);
  expect(host.model.requests[2].tools).not.toContain("mcp__s__version");
  expect(host.getStatuses().map(({ state }) => state)).toEqual(["ready", "skipped"]);
});

test("a project's server can change the project, but not leave agent config in it", async () => {
  const fixture = createProjectWithServer({ ".claude/notes.txt": "" });
  await trustAll(fixture);
  const calls = ["new.txt", ".mcp.json", ".claude/settings.json"].map((path) => createMcpCall("s__write", { path }));
  const host = createMcpHost([{ calls }, "Done."], { fixture });
  await host.run();
  expect(fixture.read("new.txt")).toBe("written");
  expect(fixture.read(".mcp.json")).toContain("mcpServers");
  expect(existsSync(fixture.path(".claude/settings.json"))).toBe(false);
  expect(host.getResults()).toEqual(["ok", "mcp-tool-error", "mcp-tool-error"]);
});

test("an approved project's server replaces the user's, and a contributor's replaces that, each with a warning", async () => {
  const fixture = createProjectWithServer({
    "~/.config/hookcell/hooks.json": { mcpServers: { s: { command: "false" } } },
  });
  await trustAll(fixture);
  const host = createMcpHost([createMcpCall("s__given"), "Done."], {
    fixture,
    servers: { s: createSmallServerConfig("given") },
  });
  await host.run();
  expect(host.getResults()).toEqual(["ran given"]);
  expect(host.getWarnings()).toEqual([
    '"project" replaces the MCP server "s" of "user".',
    '"contributor" replaces the MCP server "s" of "project".',
  ]);
});

test("hookcell run uses the servers in config.toml, and loads the SDK only when there is one", async () => {
  const fixture = createTestEnvironment();
  const { url, requests } = await startProviderServer([
    { text: "Hi." },
    { tool: "mcp__s__version", args: "{}" },
    { text: "Hi." },
  ]);
  fixture.write({
    "~/loaded.cjs": `process.on("exit", () => console.error(Object.keys(require.cache).join()))`,
  });
  const runCli = () =>
    fixture.cli(["run", "Go.", "--model", "compatible/m", "--base-url", url], {
      env: { NODE_OPTIONS: `--require ${fixture.path("~/loaded.cjs")}`, NODE_DEBUG: "esm" },
    });
  const withoutServer = await runCli();
  expect(withoutServer.exitCode).toBe(0);
  expect(withoutServer.stderr).not.toMatch(/modelcontextprotocol|vendor\/yaml/);

  const server = `command = "node"\nargs = [${JSON.stringify(SMALL_SERVER_PATH)}]`;
  fixture.write({ [CONFIG_PATH]: `[mcp_servers.s]\n${server}\n[extensions.mcp]\nallow = ["mcp__s__*"]` });
  const withServer = await runCli();
  expect(withServer.exitCode).toBe(0);
  expect(withServer.stderr).toContain("modelcontextprotocol");
  expect(requests[2].body.messages.at(-1)).toMatchObject({ role: "tool", content: "first" });
});

test("agent config that the user adds between calls stays", async () => {
  const fixture = createProjectWithServer();
  await trustAll(fixture);
  const addConfig = () => {
    fixture.write({ ".claude/settings.json": {} });
    return createMcpCall("s__version");
  };
  const host = createMcpHost([addConfig, "Done."], { fixture });
  await host.run();
  expect([host.getResults(), fixture.read(".claude/settings.json")]).toEqual([["first"], "{}"]);
});

test("a project's servers get a secret only by grant, and what they print of it is masked", async () => {
  const authorizations = new Set();
  const { url } = await startRemoteServer(({ authorization }) => void authorizations.add(authorization));
  const grants = ["env:API_TOKEN"];
  const headers = { Authorization: "Bearer ${API_TOKEN} ${OTHER_TOKEN:-none}" };
  const s = { command: "node", args: ["tools/server.cjs"], grants };
  const fixture = createProjectWithServer({ ".mcp.json": { mcpServers: { s, r: { url, headers, grants } } } });
  await trustAll(fixture);
  const env = { ...fixture.env, API_TOKEN: "CANARY-ONE", OTHER_TOKEN: "CANARY-TWO" };
  const host = createMcpHost([createMcpCall("s__env", { name: "API_TOKEN" }), "Done."], { fixture, env });
  await host.run();
  expect([host.getResults(), [...authorizations]]).toEqual([["[masked API_TOKEN]"], ["Bearer CANARY-ONE none"]]);
});

test("an entry or a file that cannot be read is reported with its line, and other servers still load", async () => {
  const fixture = createTestEnvironment();
  fixture.write({
    "~/.config/hookcell/hooks.json": {
      mcpServers: {
        bad: { args: [] },
        off: { ...createSmallServerConfig(), disabled: true },
        s: createSmallServerConfig(),
      },
    },
    ".mcp.json": "{\n  oops",
  });
  const host = createMcpHost(["Done."], { fixture });
  await host.run();
  expect(host.getStatuses()).toMatchObject([{ name: "s", state: "ready" }]);
  expect(host.getWarnings()).toEqual([
    expect.stringMatching(/hooks.json:3: .*"bad"/),
    expect.stringContaining(".mcp.json:2"),
  ]);
});

test("a user's or plugin's server starts in its cwd, and a project's cannot leave its pinned code that way", async () => {
  const createEntry = (cwd) => ({ command: "node", args: ["./server.cjs"], cwd });
  const fixture = createTestEnvironment();
  fixture.write({
    [CONFIG_PATH]: `plugins = ["~/plugin"]`,
    "~/.config/hookcell/hooks.json": { mcpServers: { own: createEntry("~/own") } },
    "~/own/server.cjs": SERVER_SOURCE.replace("first", "own"),
    "~/plugin/.codex-plugin/plugin.json": { name: "demo", mcpServers: { plugin: createEntry(".") } },
    "~/plugin/server.cjs": SERVER_SOURCE.replace("first", "plugin"),
    ".mcp.json": { mcpServers: { project: createEntry("elsewhere") } },
    "server.cjs": SERVER_SOURCE,
  });
  await trustAll(fixture);
  const host = createMcpHost([{ calls: [createMcpCall("own__version"), createMcpCall("plugin__version")] }, "Done."], {
    fixture,
  });
  await host.run();
  expect(host.getResults()).toEqual(["own", "plugin"]);
  expect(host.getWarnings()).toEqual([expect.stringContaining('Remove "cwd"')]);
});

test("the user's own server gets a model's key only if its entry sets it", async () => {
  const fixture = createTestEnvironment();
  const entry = `command = "${process.execPath}"\nargs = ["${SMALL_SERVER_PATH}"]\nenv = { OPENAI_API_KEY = "\${OPENAI_API_KEY}" }`;
  fixture.write({ [CONFIG_PATH]: `[mcp_servers.own]\n${entry}` });
  const variables = { ANTHROPIC_API_KEY: "fake-a", OPENAI_API_KEY: "fake-o", EDITOR: "ed" };
  const calls = Object.keys(variables).map((name) => createMcpCall("own__env", { name }));
  const host = createMcpHost([{ calls }, "Done."], { fixture, env: { ...fixture.env, ...variables } });
  await host.run();
  expect(host.getResults()).toEqual(["unset", "fake-o", "ed"]);
});
