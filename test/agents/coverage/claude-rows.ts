import { expectSuccess } from "../support.ts";
import { addPlugin, getModId, MANAGED_SETTINGS, USER_SETTINGS, updateJson } from "./claude-files.ts";
import { HOOKCELL } from "./fixture.ts";

const install = (fixture) => fixture.runHookcell("install", "claude", "--yes");

async function installManaged(fixture) {
  await expectSuccess(fixture.runAsRoot([...HOOKCELL, "install", "claude", "--managed", "--yes"]));
  await fixture.runHookcell("trust", "--all", "--yes");
}

/** See `runners.test.ts` for the format. */
export const CLAUDE_ROWS = {
  agent: "claude",
  events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"],
  forms: {
    shell: (command) => ({ type: "command", command }),
    exec: (command) => ({ type: "command", command: "sh", args: ["-c", command] }),
  },
  locations: {
    user: (fixture, hooks) => updateJson(fixture, USER_SETTINGS, { hooks }),
    project: (fixture, hooks) => updateJson(fixture, ".claude/settings.json", { hooks }),
    local: (fixture, hooks) => updateJson(fixture, ".claude/settings.local.json", { hooks }),
    plugin: (fixture, hooks) => addPlugin(fixture, "plugin", { hooks }),
  },
  modes: {
    "no install": { expected: { default: "agent" } },
    "a user install": { setUp: install, expected: { default: "hookcell" } },
    "a user install, with a managed settings file": {
      async setUp(fixture) {
        await install(fixture);
        fixture.write({ [MANAGED_SETTINGS]: { cleanupPeriodDays: 30 } });
      },
      expected: { default: "agent", user: "hookcell", plugin: "hookcell" },
      notice: "runs the hooks of settings files",
    },
    "a user install, with managed settings that enable the plugin": {
      async setUp(fixture) {
        await install(fixture);
        fixture.write({ [MANAGED_SETTINGS]: { enabledPlugins: { "plugin@market": true } } });
      },
      expected: { default: "agent", user: "hookcell" },
    },
    "exec, with managed settings that allow its flag": {
      async setUp(fixture) {
        await install(fixture);
        fixture.write({ [MANAGED_SETTINGS]: { parentSettingsBehavior: "merge" } });
      },
      prefix: [...HOOKCELL, "exec", "--"],
      expected: { default: "hookcell" },
    },
    "a user install whose mod the project disables": {
      async setUp(fixture) {
        await install(fixture);
        updateJson(fixture, ".claude/settings.json", { enabledPlugins: { [getModId(fixture)]: false } });
      },
      expected: { default: "agent", user: "hookcell" },
      notice: "disables hookcell's mod",
    },
    "a user install whose mod fails to load": {
      async setUp(fixture) {
        await install(fixture);
        const directory = JSON.parse(fixture.read(USER_SETTINGS)).env.CLAUDE_CODE_PLUGIN_DIRS;
        fixture.write({ [`${directory}/hooks/convert.js`]: "export {" });
      },
      expected: { default: "agent", user: "hookcell" },
      notice: "did not load hookcell's mod",
    },
    "a project that turns hooks off": {
      async setUp(fixture) {
        await install(fixture);
        updateJson(fixture, ".claude/settings.json", { disableAllHooks: true });
      },
      expected: { default: "none" },
    },
    "a managed install": { setUp: installManaged, expected: { default: "hookcell" } },
    "a managed install whose settings enable the plugin": {
      async setUp(fixture) {
        updateJson(fixture, MANAGED_SETTINGS, { enabledPlugins: { "plugin@market": true } });
        await installManaged(fixture);
      },
      expected: { default: "hookcell", plugin: "agent" },
    },
    "a managed install that a policy helper replaces": {
      async setUp(fixture) {
        await installManaged(fixture);
        fixture.write({ "/etc/helper": `#!/bin/sh\necho '{"managedSettings":{"cleanupPeriodDays":30}}'\n` });
        updateJson(fixture, MANAGED_SETTINGS, { policyHelper: { path: "/etc/helper" } });
      },
      expected: { default: "agent" },
    },
    "exec, in a project that turns hooks off": {
      async setUp(fixture) {
        await install(fixture);
        updateJson(fixture, ".claude/settings.json", { disableAllHooks: true });
      },
      prefix: [...HOOKCELL, "exec", "--"],
      expected: { default: "hookcell" },
    },
    "exec, without an install": {
      setUp: (fixture) => fixture.runHookcell("trust", "--all", "--yes"),
      prefix: [...HOOKCELL, "exec", "--"],
      expected: { default: "hookcell" },
    },
  },
};
