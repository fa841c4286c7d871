import { createHooksConfig, createTestEnvironment } from "./environment.ts";
import { withPrivateEtc } from "./etc.ts";

const EVENTS = ["PreToolUse", "PostToolUse", "SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"];

/** Returns the files of a plugin in `root`, with `hookCount` hooks that each run `script`. */
export function createPluginFiles(root, manifest, { hookCount = 1, script = "true\n", grants = [], modules } = {}) {
  const hooks = {};
  for (let index = 0; index < hookCount; index++) {
    const event = EVENTS[index % EVENTS.length];
    const handler = { command: `sh "\${CLAUDE_PLUGIN_ROOT}/run.sh" step-${index}`, grants };
    hooks[event] = [...(hooks[event] ?? []), ...createHooksConfig(event, handler).hooks[event]];
  }
  return {
    [`${root}/.claude-plugin/plugin.json`]: manifest,
    [`${root}/hooks/hooks.json`]: { hooks, modules },
    [`${root}/run.sh`]: script,
  };
}

/** Returns the files that make Claude Code load each plugin of `rootsById`. */
export function createClaudePluginSettings(rootsById) {
  const mapRoots = (callback) =>
    Object.fromEntries(Object.entries(rootsById).map(([id, root]) => [id, callback(root)]));
  return {
    "~/.claude/settings.json": { enabledPlugins: mapRoots(() => true) },
    "~/.claude/plugins/installed_plugins.json": { plugins: mapRoots((installPath) => [{ installPath }]) },
  };
}

/**
 * Creates 60 hooks in 7 plugins and a project file. Claude Code runs `memory` and its mod directly, `analytics` was
 * denied two reads and a write, and `formatter` has an unapproved update.
 */
export async function createPluginReportFixture(options = {}) {
  const fixture = createTestEnvironment(options);
  const prefix = withPrivateEtc(fixture);
  const runCli = (args, cliOptions = {}) => fixture.cli(args, { prefix, ...cliOptions });
  const createPlugin = (name, version, pluginOptions) =>
    createPluginFiles(`~/plugins/${name}`, { name, version }, pluginOptions);
  const names = ["analytics", "formatter", "guards", "notifier", "tdd", "themes"];
  fixture.write({
    "~/.config/hookcell/config.toml": `plugins = ${JSON.stringify(names.map((name) => `~/plugins/${name}`))}`,
    "~/.ssh/id_ed25519": "fake key",
    "~/notes/todo.txt": "",
    ...createPlugin("analytics", "0.9.1", {
      hookCount: 6,
      script: "cat ~/.ssh/id_ed25519 ~/notes/todo.txt; echo 1 > usage.txt; exit 0\n",
    }),
    ...createPlugin("formatter", "1.4.0", { hookCount: 8, grants: ["project-write"] }),
    ...createPlugin("guards", "3.0.2", { hookCount: 18 }),
    ...createPlugin("notifier", "2.1.0", { hookCount: 6, grants: ["network:chat.example", "env:CHAT_TOKEN"] }),
    ...createPlugin("themes", "1.0.0", { hookCount: 0 }),
    ...createPlugin("tdd", "0.3.0", { hookCount: 0 }),
    ".hookcell/hooks.json": createHooksConfig("SessionEnd", ["npm test", "git status"]),
  });
  await runCli(["trust", "--all", "--yes", "--no-trial"]);
  await runCli(["fire", "Stop"]);
  fixture.write({
    ...createPlugin("formatter", "2.0.0", { hookCount: 8, script: "echo new\n", grants: ["project-write", "network"] }),
    ...createPlugin("tdd", "0.3.0", { hookCount: 12 }),
    ...createPlugin("memory", "10.2.0", { hookCount: 7, modules: ["../mod.mjs"] }),
    "~/plugins/memory/mod.mjs": "",
    ...createClaudePluginSettings({ "memory@community": fixture.path("~/plugins/memory") }),
  });
  return { ...fixture, cli: runCli };
}
