import { describe, expect, test } from "vitest";
import { createHooksConfig } from "../../support/environment.ts";
import { BLOCK, createProjectFixture } from "../../support/hooks.ts";

const FILES = { codex: ".codex/hooks.json", claude: ".claude/settings.json", gemini: ".gemini/settings.json" };
const createConfig = (handler, group = {}) => createHooksConfig("PreToolUse", { command: BLOCK, ...handler }, group);

describe("a guard refuses", () => {
  test.for([
    ["codex", { timeout: 0 }, {}],
    ["codex", { if: "Bash(rm *)", args: ["x"], asyncRewake: true }, {}],
    ["codex", {}, { matcher: "Bas|my-tool" }],
    ["codex", {}, { matcher: "(?x) ^ Ba sh $ # the shell" }],
    ["claude", { name: 1, env: { "my-var": 1 }, grants: ["net"], pin: 7 }, { sequential: "yes", hosts: 1 }],
    ["claude", { timeout: "10", async: "false" }, {}],
    ["gemini", { async: true, timeout: "9000", onFailure: "deny", if: 1 }, {}],
    ["gemini", { type: "plugin", env: { "my-var": 1 } }, { matcher: " ^run_shell " }],
  ])("in the file of %s, with %j and %j", async ([agent, handler, group]) => {
    const fixture = createProjectFixture({ [FILES[agent]]: createConfig(handler, group) });
    await fixture.trust();
    expect(await fixture.fire()).toMatchObject({ outcome: "block", reason: "refused" });
  });
});

test("values are converted as the agent converts them", async () => {
  const fixture = createProjectFixture({
    [FILES.codex]: createConfig({ timeout: 0 }),
    [FILES.claude]: createConfig({ timeout: "10" }),
    [FILES.gemini]: createConfig({ timeout: "9000" }),
  });
  const { hooks, problems } = await fixture.list();
  expect([hooks.map(({ timeoutMs }) => timeoutMs), problems]).toEqual([[1000, 10_000, 9000], []]);
});

test("the agent's rules apply to plugins, moved groups and --config with --host, and not to hookcell's own groups", async () => {
  const handler = { if: "Bash(rm *)" };
  const group = { dialect: "codex", hosts: ["codex"] };
  const hookcellConfigPath = "~/.config/hookcell/hooks.json";
  const fixture = createProjectFixture({
    "plugin/.codex-plugin/plugin.json": { name: "demo" },
    "plugin/hooks/hooks.json": createConfig(handler),
    "named.json": createConfig(handler),
  });
  const getOutcome = async (options = {}) => (await fixture.fire({}, options)).outcome;
  expect(await getOutcome({ plugins: [fixture.path("plugin")] })).toBe("block");
  expect(await getOutcome({ configs: [fixture.path("named.json")], host: "codex" })).toBe("block");
  expect(await getOutcome({ configs: [fixture.path("named.json")] })).toBe("proceed");

  fixture.write({ [hookcellConfigPath]: createConfig(handler, group) });
  await fixture.trust();
  expect(await getOutcome()).toBe("proceed");
  fixture.write({
    [hookcellConfigPath]: createConfig(handler, { ...group, movedFrom: fixture.path("~/.codex/hooks.json") }),
  });
  await fixture.trust();
  expect(await getOutcome()).toBe("block");
});

test("Gemini CLI's matcher on Notification is ignored", async () => {
  const fixture = createProjectFixture({ [FILES.gemini]: createHooksConfig("Notification", "true", { matcher: "(" }) });
  await fixture.trust();
  const { runs } = await fixture.fire({ hook_event_name: "Notification", notification_type: "ToolPermission" });
  expect(runs).toHaveLength(1);
});

test("an invalid grant is reported, and the valid ones are still requested", async () => {
  const { hooks, problems } = await createProjectFixture({
    [FILES.claude]: createConfig({ grants: ["net", "network"] }),
  }).list();
  expect(hooks).toMatchObject([{ requested: ["network"] }]);
  expect(problems).toMatchObject([{ severity: "warning", message: expect.stringContaining('"net" is not a grant') }]);
});

test("a hook with ignored fields has the same id as in release 0.1.0", async () => {
  const fixture = createProjectFixture({
    "~/.codex/hooks.json": createHooksConfig("PreToolUse", { command: "true", if: "Bash(rm *)", args: ["x"] }),
    "~/.gemini/settings.json": createHooksConfig("Notification", "true", { matcher: "ToolPermission" }),
  });
  expect((await fixture.list()).hooks.map(({ id }) => id)).toEqual(["86bd3d4a7065", "50d493ac7cef"]);
});

test("a Claude Code hook can add context on Notification", async () => {
  const output = { hookSpecificOutput: { hookEventName: "Notification", additionalContext: "Build finished." } };
  const config = createHooksConfig("Notification", `echo '${JSON.stringify(output)}'`);
  const fixture = createProjectFixture({ [FILES.claude]: config });
  await fixture.trust();
  const verdict = await fixture.fire({ hook_event_name: "Notification", notification_type: "idle_prompt" });
  expect(verdict).toMatchObject({ context: ["Build finished."], messages: [] });
});

test("check accepts the names of Claude Code's newer tools, and reports a misspelling of one", async () => {
  async function checkMatcher(matcher) {
    const fixture = createProjectFixture({
      ".claude/settings.json": createHooksConfig("PreToolUse", "true", { matcher }),
    });
    return (await fixture.cli(["check", "--json"])).stdout;
  }
  expect(await checkMatcher("Monitor|LSP|EnterWorktree|CronCreate|SendMessage")).not.toContain("matcher-");
  expect(await checkMatcher("Moniter")).toMatch(/matcher-.*Monitor/s);
});
