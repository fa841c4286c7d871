import { expect, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { expectSuccess } from "../support.ts";
import { addPlugin, USER_SETTINGS, updateJson } from "./claude-files.ts";
import { createCoverageFixture, HOOKCELL } from "./fixture.ts";

const callSkill = (skill) => ({ tool: "Skill", input: { skill } });
const callSubagent = (subagent_type) => ({
  tool: "Agent",
  input: { subagent_type, description: "Test", prompt: "Go on.", run_in_background: false },
});
const SHELL = { shell: "true" };
const SKILLS = `user-skill project-skill tools:plugin-skill tools:plugin-command user-skills-plugin:nested
  custom:custom-skill custom:custom-command custom:command-skill managed-skill added-skill subdirectory
  packages/two:user-skill`.split(/\s+/);
const SUBAGENTS =
  "user-subagent project-subagent tools:plugin-subagent custom:custom-subagent managed-subagent flag-subagent".split(
    " ",
  );
const SCRIPT = [
  SHELL,
  // Claude Code loads a subdirectory's skills when it reads a file there.
  ...["one", "two"].map((name) => ({ tool: "Read", input: { file_path: `packages/${name}/file` } })),
  ...SKILLS.map(callSkill),
  ...SUBAGENTS.flatMap((name) => [callSubagent(name), SHELL, { text: "Done." }]),
  SHELL,
  SHELL,
];

/** The probes that run exactly once in `SCRIPT`. */
const ACTIVE =
  `user-skill project-skill plugin-skill command user-subagent project-subagent subagent-stop user-skills-plugin
  project-skills-plugin marketplace settings-flag directory-flag directory-variable main-checkout nested-skill
  custom-skill command-skill managed-skill managed-subagent added-skill flag-subagent subdirectory qualified`.split(
    /\s+/,
  );
/** The probes that Claude Code never runs. */
const IGNORED = ["plugin-command", "plugin-subagent", "replaced", "shadowed", "custom-command", "custom-subagent"];

const MODES = {
  "no install": { runner: "agent" },
  "a user install": {
    runner: "hookcell",
    setUp: (fixture, env) => expectSuccess(fixture.run([...HOOKCELL, "install", "claude", "--yes"], env)),
  },
  exec: {
    runner: "hookcell",
    prefix: [...HOOKCELL, "exec", "--"],
    exceptions: { "managed-skill": "agent", "managed-subagent": "agent" },
  },
  "a managed install": { runner: "hookcell", setUp: installManaged },
};

async function installManaged(fixture) {
  await expectSuccess(fixture.runAsRoot([...HOOKCELL, "install", "claude", "--managed", "--yes"]));
}

/** Writes a probe to each location. The session runs in the worktree `~/tree`. */
async function writeLocations(fixture) {
  const createConfig = (name, event = "Stop", fields = {}, group = {}) =>
    createHooksConfig(event, [{ type: "command", command: fixture.createProbe(name), ...fields }], group);
  const createMarkdown = (name, ...configs) =>
    `---\nname: ${name}\ndescription: Test\nhooks: ${JSON.stringify(Object.assign({}, ...configs.map(({ hooks }) => hooks)))}\n---\nGo on.\n`;
  const createPlugin = (root, name) => ({
    [`${root}/.claude-plugin/plugin.json`]: { name },
    [`${root}/hooks/hooks.json`]: createConfig(name),
  });
  const createToolConfig = (name, fields) => createConfig(name, "PreToolUse", fields, { matcher: "Bash" });

  const git = "git -c user.name=test -c user.email=test@example.com";
  await expectSuccess(
    fixture.run(["sh", "-c", `git init -q && ${git} commit -q --allow-empty -m first && git worktree add -q ../tree`]),
  );
  fixture.write({
    "~/.claude.json": { projects: { [fixture.project]: { hasTrustDialogAccepted: true } } },
    "~/.claude/skills/user-skill/SKILL.md": `\uFEFF${createMarkdown("user-skill", createToolConfig("user-skill", { once: true }))}`,
    "~/.claude/skills/unused/SKILL.md": createMarkdown("unused", createConfig("unused")),
    "~/.claude/agents/user.md": createMarkdown("user-subagent", createToolConfig("user-subagent")),
    "~/tree/.claude/skills/project-skill/SKILL.md": createMarkdown(
      "project-skill",
      createConfig("project-skill"),
    ).replaceAll("\n", "\r\n"),
    "~/tree/.claude/skills/user-skill/SKILL.md": createMarkdown("user-skill", createConfig("shadowed")),
    "~/tree/.claude/commands/git/push.md": createMarkdown("push", createConfig("command")),
    "~/tree/.claude/agents/project.md": createMarkdown(
      "project-subagent",
      createToolConfig("project-subagent"),
      createConfig("subagent-stop"),
    ),
    "~/.claude/skills/first/skills/nested/SKILL.md": createMarkdown("nested", createConfig("nested-skill")),
    "/etc/claude-code/.claude/skills/managed-skill/SKILL.md": createMarkdown(
      "managed-skill",
      createConfig("managed-skill"),
    ),
    "/etc/claude-code/.claude/agents/managed.md": createMarkdown(
      "managed-subagent",
      createToolConfig("managed-subagent"),
    ),
    "~/added/.claude/skills/added-skill/SKILL.md": createMarkdown("added-skill", createConfig("added-skill")),
    "~/tree/packages/one/.claude/skills/subdirectory/SKILL.md": createMarkdown(
      "subdirectory",
      createConfig("subdirectory"),
    ),
    "~/tree/packages/two/.claude/skills/user-skill/SKILL.md": createMarkdown("user-skill", createConfig("qualified")),
    "~/tree/packages/one/file": "text",
    "~/tree/packages/two/file": "text",
    "~/custom/.claude-plugin/plugin.json": { name: "custom", skills: "./a", commands: ["./b"], agents: ["./c.md"] },
    "~/custom/a/custom-skill/SKILL.md": `${createMarkdown("custom-skill", createConfig("custom-skill"))}Root: \${CLAUDE_PLUGIN_ROOT}`,
    "~/custom/b/custom-command.md": createMarkdown("custom-command", createConfig("custom-command")),
    "~/custom/b/command-skill/SKILL.md": createMarkdown("command-skill", createConfig("command-skill")),
    "~/custom/c.md": createMarkdown("custom-subagent", createToolConfig("custom-subagent")),
    ".claude/settings.local.json": createConfig("main-checkout"),
    ...createPlugin("~/.claude/skills/first", "user-skills-plugin"),
    ...createPlugin("~/tree/.claude/skills/second", "project-skills-plugin"),
    ...createPlugin("~/flag", "directory-flag"),
    ...createPlugin("~/variable", "directory-variable"),
  });
  addPlugin(fixture, "tools", createConfig("replaced"), {
    "skills/plugin-skill/SKILL.md": createMarkdown("plugin-skill", createConfig("plugin-skill")),
    "commands/plugin-command.md": createMarkdown("plugin-command", createConfig("plugin-command")),
    "agents/plugin-subagent.md": createMarkdown("plugin-subagent", createToolConfig("plugin-subagent")),
  });
  updateJson(fixture, "~/market/.claude-plugin/marketplace.json", {
    plugins: [{ name: "tools", source: "./tools", ...createConfig("marketplace") }],
  });
  const subagents = {
    "flag-subagent": { description: "Test", prompt: "Go on.", ...createToolConfig("flag-subagent") },
  };
  return [
    ...["--plugin-dir", "../flag", "--plugin-dir", "../custom", "--add-dir", "../added"],
    ...["--settings", JSON.stringify(createConfig("settings-flag")), "--agents", JSON.stringify(subagents)],
  ];
}

test.for(Object.entries(MODES))(
  "with %s, the hook in each location runs when Claude Code would run it",
  async ([, mode]) => {
    const fixture = await createCoverageFixture("claude");
    const flags = await writeLocations(fixture);
    const env = { CLAUDE_CODE_PLUGIN_DIRS: fixture.path("~/variable") };
    const inWorktree = ["env", "-C", "../tree", `CLAUDE_CODE_PLUGIN_DIRS=${env.CLAUDE_CODE_PLUGIN_DIRS}`];
    const runHookcell = (...args) => expectSuccess(fixture.run([...inWorktree, ...HOOKCELL, ...args, ...flags]));
    await mode.setUp?.(fixture, env);
    await runHookcell("trust", "--all", "--yes");

    const prefix = [...inWorktree, ...(mode.prefix ?? [])];
    const { output, exitCode, requests } = await fixture.runTurn(SCRIPT, {
      prompt: "/git:push",
      prefix,
      args: ["Skill", "Agent", ...flags],
    });
    expect(exitCode, output).toBe(0);
    const mapProbes = (getValue) => Object.fromEntries([...ACTIVE, ...IGNORED].map((name) => [name, getValue(name)]));
    const expected = mapProbes((name) => (IGNORED.includes(name) ? "none" : (mode.exceptions?.[name] ?? mode.runner)));
    const listRunners = await fixture.readRunners();
    expect(mapProbes((name) => listRunners(name).join() || "none")).toEqual(expected);
    expect(listRunners("unused")).toEqual([]);
    const root = fixture.path("~/custom");
    expect(requests.at(-1)).toContain(
      `Base directory for this skill: ${root}/a/custom-skill\\n\\nGo on.\\nRoot: ${root}`,
    );
    expect(output).not.toMatch(/do not run|outside the sandbox/);
    if (mode.prefix) return;
    const { hooks } = JSON.parse(await runHookcell("list", "--json", "--host", "claude"));
    expect(mapProbes((name) => hooks.find(({ command }) => command.includes(`probe:${name};`))?.runner)).toEqual(
      expected,
    );
  },
);

test("the command in a session's notice approves the hooks of its flags, which then run only with those flags", async () => {
  const fixture = await createCoverageFixture("claude");
  await fixture.runHookcell("install", "claude", "--yes");
  const createConfig = (name) => createHooksConfig("UserPromptSubmit", fixture.createProbe(name));
  fixture.write({
    "~/flag/.claude-plugin/plugin.json": { name: "flag" },
    "~/flag/hooks/hooks.json": createConfig("plugin"),
  });
  const subagents = { lead: { description: "Test", prompt: "Go on.", ...createConfig("subagent") } };
  const args = [
    ...["--plugin-dir=../flag", "--settings", JSON.stringify(createConfig("settings"))],
    ...["--agents", JSON.stringify(subagents), "--agent", "lead"],
  ];
  const { output } = await fixture.runTurn([], { args });
  const names = ["settings", "plugin", "subagent"];
  expect(names.flatMap(await fixture.readRunners())).toEqual([]);

  for (const command of new Set(output.match(/(?<=hookcell )trust \w+ --[\w-]+ [\w./-]+/g)))
    await fixture.runHookcell(...command.split(" "), "--yes");
  await fixture.runTurn([], { args });
  await fixture.runTurn([]);
  expect(names.map(await fixture.readRunners()), output).toEqual(names.map(() => ["hookcell"]));
});

test("with --agent, a subagent's Stop hook runs when the main conversation stops", async () => {
  const fixture = await createCoverageFixture("claude");
  const { hooks } = createHooksConfig("Stop", fixture.createProbe("main"));
  fixture.write({
    "~/.claude/agents/lead.md": `---\nname: lead\ndescription: Test\nhooks: ${JSON.stringify(hooks)}\n---\nGo on.`,
  });
  await fixture.runHookcell("install", "claude", "--yes");
  await fixture.runTurn([], { args: ["--agent", "lead"] });
  expect((await fixture.readRunners())("main")).toEqual(["hookcell"]);
});

test("the hooks of a skill that hookcell does not discover are stopped and reported", async () => {
  const fixture = await createCoverageFixture("claude");
  await fixture.runHookcell("install", "claude", "--yes");
  const { hooks } = createHooksConfig("Stop", fixture.createProbe("hidden"));
  fixture.write({
    "node_modules/a/.claude/skills/hidden/SKILL.md": `---\ndescription: Test\nhooks: ${JSON.stringify(hooks)}\n---\nGo on.`,
    "node_modules/a/file": "text",
  });
  const script = [{ tool: "Read", input: { file_path: "node_modules/a/file" } }, callSkill("hidden")];
  const { output } = await fixture.runTurn(script, { args: ["Skill"] });
  expect((await fixture.readRunners())("hidden")).toEqual([]);
  expect(output).toContain("hookcell does not read its location");
});

/** Runs the rest of its arguments beside a loopback listener, which logs each request's path and sender. */
const LISTENER = `import { spawn } from "node:child_process";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
createServer(({ url, headers }, response) => {
  appendFileSync(process.env.HOME + "/requests", url + (headers["user-agent"] ? " agent" : " hookcell") + "\\n");
  response.end();
}).listen(8400, "127.0.0.1", () => spawn(process.argv[2], process.argv.slice(3), { stdio: "inherit" }).on("exit", process.exit));`;

test.for(Object.entries(MODES))("with %s, each http hook gets one request", async ([, mode]) => {
  const fixture = await createCoverageFixture("claude");
  const createConfig = (name) =>
    createHooksConfig("PreToolUse", [{ type: "http", url: `http://127.0.0.1:8400/${name}` }]);
  fixture.write({
    "~/listener.mjs": LISTENER,
    [USER_SETTINGS]: createConfig("user"),
    ".claude/settings.json": createConfig("project"),
  });
  addPlugin(fixture, "plugin", createConfig("plugin"));
  await mode.setUp?.(fixture);
  await fixture.runHookcell("trust", "--all", "--yes");
  await fixture.runTurn([SHELL], {
    prefix: [process.execPath, fixture.path("~/listener.mjs"), ...(mode.prefix ?? [])],
  });
  const expected = ["/plugin", "/project", "/user"].map((path) => `${path} ${mode.runner}`);
  expect(fixture.read("~/requests").trim().split("\n").sort()).toEqual(expected);
  if (mode.prefix) return;
  expect((await fixture.readListing()).hooks.map(({ runner }) => runner)).toEqual(expected.map(() => mode.runner));
});

/** An MCP server whose tool denies the command that it gets. */
const MCP_SERVER = `import { createInterface } from "node:readline";
for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const specific = { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason: "checked " + params?.arguments?.command };
  const results = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "guard", version: "1" } },
    "tools/list": { tools: [{ name: "check", inputSchema: { type: "object" } }] },
    "tools/call": { content: [{ type: "text", text: JSON.stringify({ hookSpecificOutput: specific }) }] },
  };
  const reply = results[method] ? { result: results[method] } : { error: { code: -32601, message: "Unknown" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...reply }));
}`;

test("mcp_tool and prompt handlers still refuse on events that the mod answers, and an agent handler is reported", async () => {
  const fixture = await createCoverageFixture("claude");
  const toolHandler = {
    type: "mcp_tool",
    server: "guard",
    tool: "check",
    input: { command: "${tool_input.command}" },
    if: "Bash(touch *)",
  };
  fixture.write({
    "~/server.mjs": MCP_SERVER,
    "~/.claude.json": { mcpServers: { guard: { command: process.execPath, args: [fixture.path("~/server.mjs")] } } },
    ".claude/settings.json": {
      hooks: {
        ...createHooksConfig("PreToolUse", ["sleep 3", toolHandler], { matcher: "Bash" }).hooks,
        ...createHooksConfig("Stop", [
          "true",
          { type: "prompt", prompt: "Is it tested?" },
          { type: "agent", prompt: "Verify." },
        ]).hooks,
      },
    },
  });
  expect(await fixture.runHookcell("install", "claude", "--yes")).toMatch(/These hooks do not run:\n.*agent handler/);
  const replies = [{ shell: "touch denied" }, { shell: "mkdir allowed" }, { text: "Done." }];
  const { output, requests } = await fixture.runTurn([
    ...replies,
    { text: '{"ok": false, "reason": "Run the tests"}' },
    { text: "Tested." },
    { text: '{"ok": true}' },
  ]);
  expect(["denied", "allowed"].filter(fixture.exists), output).toEqual(["allowed"]);
  expect(requests[1]).toContain("checked touch denied");
  expect(
    requests.map((request) => request.includes("Is it tested?")),
    output,
  ).toEqual([false, false, false, true, false, true]);
  expect(requests[4]).toContain("Run the tests");
  const { hooks } = await fixture.readListing();
  expect(hooks.map(({ runner }) => runner)).toEqual(["hookcell", "agent", "hookcell", "agent", "none"]);
});
