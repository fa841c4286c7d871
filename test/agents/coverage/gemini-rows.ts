import { expectSuccess } from "../support.ts";
import { updateJson } from "./claude-files.ts";
import { HOOKCELL } from "./fixture.ts";

const install = (fixture) => fixture.runHookcell("install", "gemini", "--yes");
const installManaged = (fixture) =>
  expectSuccess(fixture.runAsRoot([...HOOKCELL, "install", "gemini", "--managed", "--yes"]));
export const [USER_SETTINGS, PROJECT_SETTINGS] = ["~/.gemini/settings.json", ".gemini/settings.json"];

export function addExtension(fixture, name, hooks) {
  fixture.write({
    [`~/.gemini/extensions/${name}/gemini-extension.json`]: { name, version: "1.0.0" },
    [`~/.gemini/extensions/${name}/hooks/hooks.json`]: { hooks },
  });
}

async function renameProjectHooks(fixture) {
  await install(fixture);
  const { hooks } = JSON.parse(fixture.read(PROJECT_SETTINGS));
  for (const [event, [group]] of Object.entries(hooks))
    for (const [index, handler] of group.hooks.entries()) handler.name = `renamed-${event}-${index}`;
  updateJson(fixture, PROJECT_SETTINGS, { hooks });
}

/** See `runners.test.ts` for the format. */
export const GEMINI_ROWS = {
  agent: "gemini",
  events: ["SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent"],
  forms: {
    named: (command) => ({ type: "command", name: /probe:(.*);/.exec(command)[1], command }),
    variables: (command) => ({
      type: "command",
      command: `: $HOME $GEMINI_PROJECT_DIR "\${extensionPath}"; ${command}`,
    }),
  },
  locations: {
    user: (fixture, hooks) => updateJson(fixture, USER_SETTINGS, { hooks }),
    project: (fixture, hooks) => updateJson(fixture, PROJECT_SETTINGS, { hooks }),
    extension: (fixture, hooks) => addExtension(fixture, "extension", hooks),
  },
  modes: {
    "no install": { expected: { default: "agent" } },
    "a user install": { setUp: install, expected: { default: "hookcell" } },
    "a user install, after which the project renames its hooks": {
      setUp: renameProjectHooks,
      expected: { default: "hookcell", project: "agent" },
      expectedNext: { default: "hookcell" },
    },
    "exec, after the project renames its hooks": {
      setUp: renameProjectHooks,
      prefix: [...HOOKCELL, "exec", "--"],
      expected: { default: "hookcell" },
    },
    "a managed install": { setUp: installManaged, expected: { default: "agent" } },
    "a managed install, after a user install": {
      setUp: (fixture) => install(fixture).then(() => installManaged(fixture)),
      expected: { default: "hookcell" },
    },
    "a project that replaces hooksConfig": {
      setUp: (fixture) => install(fixture).then(() => updateJson(fixture, PROJECT_SETTINGS, { hooksConfig: false })),
      expected: { default: "hookcell", project: "agent" },
    },
  },
};
