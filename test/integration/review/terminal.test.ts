import { expect, test } from "vitest";
import { CLI, createHooksConfig } from "../../support/environment.ts";
import { createProjectFixture } from "../../support/hooks.ts";
import { requireProgram } from "../../support/prerequisites.ts";
import { startInTmux } from "../../support/tmux.ts";

const TIMEOUT = { timeout: 180_000, interval: 200 };

const startHookcell = (fixture, args) => startInTmux(fixture, `node ${CLI} ${args}`);

function createPluginFiles(name, handlers, files) {
  return {
    [`~/plugins/${name}/.claude-plugin/plugin.json`]: { name, version: "1.0.0" },
    [`~/plugins/${name}/hooks/hooks.json`]: createHooksConfig("PreToolUse", handlers),
    ...Object.fromEntries(Object.entries(files).map(([file, text]) => [`~/plugins/${name}/${file}`, text])),
  };
}

test("53 hooks in six plugins and two files take eight questions and under 300 lines", TIMEOUT, async (context) => {
  requireProgram(context, "tmux");
  const createCommands = (count, script) => Array.from({ length: count }, (_, index) => `sh ${script} ${index}`);
  const script = "true\n".repeat(500);
  const pluginSizes = { large: 27, medium: 7, small: 4, pair: 2, other: 2, single: 1 };
  const fixture = createProjectFixture({
    "~/.claude/settings.json": createHooksConfig("PreToolUse", createCommands(7, "~/hooks/own.sh")),
    "~/hooks/own.sh": script,
    ".claude/settings.json": createHooksConfig("Stop", createCommands(3, "hooks/check.sh")),
    "hooks/check.sh": script,
    "~/.config/hookcell/config.toml": `plugins = ${JSON.stringify(Object.keys(pluginSizes).map((name) => `~/plugins/${name}`))}`,
  });
  for (const [name, count] of Object.entries(pluginSizes))
    fixture.write(createPluginFiles(name, createCommands(count, '"${CLAUDE_PLUGIN_ROOT}/a.sh"'), { "a.sh": script }));

  const terminal = await startHookcell(fixture, "trust");
  for (let count = 1; count <= 8; count++) {
    await expect.poll(async () => (await terminal.readScreen()).match(/\[y\/N\]/g)?.length, TIMEOUT).toBe(count);
    await terminal.sendKeys("y", "Enter");
  }
  await terminal.waitFor(/exit 0/);
  expect((await terminal.readScreen()).split("\n").length).toBeLessThan(300);
  expect((await fixture.list()).hooks.map(({ trust }) => trust)).toEqual(Array(53).fill("trusted"));
});

test("install gives a plugin's hooks each other's file grants, on a brief screen", TIMEOUT, async (context) => {
  requireProgram(context, "tmux");
  const reader = `test ! -e ~/.modes/active || ! grep -q strict ~/.modes/active || exit 2 # ${"x".repeat(100)}`;
  const fixture = createProjectFixture({
    ...createPluginFiles("modes", [reader, "true", "true # other"], {}),
    "~/.config/hookcell/config.toml": 'plugins = ["~/plugins/modes"]',
    ".claude/settings.json": createHooksConfig("Stop", { command: "true", timeout: 5 }),
  });
  const { hooks } = JSON.parse(fixture.read("~/plugins/modes/hooks/hooks.json"));
  const writer = createHooksConfig("SessionStart", "mkdir -p ~/.modes && echo strict > ~/.modes/active");
  fixture.write({ "~/plugins/modes/hooks/hooks.json": { hooks: { ...hooks, ...writer.hooks } } });

  const terminal = await startHookcell(fixture, `trust modes && node ${CLI} install claude`);
  await terminal.waitFor(/grant write:~\/\.modes\/?\? \[y\/N\]$/);
  expect(await terminal.readScreen()).toMatch(/PreToolUse {2}test ! -e.*…x+\n +\w{6} PreToolUse {2}true\n/);
  await terminal.sendKeys("y", "Enter");
  await terminal.waitFor(/hooks +\w{6} Stop \(timeout 5 s\) {2}true\n.*\[y\/N\]$/s);
  expect(await terminal.readScreen()).not.toContain("sha256:");
  await fixture.fire({ hook_event_name: "SessionStart", source: "startup" });
  expect((await fixture.fire()).outcome).toBe("block");
});

test.for([
  ["y", true],
  ["w", false],
])("v shows the code, then %s approves, with the observed grant: %s", TIMEOUT, async ([key, hasGrant], context) => {
  requireProgram(context, "tmux");
  const script = `${"true\n".repeat(20)}grep -qsFf ~/.guard/rules && exit 2; exit 0`;
  const fixture = createProjectFixture({
    ...createPluginFiles("guard", 'sh "${CLAUDE_PLUGIN_ROOT}/a.sh"', { "a.sh": script }),
    "~/.guard/rules": "forbidden\n",
    "~/.config/hookcell/config.toml": 'plugins = ["~/plugins/guard"]',
  });
  const terminal = await startHookcell(fixture, "trust guard");
  await terminal.waitFor(/Approve plugin guard, and grant read:~\/\.guard\? \[y\/N\]$/);
  expect(await terminal.readScreen()).not.toContain("grep -qsFf");
  await terminal.sendKeys("v", "Enter");
  await terminal.waitFor(/grep -qsFf/);
  if (!/\[y\/N\]$/.test(await terminal.readScreen())) await terminal.sendKeys("q");
  await terminal.waitFor(/\[y\/N\]$/);
  await terminal.sendKeys(key, "Enter");
  await terminal.waitFor(/exit 0$/);
  const { outcome } = await fixture.fire({ tool_input: { command: "forbidden" } });
  expect(outcome).toBe(hasGrant ? "block" : "ask");
});

test(
  "padding, wide characters and newlines cannot put a hook's text at the start of a line",
  TIMEOUT,
  async (context) => {
    requireProgram(context, "tmux");
    const forgeries = [" ", "全"].flatMap((padding) =>
      [27, 34, 55, 67].map((count) => `${padding.repeat(count)}  grants     FORGED`),
    );
    const fixture = createProjectFixture({
      ".claude/settings.json": createHooksConfig(
        "Stop",
        [...forgeries, "\n  grants     FORGED"].map((text) => `sh hooks/a.sh #${text}`),
      ),
      "hooks/a.sh": forgeries.map((text) => `#${text}`).join("\n"),
    });
    const terminal = await startHookcell(fixture, "trust --full --no-trial");
    await terminal.waitFor(/\[y\/N\]$/);
    const lines = (await terminal.readScreen()).split("\n").filter((line) => line.includes("FORGED"));
    expect(lines.length).toBeGreaterThanOrEqual(17);
    expect(lines.filter((line) => !/^( {2}command| +│)/.test(line))).toEqual([]);
  },
);
