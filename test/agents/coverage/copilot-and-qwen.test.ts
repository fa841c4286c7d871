import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { resolvePackagePath } from "../../../system/package.ts";
import { createHooksConfig } from "../../support/environment.ts";
import { expectSuccess } from "../support.ts";
import { createCoverageFixture, HOOKCELL } from "./fixture.ts";

const MCP_GUARD = `grep -q '"tool_name":"mcp__my-db__drop-table"' || exit 0; echo No drops >&2; exit 2`;
const SEARCH_GUARD = `grep -q '"toolName":"rg"' && echo '{"permissionDecision":"deny","permissionDecisionReason":"No searches"}'; exit 0`;

const HELPER_GUARD = `import { on } from "./hook.mjs";
on("PreToolUse", ({ tool_input }) => tool_input.file_path?.endsWith("forbidden") && { block: "The helper says no" });`;

async function createFixture(agent) {
  const fixture = await createCoverageFixture(agent);
  // Only the owner of the shared package cache can unpack Copilot CLI there.
  if (agent === "copilot") await expectSuccess(fixture.runAsRoot(["copilot", "--no-auto-update", "help"]));
  const args = [resolvePackagePath("test/fixtures/mcp-database.mjs"), fixture.project];
  fixture.write({
    "~/.config/hookcell/hooks.json": createHooksConfig("PreToolUse", MCP_GUARD, { matcher: "mcp__my-db__.*" }),
  });
  return { ...fixture, mcpServers: { "my-db": { command: "node", args } } };
}

/** Returns the runner that `list` gives each of the probes `names`. */
async function listRunners(fixture, names, env = {}) {
  const { stdout } = await fixture.run([...HOOKCELL, "list", "--json", "--host", fixture.agent], env);
  const listing = JSON.parse(stdout);
  const hooks = listing.hooks ?? listing;
  return names.map((name) => hooks.find(({ command }) => command.includes(`probe:${name};`))?.runner);
}

async function installGateway(fixture) {
  await fixture.runHookcell("install", fixture.agent, "--yes");
  await fixture.runHookcell("trust", "--all", "--yes");
}

test("in Copilot CLI, an ordinary user's guards see MCP tools and rg, and list names who runs the other hooks", async () => {
  const fixture = await createFixture("copilot");
  fixture.write({
    "~/.copilot/mcp-config.json": { mcpServers: fixture.mcpServers },
    "~/.copilot/hooks/search.json": { version: 1, hooks: { preToolUse: [{ type: "command", bash: SEARCH_GUARD }] } },
    "~/plugin/plugin.json": { name: "probe", version: "1.0.0" },
    "~/plugin/hooks/hooks.json": createHooksConfig("UserPromptSubmit", fixture.createProbe("plugin")),
    "~/other/plugin.json": { name: "other", version: "1.0.0" },
    "~/other/hooks.json": {
      version: 1,
      hooks: { userPromptSubmitted: [{ type: "command", bash: fixture.createProbe("other") }] },
    },
    ".claude/settings.json": createHooksConfig("UserPromptSubmit", fixture.createProbe("project")),
  });
  for (const name of ["~/plugin", "~/other"])
    await expectSuccess(fixture.run(["copilot", "plugin", "install", fixture.path(name)]));
  await installGateway(fixture);
  const names = ["plugin", "other", "project"];
  const options = { prefix: ["env", "COPILOT_ALLOW_ALL=1", "COPILOT_MODEL=gpt-5.4"] };
  const calls = ["my-db-drop-table", "my-db-read_row"].map((tool) => ({ tool, input: {} }));

  const { requests } = await fixture.runTurn([...calls, { tool: "rg", input: { pattern: "text" } }], options);
  expect.soft(["drop-table", "read_row"].filter(fixture.exists)).toEqual(["read_row"]);
  expect.soft(requests.at(-1).match(/No drops|No searches/g)).toEqual(["No drops", "No searches"]);
  expect.soft(names.map(await fixture.readRunners())).toEqual([["agent"], ["agent"], []]);
  expect.soft(await listRunners(fixture, names, { COPILOT_ALLOW_ALL: "1" })).toEqual(["agent", "agent", "none"]);

  const config = JSON.parse(fixture.read("~/.copilot/config.json").replace(/^\/\/.*/gm, ""));
  fixture.write({ "~/.copilot/config.json": { ...config, trustedFolders: [fixture.home] } });
  await fixture.runTurn([], options);
  expect.soft((await fixture.readRunners())("project")).toEqual(["agent"]);
  expect.soft(await listRunners(fixture, ["project"], { COPILOT_ALLOW_ALL: "1" })).toEqual(["agent"]);

  const { exitCode, stderr } = await fixture.run([...HOOKCELL, "exec", "--", "copilot"]);
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining("no flag or variable")]);
});

test("a guard that uses the helper blocks a file tool in Copilot CLI alone", async () => {
  const fixture = await createFixture("copilot");
  fixture.write({
    "~/guard/hook.mjs": readFileSync(resolvePackagePath("dist/hook.js"), "utf8"),
    "~/guard/guard.mjs": HELPER_GUARD,
    [fixture.settings]: createHooksConfig("PreToolUse", "node ~/guard/guard.mjs"),
  });
  const names = ["forbidden", "fine"];
  const calls = names.map((name) => ({ tool: "create", input: { path: fixture.path(name), file_text: "text" } }));
  const { requests } = await fixture.runTurn(calls);
  expect(names.filter(fixture.exists)).toEqual(["fine"]);
  expect(requests[1]).toContain("The helper says no");
});

test("in Qwen Code, exec keeps an ordinary user's guard on, and list names who runs the other hooks", async () => {
  const fixture = await createFixture("qwen");
  const projectSettings = createHooksConfig("UserPromptSubmit", fixture.createProbe("project"));
  fixture.write({
    [fixture.settings]: { mcpServers: fixture.mcpServers, security: { folderTrust: { enabled: false } } },
    "~/.qwen/extensions/probe/qwen-extension.json": { name: "probe", version: "1.0.0" },
    "~/.qwen/extensions/probe/hooks/hooks.json": createHooksConfig("UserPromptSubmit", fixture.createProbe("plugin")),
    ".qwen/settings.json": projectSettings,
  });
  await installGateway(fixture);
  const names = ["plugin", "project"];
  expect.soft(await listRunners(fixture, names)).toEqual(["agent", "none"]);

  fixture.write({ ".qwen/settings.json": { ...projectSettings, disableAllHooks: true } });
  const calls = ["drop-table", "read_row"].map((name) => ({ tool: `mcp__my-db__${name}`, input: {} }));
  const { requests, output } = await fixture.runTurn(calls, { prefix: [...HOOKCELL, "exec", "--"] });
  expect.soft(["drop-table", "read_row"].filter(fixture.exists), output).toEqual(["read_row"]);
  expect.soft(requests.at(-1).match(/No drops/g)).toHaveLength(1);
  expect.soft(output).toMatch(/runs hook \w+ in \S+hooks.json itself/);
  expect.soft(names.map(await fixture.readRunners())).toEqual([["agent"], []]);

  const settings = JSON.parse(fixture.read(fixture.settings));
  fixture.write({
    [fixture.settings]: { ...settings, security: { folderTrust: { enabled: true } } },
    "~/.qwen/trustedFolders.json": { [fixture.project]: "TRUST_FOLDER" },
    ".qwen/settings.json": projectSettings,
  });
  await fixture.runTurn([]);
  expect((await fixture.readRunners())("project")).toEqual(["agent"]);
  expect(await listRunners(fixture, ["project"])).toEqual(["agent"]);
});
