import { stringify } from "smol-toml";
import { expectSuccess } from "../support.ts";
import { addPlugin, appendConfig, createPluginFiles, listCodexHooks, trustInCodex } from "./codex-files.ts";
import { HOOKCELL } from "./fixture.ts";

const install = (fixture) => fixture.runHookcell("install", "codex", "--yes");
const SCHEMA = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";

async function installManaged(fixture) {
  await expectSuccess(fixture.runAsRoot([...HOOKCELL, "install", "codex", "--managed", "--yes"]));
  await fixture.runHookcell("trust", "--all", "--yes");
}

async function turnHooksOff(fixture) {
  await install(fixture);
  fixture.write({ ".codex/config.toml": `features.hooks = false\n${fixture.read(".codex/config.toml")}` });
}

/** See `runners.test.ts` for the format. */
export const CODEX_ROWS = {
  agent: "codex",
  events: ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"],
  forms: { shell: (command) => ({ type: "command", command }) },
  locations: {
    user: (fixture, hooks) => fixture.write({ "~/.codex/hooks.json": { hooks } }),
    userToml: (fixture, hooks) => appendConfig(fixture, stringify({ hooks })),
    project: (fixture, hooks) => fixture.write({ ".codex/hooks.json": { hooks } }),
    projectToml: (fixture, hooks) => fixture.write({ ".codex/config.toml": stringify({ hooks }) }),
    plugin: (fixture, hooks) => addPlugin(fixture, "plugin", createPluginFiles("plugin", hooks)),
    inline: (fixture, hooks) =>
      addPlugin(fixture, "inline", {
        ".codex-plugin/plugin.json": { name: "inline", hooks: [{ hooks: {} }, { hooks }] },
      }),
    cursor: (fixture, hooks) =>
      addPlugin(fixture, "cursor", {
        ".cursor-plugin/plugin.json": { name: "cursor", hooks: "./other.json" },
        "other.json": { hooks },
      }),
    root: (fixture, hooks) =>
      addPlugin(fixture, "root", {
        "plugin.json": { $schema: SCHEMA, name: "root", extensions: { "com.openai": { hooks: { hooks } } } },
      }),
  },
  modes: {
    "no install, and no approval in Codex": { expected: { default: "none" } },
    "no install": { setUp: trustInCodex, expected: { default: "agent" } },
    "a user install": { setUp: install, expected: { default: "hookcell" } },
    "a user install, of hooks that Codex had approved": {
      setUp: (fixture) => trustInCodex(fixture).then(() => install(fixture)),
      expected: { default: "hookcell" },
    },
    "a user install, of hooks that are disabled in Codex": {
      async setUp(fixture) {
        await listCodexHooks(fixture, { enabled: false });
        await install(fixture);
        await fixture.runHookcell("trust", "--all", "--yes");
      },
      expected: { default: "none" },
    },
    "a user install, and the bypass flag": {
      setUp: install,
      args: ["--dangerously-bypass-hook-trust"],
      expected: { default: "hookcell" },
    },
    "a user install, after which the user enables the hooks in Codex": {
      setUp: (fixture) => install(fixture).then(() => trustInCodex(fixture)),
      expected: { default: "agent", user: "hookcell", userToml: "hookcell" },
      expectedNext: { default: "hookcell" },
    },
    "a managed install": { setUp: installManaged, expected: { default: "hookcell" } },
    "a managed install, after a user install": {
      setUp: (fixture) => install(fixture).then(() => installManaged(fixture)),
      expected: { default: "hookcell" },
    },
    "a managed install, of hooks that are disabled in Codex": {
      setUp: (fixture) => listCodexHooks(fixture, { enabled: false }).then(() => installManaged(fixture)),
      expected: { default: "none" },
    },
    "a project that turns hooks off": { setUp: turnHooksOff, expected: { default: "none" } },
    "exec, in a project that turns hooks off": {
      setUp: turnHooksOff,
      prefix: [...HOOKCELL, "exec", "--"],
      expected: { default: "hookcell" },
    },
  },
};
